//! What a program says in a mark or a range.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// How an annotation begins and ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    /// A mark: it takes no time.
    Mark,
    /// A range on the stack of one thread and domain. It holds the work that this thread asks for.
    Push,
    /// A range that may overlap others, and end on another thread. It holds the work of every thread.
    Start,
}

/// A number that goes with an annotation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is named after its type")]
pub enum Payload {
    U64(u64),
    I64(i64),
    F64(f64),
    U32(u32),
    I32(i32),
    F32(f32),
}

/// A mark or a range.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Annotation {
    /// Tells it from the process's other annotations. Later ones have higher ids, and none has 0.
    pub id: u64,
    /// How it begins and ends.
    pub style: Style,
    /// Its domain's name; `None` for the default domain.
    pub domain: Option<Arc<str>>,
    /// Its text, which may be empty.
    pub message: Arc<str>,
    /// Its category's number in the domain; 0 for none.
    pub category: u32,
    /// The name that the category had when the annotation was made.
    pub category_name: Option<Arc<str>>,
    /// Its colour, as `0xAARRGGBB`.
    pub color: Option<u32>,
    /// Its number.
    pub payload: Option<Payload>,
}

impl Annotation {
    /// An annotation in the default domain, with a new id.
    pub fn new(style: Style, message: impl Into<Arc<str>>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            style,
            domain: None,
            message: message.into(),
            category: 0,
            category_name: None,
            color: None,
            payload: None,
        }
    }
}
