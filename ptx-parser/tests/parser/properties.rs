use fastrand::Rng;
use ptxemu_parser::cfg::Cfg;
use ptxemu_parser::parse;

use crate::{LEGACY, MODERN, generator, parsed};

#[test]
fn random_modules_survive_printing() {
    for seed in 0..300 {
        let printed = parsed(&generator::module(seed)).to_string();
        assert_eq!(parse(&printed).unwrap().to_string(), printed, "seed {seed}");
    }
}

/// Deletes, repeats, moves or replaces a few words or characters, or cuts the text short.
fn mutate(text: &str, rng: &mut Rng) -> String {
    const STRANGERS: &[&str] = &[
        "{",
        "}",
        "(",
        ")",
        "[",
        "]",
        "<",
        "\"",
        "/*",
        "//",
        "\0",
        "\u{e9}",
        "\n",
        "#",
        "@@DWARF",
        "-",
        "|",
        "_",
        ".",
        "::",
        "0",
        "1e",
        "0f",
        "4294967295",
        "18446744073709551615",
        ".extern ",
        ".unified",
        "<0>",
        ";",
    ];
    let mut pieces: Vec<&str> = text.split_inclusive(|c: char| !c.is_ascii_alphanumeric()).collect();
    if rng.u8(..4) == 0 {
        pieces = text.split_inclusive(['\n', ';']).collect();
    }
    for _ in 0..rng.usize(1..3) {
        let (here, there) = (rng.usize(..pieces.len()), rng.usize(..pieces.len()));
        match rng.u8(..16) {
            0 => pieces.truncate(here + 1),
            1..4 => pieces[here] = "",
            4..7 => pieces.insert(here, pieces[there]),
            7..10 => pieces[here] = pieces[there],
            10..12 => pieces.swap(here, there),
            _ => pieces.insert(here, STRANGERS[rng.usize(..STRANGERS.len())]),
        }
    }
    pieces.concat()
}

#[test]
fn damaged_text_is_refused_at_a_real_place_or_survives_printing() {
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..1500 {
        let random = generator::module(seed);
        let text = mutate([MODERN, LEGACY, &random][seed as usize % 3], &mut Rng::with_seed(seed));
        match parse(&text) {
            Ok(_) => {
                accepted += 1;
                for body in parsed(&text).functions.iter().filter_map(|function| function.body.as_ref()) {
                    assert_eq!(Cfg::new(body).weak_topological_order()[0], 0, "seed {seed}");
                }
            }
            Err(error) => {
                refused += 1;
                let (start, end) = (error.span.start as usize, error.span.end as usize);
                assert!(text.get(start..end).is_some(), "seed {seed}: {error}");
                assert_eq!(
                    error.span.line as usize,
                    text[..start].split('\n').count(),
                    "seed {seed}: {error}"
                );
            }
        }
    }
    assert!(accepted > 100 && refused > 100, "{accepted} accepted, {refused} refused");
}
