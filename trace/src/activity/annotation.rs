//! What a program says in a mark or a range.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// How an annotation begins and ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
#[allow(missing_docs, reason = "each is named after its type")]
pub enum Payload {
    U64(u64),
    I64(i64),
    F64(f64),
    U32(u32),
    I32(i32),
    F32(f32),
}

impl Payload {
    /// Its `NVTX_PAYLOAD_TYPE_`, and its bits. A 32-bit one has them in the lower half.
    pub fn to_parts(self) -> (u32, u64) {
        match self {
            Self::U64(number) => (1, number),
            Self::I64(number) => (2, number as u64),
            Self::F64(number) => (3, number.to_bits()),
            Self::U32(number) => (4, number.into()),
            Self::I32(number) => (5, (number as u32).into()),
            Self::F32(number) => (6, number.to_bits().into()),
        }
    }

    /// The payload that has these [parts](Self::to_parts), if the type is one of the six.
    pub fn from_parts(payload_type: u32, bits: u64) -> Option<Self> {
        Some(match payload_type {
            1 => Self::U64(bits),
            2 => Self::I64(bits as i64),
            3 => Self::F64(f64::from_bits(bits)),
            4 => Self::U32(bits as u32),
            5 => Self::I32(bits as i32),
            6 => Self::F32(f32::from_bits(bits as u32)),
            _ => return None,
        })
    }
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
