//! Reads the strings and the attribute structures that a program passes.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

use libc::wchar_t;
use ptxemu_trace::activity::Payload;

/// The unit of a narrow or a wide string.
pub(super) trait Character {
    /// Copies a string. A null one is empty, and what isn't Unicode becomes U+FFFD.
    ///
    /// # Safety
    /// It is null, or ends in a zero.
    unsafe fn text(start: *const Self) -> Arc<str>;
}

impl Character for c_char {
    unsafe fn text(start: *const Self) -> Arc<str> {
        if start.is_null() {
            return Arc::default();
        }
        // SAFETY: the caller vouches for it.
        unsafe { CStr::from_ptr(start) }.to_string_lossy().into()
    }
}

impl Character for wchar_t {
    unsafe fn text(start: *const Self) -> Arc<str> {
        if start.is_null() {
            return Arc::default();
        }
        // SAFETY: the caller vouches for it, and a `wchar_t` has 32 bits.
        let units = unsafe { std::slice::from_raw_parts(start.cast::<u32>(), libc::wcslen(start)) };
        let character = |&unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER);
        units.iter().map(character).collect::<String>().into()
    }
}

/// Text, given whole or by its handle.
pub(super) enum Message {
    Text(Arc<str>),
    Registered(usize),
}

impl Default for Message {
    fn default() -> Self {
        Self::Text(Arc::default())
    }
}

/// What `nvtxEventAttributes_t` says.
#[derive(Default)]
pub(super) struct Event {
    pub category: u32,
    pub color: Option<u32>,
    pub payload: Option<Payload>,
    pub message: Message,
}

impl Event {
    /// # Safety
    /// As for [`Character::text`].
    pub(super) unsafe fn of_text<C: Character>(text: *const C) -> Self {
        // SAFETY: the caller vouches for it.
        Self { message: Message::Text(unsafe { C::text(text) }), ..Self::default() }
    }

    /// # Safety
    /// As for [`Structure::new`].
    pub(super) unsafe fn read(attributes: *const c_void) -> Self {
        const ARGB: u32 = 1;
        // SAFETY: the caller vouches for the structure, and the offsets are those of its type.
        unsafe {
            let structure = Structure::new(attributes);
            Self {
                category: structure.field(4).map_or(0, u32::from_ne_bytes),
                color: structure
                    .tagged(8, 12)
                    .filter(|&(tag, _)| tag == ARGB)
                    .map(|(_, it)| u32::from_ne_bytes(it)),
                payload: structure.tagged(16, 24).and_then(payload),
                message: structure.message(32, 40),
            }
        }
    }
}

/// The narrow types lie in the first four bytes, which are the lower half on the machines that `exec` runs on.
fn payload((tag, bytes): (u32, [u8; 8])) -> Option<Payload> {
    let payload = Payload::from_parts(tag, u64::from_le_bytes(bytes));
    if payload.is_none() && tag != 0 {
        warn_once!("payloads of type {tag:#x} aren't supported, and are left out");
    }
    payload
}

/// What `nvtxResourceAttributes_t` says: the identifier's type, the identifier and the name.
///
/// # Safety
/// As for [`Structure::new`].
pub(super) unsafe fn resource(attributes: *const c_void) -> (i32, u64, Message) {
    // SAFETY: the caller vouches for the structure, and the offsets are those of its type.
    unsafe {
        let structure = Structure::new(attributes);
        let (tag, identifier) = structure.tagged(4, 8).unwrap_or_default();
        (tag as i32, u64::from_ne_bytes(identifier), structure.message(16, 24))
    }
}

/// The bytes of a structure that starts with its version and size. Later versions only add to the end, so any can be
/// read as far as its size goes.
struct Structure<'a>(&'a [u8]);

impl Structure<'_> {
    /// # Safety
    /// It is null, or has the size that it claims or the size that we know, whichever is less.
    unsafe fn new(start: *const c_void) -> Self {
        const LONGEST_KNOWN: u16 = 48;
        // SAFETY: the caller vouches for the version and the size.
        match (!start.is_null()).then(|| unsafe { start.cast::<[u16; 2]>().read_unaligned() }) {
            Some([1..=u16::MAX, size @ 4..=u16::MAX]) => {
                // SAFETY: and for that many bytes.
                Self(unsafe { std::slice::from_raw_parts(start.cast(), size.min(LONGEST_KNOWN).into()) })
            }
            _ => {
                warn_once!(
                    "attributes that are null, or whose `version` or `size` isn't set, count as empty"
                );
                Self(&[])
            }
        }
    }

    fn field<const N: usize>(&self, offset: usize) -> Option<[u8; N]> {
        self.0.get(offset..)?.first_chunk().copied()
    }

    /// A value with the field that gives its type, if both are there.
    fn tagged<const N: usize>(&self, tag: usize, value: usize) -> Option<(u32, [u8; N])> {
        self.field(tag).map(u32::from_ne_bytes).zip(self.field(value))
    }

    /// # Safety
    /// The offsets are those of a message's type and value, and a string there is as [`Character::text`] needs.
    unsafe fn message(&self, tag: usize, value: usize) -> Message {
        let (tag, value) = self.tagged(tag, value).unwrap_or_default();
        let value = usize::from_ne_bytes(value);
        // SAFETY: the caller vouches for the strings.
        unsafe {
            match tag {
                1 => Message::Text(c_char::text(value as *const _)),
                2 => Message::Text(wchar_t::text(value as *const _)),
                3 => Message::Registered(value),
                _ => Message::default(),
            }
        }
    }
}
