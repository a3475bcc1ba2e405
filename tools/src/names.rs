//! Names as people write them: demangled, and sometimes misspelt.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

use crate::Error;

/// A C++ or Rust symbol as its source names it. Any other name comes back as it is.
pub fn demangle(name: &str) -> String {
    demangle_with(name, &DemangleOptions::new().no_return_type())
}

/// The demangled name with no parameter list.
pub(crate) fn short_name(name: &str) -> String {
    let name = demangle_with(name, &DemangleOptions::new().no_return_type().no_params());
    // The source has no ABI tags, and Numba's run to a hundred characters.
    let mut parts = name.split("[abi:");
    parts
        .next()
        .into_iter()
        .chain(parts.map(|part| part.split_once(']').map_or(part, |(_, rest)| rest)))
        .collect()
}

fn demangle_with(name: &str, options: &DemangleOptions) -> String {
    // Both demanglers would read a plain name, such as `f`, as a mangled type.
    if !name.starts_with("_Z") && !name.starts_with("_R") {
        return name.to_owned();
    }
    let rust = || rustc_demangle::try_demangle(name).ok().map(|rust| format!("{rust:#}"));
    let cpp = || {
        let mut text = BoundedName(String::new());
        Symbol::new(name).ok()?.structured_demangle(&mut text, options).ok().map(|()| text.0)
    };
    rust().or_else(cpp).unwrap_or_else(|| name.to_owned())
}

/// A mangled name refers back to its own parts, so a few more letters can double what it stands for.
struct BoundedName(String);

impl fmt::Write for BoundedName {
    fn write_str(&mut self, part: &str) -> fmt::Result {
        const MAX_BYTES: usize = 256 << 10;
        self.0.push_str(part);
        if self.0.len() > MAX_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// The known name that `written` is most likely a misspelling of, if any is close.
pub(crate) fn nearest<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (written, allowed) = (written.to_lowercase(), (written.len() / 3).clamp(1, 4));
    let distance = |name: &str| {
        let name = name.to_lowercase();
        if name.len().abs_diff(written.len()) <= allowed {
            return Some(strsim::osa_distance(&name, &written))
                .filter(|&edits| edits <= allowed && edits < written.len());
        }
        let one_starts_the_other = name.starts_with(&written) || written.starts_with(&name);
        (one_starts_the_other && name.len().min(written.len()) >= 3).then_some(allowed + 1)
    };
    known.into_iter().filter_map(|name| Some((distance(name)?, name))).min().map(|(_, name)| name)
}

/// The error for a name that isn't among the known ones. It offers the nearest, or else lists a few.
pub fn unknown<'a>(what: &str, written: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    const MAX_LISTED: usize = 16;
    let known: Vec<_> = known.into_iter().collect();
    let error = Error::new(format!("unknown {what} `{written}`"));
    match (nearest(written, known.iter().copied()), known.len()) {
        (Some(name), _) => error.help(format!("did you mean `{name}`?")),
        (None, 1..=MAX_LISTED) => error.help(format!("the choices are: {}", known.join(", "))),
        (None, _) => error,
    }
}

/// As a POSIX shell reads it back.
pub(crate) fn shell_word(text: &str) -> String {
    let plain = |each: char| each.is_ascii_alphanumeric() || "+-.:_/".contains(each);
    if !text.is_empty() && text.chars().all(plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// `1 buffer`, `2 buffers`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpp_and_rust_names_are_demangled_and_plain_ones_kept() {
        assert_eq!(demangle("_Z5saxpyifPKfPf"), "saxpy(int, float, float const*, float*)");
        assert_eq!(short_name("_Z4fillIfEvPT_"), "fill<float>");
        assert_eq!(demangle("_ZN7kernels3add17h0123456789abcdefE"), "kernels::add");
        assert_eq!(short_name("_ZN8__main__6divideB2v5B4cw51Ei"), "__main__::divide");
        assert_eq!(demangle("f"), "f");
        assert_eq!(demangle("_Z"), "_Z");
    }

    #[test]
    fn only_close_names_are_offered() {
        let keys = ["grid", "block", "len", "cooperative"];
        assert_eq!(nearest("gird", keys), Some("grid"));
        assert_eq!(nearest("length", keys), Some("len"));
        assert_eq!(nearest("coop", keys), Some("cooperative"));
        assert_eq!(nearest("threads", keys), None);
    }
}
