//! The ways in which people's editors and shells save text.

/// How a text was saved, so that a rewrite can save it the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Form {
    encoding: Encoding,
    byte_order_mark: bool,
    /// That of the first line.
    line_end: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    Utf8,
    Latin1,
    Utf16Le,
    Utf16Be,
}

const BYTE_ORDER_MARK: char = '\u{feff}';
/// What ends a C string, and what ends a file for DOS's `copy`.
const TERMINATORS: [char; 2] = ['\0', '\u{1a}'];

/// The text with `\n` line ends. UTF-16 is told by its byte-order mark, or by the zero beside an ASCII first
/// character. Bytes that aren't UTF-8 are taken as Latin-1.
pub(crate) fn decode(bytes: Vec<u8>) -> (String, Form) {
    let (text, encoding) = match bytes[..] {
        [0xff, 0xfe, ..] | [1..0x80, 0, 1..0x80, 0, ..] => {
            (utf16(&bytes, u16::from_le_bytes), Encoding::Utf16Le)
        }
        [0xfe, 0xff, ..] | [0, 1..0x80, 0, 1..0x80, ..] => {
            (utf16(&bytes, u16::from_be_bytes), Encoding::Utf16Be)
        }
        _ => match String::from_utf8(bytes) {
            Ok(text) => (text, Encoding::Utf8),
            Err(error) => (utf8_or_latin1(error.as_bytes()), Encoding::Latin1),
        },
    };
    let line_end = match text.find('\n') {
        Some(newline) if text[..newline].ends_with('\r') => "\r\n",
        None if text.contains('\r') => "\r",
        _ => "\n",
    };
    let form = Form { encoding, byte_order_mark: text.starts_with(BYTE_ORDER_MARK), line_end };
    (plain(text), form)
}

fn plain(mut text: String) -> String {
    // A C string that is printed gets a line end after its NUL.
    let content =
        text.trim_end_matches(|each| TERMINATORS.contains(&each) || matches!(each, '\r' | '\n')).len();
    text.truncate(text[content..].find(TERMINATORS).map_or(text.len(), |terminator| content + terminator));
    text.drain(..text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len());
    match text.contains('\r') {
        true => text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n"),
        false => text,
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units = bytes.as_chunks().0.iter().map(|&pair| unit(pair));
    char::decode_utf16(units).map(|each| each.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

fn utf8_or_latin1(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().copied().map(char::from));
    }
    text
}

impl Form {
    /// Bytes in this form that [`decode`] turns into `text`.
    pub(crate) fn encode(self, text: &str) -> Vec<u8> {
        let text = text.replace('\n', self.line_end);
        let text = if self.byte_order_mark { format!("{BYTE_ORDER_MARK}{text}") } else { text };
        let latin1 =
            |each: char| u8::try_from(each).map_or_else(|_| each.to_string().into_bytes(), |it| vec![it]);
        match self.encoding {
            Encoding::Utf8 => text.into_bytes(),
            Encoding::Latin1 => text.chars().flat_map(latin1).collect(),
            Encoding::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "// café\nret;\n";

    fn saved(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    }

    #[test]
    fn every_way_of_saving_gives_the_same_text_and_can_be_repeated() {
        let files: [Vec<u8>; 8] = [
            CLEAN.into(),
            "\u{feff}// café\r\nret;\r\n".into(),
            "// café\rret;\r".into(),
            b"// caf\xe9\nret;\n".into(),
            saved("\u{feff}// café\r\nret;\r\n", u16::to_le_bytes),
            saved("\u{feff}// café\nret;\n", u16::to_be_bytes),
            saved(CLEAN, u16::to_le_bytes),
            saved(CLEAN, u16::to_be_bytes),
        ];
        for bytes in files {
            let (text, form) = decode(bytes.clone());
            assert_eq!((&*text, form.encode(CLEAN)), (CLEAN, bytes));
        }
    }

    #[test]
    fn a_terminator_ends_the_text() {
        for end in ["\0", "\0\0", "\0\n", "\0\r\n", "\u{1a}"] {
            assert_eq!(decode(format!("{CLEAN}{end}").into()).0, CLEAN, "{end:?}");
        }
        assert_eq!(decode("a\0b\n\n".into()).0, "a\0b\n\n");
    }
}
