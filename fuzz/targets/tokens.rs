//! Changes PTX a word or a line at a time. Most changes to single bytes only give another syntax error.

use libfuzzer_sys::fuzzer_mutate;

/// The numbers at which sizes, shifts and addresses tend to go wrong.
const NUMBERS: &str = "0 1 2 3 7 8 15 16 31 32 33 63 64 128 255 256 1023 65535 65536 -1 -16 0x7fffffff 0x80000000 \
    0xffffffff 0x100000000 0x7fffffffffffffff 0x8000000000000000 0xfffffffffffffff0 0f7fc00000 0dfff0000000000000";
const MODIFIERS: &str = ".pred .b8 .b16 .b32 .b64 .b128 .u8 .u16 .u32 .u64 .s8 .s16 .s32 .s64 .f16 .f16x2 .bf16 .f32 \
    .f64 .v2 .v4 .v8 .x1 .x2 .x4 .global .shared .shared::cluster .local .const .param .reg .volatile .sat .ftz";

/// Has the signature that `fuzz_mutator!` wants, and leaves a quarter of the changes to libFuzzer.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let text = std::str::from_utf8(&data[..size]).ok().filter(|_| rng.u8(..4) != 0);
    let changed =
        text.and_then(|text| if rng.u8(..4) == 0 { line(text, &mut rng) } else { word(text, &mut rng) });
    match changed.filter(|changed| changed.len() <= max_size) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(changed.as_bytes());
            changed.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
}

/// Drops, repeats or moves a line.
fn line(text: &str, rng: &mut fastrand::Rng) -> Option<String> {
    let mut lines: Vec<_> = text.lines().collect();
    let (from, to) = (rng.choice(0..lines.len())?, rng.choice(0..lines.len())?);
    match rng.u8(..3) {
        0 => drop(lines.remove(from)),
        1 => lines.insert(to, lines[from]),
        _ => lines.swap(from, to),
    }
    Some(lines.join("\n"))
}

/// Puts another number, modifier or name in the place of one, or drops it.
fn word(text: &str, rng: &mut fastrand::Rng) -> Option<String> {
    let words = words(text);
    let (at, old) = *rng.choice(&words)?;
    let is_modifier = old.starts_with('.');
    let alike = words.iter().map(|&(_, word)| word).filter(|word| word.starts_with('.') == is_modifier);
    let choices: Vec<_> = match rng.u8(..8) {
        0 => vec![""],
        1..4 => if is_modifier { MODIFIERS } else { NUMBERS }.split_whitespace().collect(),
        _ => alike.collect(),
    };
    Some([&text[..at], rng.choice(choices)?, &text[at + old.len()..]].concat())
}

/// Each with its offset. A dot begins one.
fn words(text: &str) -> Vec<(usize, &str)> {
    let is_inside = |letter: char| letter.is_ascii_alphanumeric() || "_%$".contains(letter);
    let (mut words, mut at) = (Vec::new(), 0);
    while let Some(skipped) = text[at..].find(|letter| is_inside(letter) || letter == '.') {
        let (start, rest) = (at + skipped, &text[at + skipped + 1..]);
        at = start + 1 + rest.find(|letter| !is_inside(letter)).unwrap_or(rest.len());
        words.push((start, &text[start..at]));
    }
    words
}
