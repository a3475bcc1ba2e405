//! IR to text. A printed module parses to an equal one.

mod body;
mod debug;
mod instruction;
mod module;
mod variable;

use std::fmt::{self, Display, Formatter};

/// Text that a closure writes when it is wanted.
fn lazy(write: impl Fn(&mut Formatter<'_>) -> fmt::Result) -> impl Display {
    struct Lazy<F>(F);

    impl<F: Fn(&mut Formatter<'_>) -> fmt::Result> Display for Lazy<F> {
        fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
            (self.0)(f)
        }
    }

    Lazy(write)
}

/// As [`lazy`], for text that callers may set in columns.
fn padded(write: impl Fn(&mut Formatter<'_>) -> fmt::Result) -> impl Display {
    let text = lazy(write);
    lazy(move |f| if f.width().or(f.precision()).is_some() { f.pad(&text.to_string()) } else { text.fmt(f) })
}

fn joined<I: Iterator<Item: Display> + Clone>(items: I, separator: &'static str) -> impl Display {
    lazy(move |f| {
        for (index, item) in items.clone().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { separator })?;
        }
        Ok(())
    })
}

fn commas<I: Iterator<Item: Display> + Clone>(items: I) -> impl Display {
    joined(items, ", ")
}

/// `+4`, `+-4`, or nothing for 0.
fn plus(offset: i64) -> impl Display {
    lazy(move |f| if offset == 0 { Ok(()) } else { write!(f, "+{offset}") })
}
