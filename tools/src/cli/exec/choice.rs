//! `--kernel`.

use crate::names::short_name;
use crate::ptx::{spellings, unspaced};
use crate::{Error, ErrorKind, names};

/// Whether the pattern fits the kernel's mangled name, or one of its plainer ones.
pub(super) fn fits(pattern: &str, mangled: &str) -> bool {
    let pattern: String = unspaced(pattern).collect();
    let names = spellings(mangled).into_iter().chain([mangled.to_owned()]);
    names.map(|name| unspaced(&name).collect::<String>()).any(|name| matches(&pattern, &name))
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some(((first, _), (middle, last))) = pattern.split_once('*').zip(pattern.rsplit_once('*')) else {
        return pattern == name;
    };
    let between = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let mut parts = middle[first.len()..].split('*');
    between.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// The note for a pattern that fits none of the kernels that were launched.
pub(super) fn unmatched(pattern: &str, launched: &[String]) -> Option<Error> {
    if launched.iter().any(|kernel| fits(pattern, kernel)) {
        return None;
    }
    let error =
        Error::new(format!("--kernel `{pattern}` fits no kernel that was launched")).of_kind(ErrorKind::Note);
    let spelt: Vec<_> = launched.iter().flat_map(|kernel| spellings(kernel)).collect();
    let short: Vec<_> = launched.iter().map(|kernel| short_name(kernel)).collect();
    Some(match names::nearest(pattern, spelt.iter().map(String::as_str)) {
        Some(name) => error.help(format!("did you mean `{name}`?")),
        None if (1..=8).contains(&short.len()) => error.help(format!("they were: {}", short.join(", "))),
        None => error,
    })
}

#[test]
fn a_pattern_fits_any_spelling() {
    let fill = "_ZN4math4fillIfEEvPT_";
    for pattern in [fill, "math::fill<float>(float *)", "math::fill", "fill", "*ill", "m*::*l", "f*", "*"] {
        assert!(fits(pattern, fill), "{pattern}");
    }
    for pattern in ["fil", "ill", "fill<int>", "fil*ll", "*x*", ""] {
        assert!(!fits(pattern, fill), "{pattern}");
    }
}
