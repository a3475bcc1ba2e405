//! `docs/cuda-api.md` lists exactly the functions that are lacking.

use ptxemu_cuda::internal::{Library, function};

const SYMBOLS: [(Library, &str); 3] = [
    (Library::Driver, include_str!("../../tools/shim/symbols/driver.txt")),
    (Library::Runtime12, include_str!("../../tools/shim/symbols/runtime-12.txt")),
    (Library::Runtime13, include_str!("../../tools/shim/symbols/runtime-13.txt")),
];

fn documented() -> Vec<&'static str> {
    let page = include_str!("../../docs/cuda-api.md");
    let section = page.split("\n## ").find(|section| section.starts_with("What isn't")).unwrap();
    let rows = section.lines().filter(|line| line.starts_with('|'));
    rows.flat_map(|row| row.split('`').skip(1).step_by(2)).collect()
}

fn fits(pattern: &str, name: &str) -> bool {
    match pattern.split_once('…') {
        None => name.strip_prefix(pattern).is_some_and(|rest| rest.is_empty() || rest.starts_with("_v")),
        Some((start, more)) => name
            .strip_prefix(start)
            .is_some_and(|rest| (0..=rest.len()).any(|skip| fits(more, &rest[skip..]))),
    }
}

#[test]
fn a_function_is_listed_as_lacking_if_and_only_if_it_is() {
    let (patterns, mut wrong) = (documented(), Vec::new());
    for (library, names) in SYMBOLS {
        for name in names.lines().filter(|name| !name.ends_with("_ptsz") && !name.ends_with("_ptds")) {
            let is_superseded = function(library, &format!("{name}_v2")).is_some();
            let is_listed = patterns.iter().any(|pattern| fits(pattern, name));
            match (function(library, name).is_some(), is_listed) {
                (true, true) => wrong.push(format!("{name} exists")),
                (false, false) if !is_superseded => wrong.push(format!("{name} is lacking in {library:?}")),
                _ => {}
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
