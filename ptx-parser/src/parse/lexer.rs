//! Cuts text into tokens.

use std::fmt;
use std::ops::Range;

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_until, take_while, take_while1};
use nom::character::complete::{char, digit0, digit1, one_of, space0};
use nom::combinator::{not, opt, recognize};
use nom::multi::many0_count;
use nom::{IResult, Parser};

use crate::error::{ParseError, Result};
use crate::ir::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// `add`, `%r1`, `_`
    Name,
    /// `.reg`, `.L2::128B`, `.2d`
    Dotted,
    /// Anything that starts as a number does, well-formed or not.
    Number,
    /// With its quotes.
    String,
    Punctuation,
    /// A whole `@@DWARF` line.
    Dwarf,
    /// Text that is no token. It is reported when the grammar meets it, so that errors come in order.
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
    pub(super) span: Span,
}

impl Token<'_> {
    pub(super) fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(ParseError::new(self.span, message))
    }

    /// What is wrong with an invalid token.
    pub(super) fn complaint(&self) -> String {
        match self.text {
            "/*" => "this comment is never closed".into(),
            "\"" => "this string isn't closed on its line".into(),
            "#" => "this is a preprocessor directive: run the file through `cpp` first".into(),
            other => format!("`{}` can't appear here", other.escape_default()),
        }
    }
}

/// As an error message quotes it.
impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST: usize = 200;
        match self.kind {
            Kind::End => f.write_str("the end of the file"),
            Kind::String => f.write_str("a string"),
            Kind::Dwarf => f.write_str("`@@DWARF`"),
            _ if self.text.len() > LONGEST => write!(f, "`{:.LONGEST$}...`", self.text),
            _ => write!(f, "`{}`", self.text),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    text: &'a str,
    position: usize,
    line: u32,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let text = text.trim_end_matches(|c: char| c == '\0' || c.is_ascii_whitespace());
        let position = text.len() - text.trim_start_matches('\u{feff}').len();
        Self { text, position, line: 1 }
    }

    /// Writes in place, since copying a token that was just built stalls the processor.
    pub(super) fn read(&mut self, next: &mut Token<'a>) {
        // Most tokens are one of these, after nothing but spaces.
        let bytes = self.text.as_bytes();
        let mut start = self.position;
        while matches!(bytes.get(start), Some(b' ' | b'\t')) {
            start += 1;
        }
        let word_end =
            || start + 2 + bytes[start + 2..].iter().take_while(|&&byte| is_word_byte(byte)).count();
        let (kind, end) = match bytes[start..] {
            [b',' | b';' | b'[' | b']', ..] => (Kind::Punctuation, start + 1),
            [b'%', b'a'..=b'z', ..] => (Kind::Name, word_end()),
            [b'.', b'a'..=b'z', ..] => match word_end() {
                end if bytes.get(end) == Some(&b':') => return self.read_any(start, next),
                end => (Kind::Dotted, end),
            },
            _ => return self.read_any(start, next),
        };
        self.cut(kind, start..end, next);
    }

    #[inline(never)]
    fn read_any(&mut self, from: usize, next: &mut Token<'a>) {
        self.position = from;
        self.skip_blanks();
        let (start, input) = (self.position, self.rest());
        let (kind, length) = match token(input) {
            Ok((rest, kind)) => (kind, input.len() - rest.len()),
            Err(_) if input.starts_with(b"/*") => (Kind::Invalid, 2),
            Err(_) => {
                self.text[start..].chars().next().map_or((Kind::End, 0), |c| (Kind::Invalid, c.len_utf8()))
            }
        };
        self.cut(kind, start..start + length, next);
    }

    #[inline(always)]
    fn cut(&mut self, kind: Kind, bytes: Range<usize>, next: &mut Token<'a>) {
        self.position = bytes.end;
        let span = Span { start: bytes.start as u32, end: bytes.end as u32, line: self.line };
        *next = Token { kind, text: &self.text[bytes], span };
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.position..]
    }

    fn skip_blanks(&mut self) {
        loop {
            let input = self.rest();
            let (length, lines) = match input.first() {
                Some(b' ' | b'\t' | b'\r' | b'\x0b' | b'\x0c') => (1, 0),
                Some(b'\n') => (1, 1),
                Some(b'/' | b'#') => {
                    let Ok((_, text)) = recognize(comment).parse(input) else { return };
                    (text.len(), text.iter().filter(|&&byte| byte == b'\n').count())
                }
                _ => return,
            };
            self.position += length;
            self.line = self.line.saturating_add(lines as u32);
        }
    }
}

