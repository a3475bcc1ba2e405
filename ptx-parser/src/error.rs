//! The parser's one error.

use crate::ir::Span;

/// Why a text isn't valid PTX, and where.
#[derive(Clone, Debug, thiserror::Error)]
#[error("line {}: {message}", span.line)]
#[non_exhaustive]
pub struct ParseError {
    /// The text at fault. It is empty where something is missing.
    pub span: Span,
    /// The cause, without the place.
    pub message: String,
}

impl ParseError {
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }
}

pub(crate) type Result<T> = std::result::Result<T, ParseError>;
