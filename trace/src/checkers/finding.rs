//! What a checker reports.

use std::sync::Arc;

use crate::{CodePlace, Dim3, KernelCode};

/// A bug, told by one example, with the number of times that it happened on the same lines.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// Its name in reports, such as `race`.
    pub kind: &'static str,
    /// What happened, in a sentence.
    pub message: String,
    /// Who took part: first the thread that showed the bug.
    pub involved: Vec<Involved>,
    /// What to do about it.
    pub advice: Option<String>,
    /// How often it happened.
    pub count: u64,
    /// Whether it is merely worth knowing, and fails no run.
    pub is_note: bool,
}

/// A thread at an instruction, as part of a [`Finding`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Involved {
    /// Its part, in a word or a few, such as `earlier write`.
    pub role: String,
    /// The kernel that it ran.
    pub code: Arc<KernelCode>,
    /// Its block.
    pub block: Dim3,
    /// Its place in the block.
    pub thread: Dim3,
    /// The instruction, then the calls that led there, innermost first.
    pub stack: Vec<CodePlace>,
}

impl Finding {
    /// A bug that happened once.
    pub fn new(kind: &'static str, message: String, involved: impl IntoIterator<Item = Involved>) -> Self {
        Self {
            kind,
            message,
            involved: involved.into_iter().collect(),
            advice: None,
            count: 1,
            is_note: false,
        }
    }

    /// Adds what to do about it.
    #[must_use]
    pub fn advise(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    /// The instructions of all who took part, each followed by its calls.
    pub fn places(&self) -> impl Iterator<Item = &CodePlace> {
        self.involved.iter().flat_map(|involved| &involved.stack)
    }
}
