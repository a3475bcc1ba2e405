//! A cursor over the tokens, with the small steps that the grammar is written in.

use super::lexer::{Kind, Lexer, Token};
use super::literal::{self, Value};
use crate::error::{ParseError, Result};
use crate::ir::Span;

pub(super) struct Tokens<'a> {
    lexer: Lexer<'a>,
    /// The first token not yet consumed.
    pub(super) current: Token<'a>,
    previous: Span,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let start = Token { kind: Kind::End, text: "", span: Span::START };
        let mut tokens = Self { lexer: Lexer::new(text), current: start, previous: start.span };
        tokens.advance();
        tokens
    }

    #[inline]
    pub(super) fn advance(&mut self) -> Token<'a> {
        let consumed = self.current;
        self.previous = consumed.span;
        self.lexer.read(&mut self.current);
        consumed
    }

    /// The byte that touches the end of the current token.
    pub(super) fn next_byte(&self) -> Option<u8> {
        self.lexer.rest().first().copied()
    }

    /// The token after the current one.
    pub(super) fn peek(&self) -> Token<'a> {
        let (mut lexer, mut next) = (self.lexer, self.current);
        lexer.read(&mut next);
        next
    }

    #[inline]
    pub(super) fn at(&self, text: &str) -> bool {
        self.current.text == text
    }

    #[inline]
    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    pub(super) fn eat_kind(&mut self, kind: Kind) -> Option<Token<'a>> {
        (self.current.kind == kind).then(|| self.advance())
    }

    /// Consumes a dotted word that `from_name` knows.
    pub(super) fn eat_keyword<T>(&mut self, from_name: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let keyword = self.current.text.strip_prefix('.').and_then(from_name)?;
        self.advance();
        Some(keyword)
    }

    #[inline]
    pub(super) fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.missing(&format!("`{text}`")) }
    }

    #[inline]
    pub(super) fn expect_kind(&mut self, kind: Kind, what: &str) -> Result<Token<'a>> {
        self.eat_kind(kind).map_or_else(|| self.unexpected(what), Ok)
    }

    /// A name that a module may declare.
    #[inline]
    pub(super) fn identifier(&mut self, what: &str) -> Result<Token<'a>> {
        if self.at("_") || self.at(literal::WARP_SIZE) {
            return self.unexpected(what);
        }
        self.expect_kind(Kind::Name, what)
    }

    /// A string, without its quotes.
    pub(super) fn string(&mut self) -> Result<String> {
        Ok(self.expect_kind(Kind::String, "a string")?.text.trim_matches('"').to_owned())
    }

    /// An integer literal that fits `T`.
    pub(super) fn integer<T: TryFrom<u64>>(&mut self, what: &str) -> Result<T> {
        let token = self.current;
        if literal::is_literal(token)
            && let Value::Integer { bits, .. } = literal::value(token)?
        {
            self.advance();
            return T::try_from(bits).or_else(|_| token.fail(format!("{bits} is too large for {what}")));
        }
        self.unexpected(what)
    }

    /// One or more items with commas between them.
    pub(super) fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// After an item of a list: whether a comma follows, or else the `close` that ends the list.
    #[inline]
    pub(super) fn list_continues(&mut self, close: &str) -> Result<bool> {
        if self.eat(",") {
            Ok(true)
        } else if self.eat(close) {
            Ok(false)
        } else {
            self.missing(&format!("`,` or `{close}`"))
        }
    }

    pub(super) fn is_on_new_line(&self) -> bool {
        self.current.span.line != self.previous.line
    }

    /// From `start` to the end of the last token consumed.
    pub(super) fn span_from(&self, start: Span) -> Span {
        Span { end: self.previous.end, ..start }
    }

    /// An error about everything consumed since `start`.
    pub(super) fn fail_from<T>(&self, start: Span, message: impl Into<String>) -> Result<T> {
        Err(ParseError::new(self.span_from(start), message))
    }

    #[cold]
    pub(super) fn unexpected<T>(&self, expected: &str) -> Result<T> {
        match self.current.kind {
            Kind::Invalid => self.current.fail(self.current.complaint()),
            _ => self.current.fail(format!("expected {expected}, found {}", self.current)),
        }
    }

    /// Punctuation that is missing at the end of a line is reported there, and not on the next one.
    #[cold]
    fn missing<T>(&self, expected: &str) -> Result<T> {
        self.unexpected(expected).map_err(|mut error| {
            if self.current.kind != Kind::Invalid && self.is_on_new_line() {
                error.span = Span { start: self.previous.end, ..self.previous };
            }
            error
        })
    }
}
