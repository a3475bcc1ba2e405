//! The ways in which people's editors, shells and libraries save text.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// A saved text with `\n` line ends and no trailing NUL. Bytes that aren't UTF-8 are read as Latin-1.
pub(crate) fn decode(saved: &[u8]) -> String {
    String::from_utf8(plain(saved))
        .unwrap_or_else(|error| characters(error.as_bytes()).map(|(each, _)| each).collect())
}

/// The same, but with those bytes as they are.
fn plain(saved: &[u8]) -> Vec<u8> {
    let mut bytes = to_utf8(saved).into_owned();
    bytes.truncate(length_without_terminator(&bytes));
    if !bytes.contains(&b'\r') {
        bytes
    } else if bytes.contains(&b'\n') {
        let starts_crlf = |at: usize| bytes[at..].starts_with(b"\r\n");
        (0..bytes.len()).filter(|&at| !starts_crlf(at)).map(|at| bytes[at]).collect()
    } else {
        bytes.into_iter().map(|byte| if byte == b'\r' { b'\n' } else { byte }).collect()
    }
}

/// A saved text with stretches of its [`decode`]d form replaced, in order. It keeps CRLF, and bytes that aren't UTF-8.
pub(crate) fn edited(saved: &[u8], edits: &[(Range<usize>, String)]) -> Vec<u8> {
    let plain = plain(saved);
    let (mut characters, mut passed) = (characters(&plain), (0, 0));
    let mut place_of = |offset: usize| {
        while passed.0 < offset
            && let Some((each, length)) = characters.next()
        {
            passed = (passed.0 + each.len_utf8(), passed.1 + length);
        }
        passed.1
    };
    let (mut bytes, mut copied) = (Vec::new(), 0);
    for (span, replacement) in edits {
        bytes.extend([&plain[copied..place_of(span.start)], replacement.as_bytes()].concat());
        copied = place_of(span.end);
    }
    bytes.extend(&plain[copied..]);
    let line_end = if to_utf8(saved).windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
    bytes.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(line_end.as_bytes())
}

/// Each with the number of bytes that it is read from.
fn characters(plain: &[u8]) -> impl Iterator<Item = (char, usize)> {
    // What Windows saves as Latin-1 has its curly quotes and dashes too.
    static LATIN_1: LazyLock<Vec<char>> = LazyLock::new(|| {
        WINDOWS_1252.decode_without_bom_handling(&Vec::from_iter(0..=u8::MAX)).0.chars().collect()
    });
    plain.utf8_chunks().flat_map(|chunk| {
        let strays = chunk.invalid().iter().map(|&byte| (LATIN_1[usize::from(byte)], 1));
        chunk.valid().chars().map(|each| (each, each.len_utf8())).chain(strays)
    })
}

/// Without a byte-order mark, and not in UTF-16. `cmd /u` writes that with no mark, so its zero bytes give it away.
pub(crate) fn to_utf8(saved: &[u8]) -> Cow<'_, [u8]> {
    match saved {
        [1..0x80, 0, 1..0x80, 0, ..] => transcoded(UTF_16LE, saved),
        [0, 1..0x80, 0, 1..0x80, ..] => transcoded(UTF_16BE, saved),
        _ => marked_to_utf8(saved),
    }
}

/// [`to_utf8`] for a text that may have NULs of its own.
pub(crate) fn marked_to_utf8(saved: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(saved).unwrap_or((UTF_8, 0)) {
        (encoding, mark) if encoding == UTF_8 => saved[mark..].into(),
        (encoding, mark) => transcoded(encoding, &saved[mark..]),
    }
}

fn transcoded(encoding: &'static Encoding, bytes: &[u8]) -> Cow<'static, [u8]> {
    encoding.decode_without_bom_handling(bytes).0.into_owned().into_bytes().into()
}

/// NVRTC gives PTX as a C string, which people save with its NUL, or print with a line end after that.
pub(crate) fn length_without_terminator(text: &[u8]) -> usize {
    let ending = text.iter().rev().take_while(|byte| b"\0\r\n".contains(byte)).count();
    (text.len() - ending..text.len()).find(|&at| text[at] == 0).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nul_ends_the_text_only_at_its_end() {
        for end in ["\0", "\0\0", "\0\n", "\0\r\n"] {
            assert_eq!(decode(format!("ret;\n{end}").as_bytes()), "ret;\n", "{end:?}");
        }
        assert_eq!(decode(b"a\0bc\n\n"), "a\0bc\n\n");
    }

    #[test]
    fn utf8_and_latin_1_may_share_a_line() {
        assert_eq!(decode(b"\xc3\xa9t\xe9 \x93\xe2\x82."), "été “â‚.");
    }

    #[test]
    fn an_edit_leaves_the_other_bytes_alone() {
        let saved = b"\x93\xc3\xa9\r\na = [1, \xe9\r\n2] \xe9\r\n";
        let (text, value) = (decode(saved), "[1, é\n2]");
        let start = text.find(value).unwrap();
        let edits = [(start..start + value.len(), "[3]".into()), (text.len()..text.len(), "b\n".into())];
        assert_eq!(edited(saved, &edits), b"\x93\xc3\xa9\r\na = [3] \xe9\r\nb\r\n");
    }
}