type Lexed<'a, T> = IResult<&'a [u8], T, ()>;

fn token(input: &[u8]) -> Lexed<'_, Kind> {
    match input {
        [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$', ..] => word.map(|()| Kind::Name).parse(input),
        [b'%', next, ..] if is_word_byte(*next) => word.map(|()| Kind::Name).parse(&input[1..]),
        [b'0'..=b'9', ..] => number.map(|()| Kind::Number).parse(input),
        // `.5e1` is a number, and `.2d` a modifier.
        [b'.', b'0'..=b'9', ..] => {
            alt(((decimal, not(word)).map(|_| Kind::Number), dotted.map(|()| Kind::Dotted))).parse(input)
        }
        [b'.', ..] => dotted.map(|()| Kind::Dotted).parse(input),
        [b'"', ..] => string.map(|()| Kind::String).parse(input),
        [b'@', b'@', ..] => (tag("@@DWARF"), rest_of_line).map(|_| Kind::Dwarf).parse(input),
        _ => punctuation.map(|()| Kind::Punctuation).parse(input),
    }
}

#[inline(always)]
fn is_word_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

fn word(input: &[u8]) -> Lexed<'_, ()> {
    take_while1(is_word_byte).map(drop).parse(input)
}

fn dotted(input: &[u8]) -> Lexed<'_, ()> {
    match word(&input[1..])? {
        (rest @ [b':', ..], ()) => many0_count((tag("::"), word)).map(drop).parse(rest),
        plain => Ok(plain),
    }
}

/// Letters that trail a number are part of it: the digits of `0x1e`, or a mistake.
fn number(input: &[u8]) -> Lexed<'_, ()> {
    match take_while(|byte: u8| byte.is_ascii_digit()).parse(input)? {
        ([b'.' | b'e' | b'E', ..], _) => (decimal, take_while(is_word_byte)).map(drop).parse(input),
        (rest, _) => take_while(is_word_byte).map(drop).parse(rest),
    }
}

fn decimal(input: &[u8]) -> Lexed<'_, ()> {
    let exponent = (alt((char('e'), char('E'))), opt(one_of("+-")), digit1);
    (digit0, opt((char('.'), digit0)), opt(exponent)).map(drop).parse(input)
}

/// `ptxas` knows no escapes: a string ends at the next quote.
fn string(input: &[u8]) -> Lexed<'_, ()> {
    (char('"'), take_till(|byte| byte == b'"' || byte == b'\n'), char('"')).map(drop).parse(input)
}

fn punctuation(input: &[u8]) -> Lexed<'_, ()> {
    let length = match input {
        [b'<' | b'>' | b'=' | b'!', b'=', ..] => 2,
        [first @ (b'<' | b'>' | b'&' | b'|'), second, ..] if first == second => 2,
        [b'/', b'*', ..] => return Err(nom::Err::Error(())),
        [b',' | b';' | b':' | b'@' | b'?' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}', ..] => 1,
        [b'+' | b'-' | b'*' | b'/' | b'%' | b'~' | b'!' | b'<' | b'>' | b'&' | b'|' | b'^', ..] => 1,
        _ => return Err(nom::Err::Error(())),
    };
    Ok((&input[length..], ()))
}

/// A comment, or a line marker that `cpp` left behind.
fn comment(input: &[u8]) -> Lexed<'_, ()> {
    alt((
        (tag("//"), rest_of_line).map(drop),
        (tag("/*"), take_until("*/"), tag("*/")).map(drop),
        (char('#'), space0, opt(tag("line")), space0, digit1, rest_of_line).map(drop),
    ))
    .parse(input)
}

fn rest_of_line(input: &[u8]) -> Lexed<'_, ()> {
    take_till(|byte| byte == b'\n').map(drop).parse(input)
}
