//! Which launches the instruments watch: `--kernel` and `--nvtx-include`.

use rustc_hash::FxHashMap;

use super::process::Process;
use super::records::Seen;
use crate::cli::ranges;
use crate::emulator::{Kernel, Launch};
use crate::names::short_name;
use crate::ptx::{spellings, unspaced};
use crate::{Error, ErrorKind, names};

/// Whether `--kernel` takes each kernel that a process has launched, by its mangled name.
#[derive(Default)]
pub(super) struct Choice(FxHashMap<String, bool>);

impl Choice {
    /// It also tells `exec` of each new kernel.
    pub(super) fn takes(&mut self, process: &Process, kernel: &Kernel, launch: &Launch) -> bool {
        let (name, patterns) = (&kernel.function().name, &process.args.kernels);
        let is_named = self.0.get(name).copied().unwrap_or_else(|| {
            let is_named = patterns.is_empty() || patterns.iter().any(|pattern| fits(pattern, name));
            process.append(&Seen::Kernel(name.clone()));
            self.0.insert(name.clone(), is_named);
            is_named
        });
        let open = launch.caller.ranges.iter().map(|range| (range.domain.as_deref(), &*range.message));
        is_named && ranges::is_included(&process.args.options.nvtx_include, open)
    }
}

/// Whether the pattern fits the kernel's mangled name, or one of its plainer ones.
fn fits(pattern: &str, mangled: &str) -> bool {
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
