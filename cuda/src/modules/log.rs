//! Where a program wants the compiler's errors. Of the `CUjit_option`s, the others steer a compiler that isn't there.

use crate::error::{Error, Result};
use crate::ffi::{In, Out};

const WALL_TIME: u32 = 2;
const INFO_BUFFER: u32 = 3;
const INFO_BYTES: u32 = 4;
const ERROR_BUFFER: u32 = 5;
const ERROR_BYTES: u32 = 6;
const SYMBOL_NAMES: u32 = 17;

#[derive(Clone, Copy)]
pub(super) struct Log {
    text: Out<u8>,
    room: u32,
    /// The option that gave the room, and then gets the length of each text.
    length: Out<u64>,
}

impl Log {
    pub(super) const NONE: Self = Self { text: Out::NULL, room: 0, length: Out::NULL };

    pub(super) fn from_options(count: u32, options: In<u32>, values: Out<u64>) -> Result<Self> {
        let options = options.list(count as usize)?;
        let value = |option: u32| options.iter().position(|&it| it == option).map(|nth| values.nth(nth));
        let log = |buffer, bytes| {
            let (text, length) = (value(buffer)?.cast().input().get().ok()?, value(bytes)?);
            Some(Self { text, room: length.cast().input().get().ok()?, length })
        };
        if value(SYMBOL_NAMES).is_some() {
            return Err(Error::unsupported("CU_JIT_GLOBAL_SYMBOL_NAMES"));
        }
        value(WALL_TIME).unwrap_or(Out::NULL).set_if_given(0);
        log(INFO_BUFFER, INFO_BYTES).unwrap_or(Self::NONE).write("");
        Ok(log(ERROR_BUFFER, ERROR_BYTES).unwrap_or(Self::NONE))
    }

    /// Replaces what it holds.
    pub(super) fn write(self, text: &str) {
        self.length.set_if_given(self.text.set_text(self.room as usize, text).unwrap_or(0) as u64);
    }
}
