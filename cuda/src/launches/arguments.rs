//! The two ways of passing a kernel its arguments.

use ptxemu_emulator::Kernel;

use crate::error::{Error, Result, require, require_or};
use crate::ffi::In;

const END: u64 = 0;
const BUFFER_POINTER: u64 = 1;
const BUFFER_SIZE: u64 = 2;

#[derive(Clone, Copy)]
pub(crate) enum Arguments {
    /// A pointer to each.
    Each(In<In<u8>>),
    /// Keys and values, which lead to one buffer laid out as the parameters are.
    Extra(In<In<u8>>),
}

impl Arguments {
    pub(crate) fn either(each: In<In<u8>>, extra: In<In<u8>>) -> Result<Self> {
        if extra.is_null() {
            Ok(Self::Each(each))
        } else {
            require(each.is_null()).map(|()| Self::Extra(extra))
        }
    }

    pub(super) fn read(self, kernel: &Kernel) -> Result<Vec<Vec<u8>>> {
        let parameters =
            kernel.parameters().map(|bytes| (bytes.start as usize, (bytes.end - bytes.start) as usize));
        match self {
            Self::Each(each) => parameters
                .enumerate()
                .map(|(nth, (_, size))| Ok(each.nth(nth).get()?.bytes(size)?.to_vec()))
                .collect(),
            Self::Extra(_) if kernel.parameters().len() == 0 => Ok(Vec::new()),
            Self::Extra(extra) => {
                let (buffer, size) =
                    (value(extra, BUFFER_POINTER)?, value(extra, BUFFER_SIZE)?.cast::<u64>().get()?);
                // Clients leave out the padding after the last parameter, or round it up.
                let needed = kernel.parameters().last().map_or(0, |bytes| bytes.end);
                require_or(size >= needed, Error::LAUNCH_OUT_OF_RESOURCES)?;
                parameters.map(|(offset, size)| Ok(buffer.nth(offset).bytes(size)?.to_vec())).collect()
            }
        }
    }
}

fn value(extra: In<In<u8>>, wanted: u64) -> Result<In<u8>> {
    for nth in (0..).step_by(2) {
        match extra.nth(nth).get()?.address() {
            key if key == wanted => return extra.nth(nth + 1).get(),
            key => require(key != END && key <= BUFFER_SIZE)?,
        }
    }
    Err(Error::INVALID_VALUE)
}
