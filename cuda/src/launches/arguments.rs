//! The two ways of passing a kernel its arguments.

use ptxemu_emulator::Kernel;

use super::KernelLaunch;
use crate::error::{Error, Result, require};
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
                let needed = kernel.parameters().last().map_or(0, |bytes| bytes.end);
                if size != needed {
                    // A GPU lets too few bytes pass, and the kernel reads whatever follows them.
                    let code =
                        if size > needed { Error::LAUNCH_OUT_OF_RESOURCES } else { Error::INVALID_VALUE };
                    let name = &kernel.function().name;
                    return Err(code.because(format!(
                        "`{name}` wasn't launched: its parameters take {needed} bytes, and were given {size}"
                    )));
                }
                parameters.map(|(offset, size)| Ok(buffer.nth(offset).bytes(size)?.to_vec())).collect()
            }
        }
    }
}

impl KernelLaunch {
    /// Copies its arguments into `room`, and gives pointers to them in the way that they came: each, or extra.
    pub(crate) fn lend_arguments(&self, room: &mut Vec<u64>) -> (In<In<u8>>, In<In<u8>>) {
        const EXTRA_WORDS: usize = 6;
        let (parameters, mut bytes) = (|| self.function.kernel.parameters(), Vec::new());
        for (place, argument) in parameters().zip(&self.launch.arguments) {
            bytes.resize(place.start as usize, 0);
            bytes.extend(argument);
        }
        let (size, words) = (bytes.len() as u64, bytes.len().div_ceil(8));
        bytes.resize(8 * words, 0);

        // The room doesn't move unless it has to grow, so what was lent before stays good.
        room.clear();
        room.reserve(words + parameters().len() + EXTRA_WORDS);
        let start = room.as_mut_ptr().expose_provenance() as u64;
        room.extend(bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)));
        if self.is_packed {
            let size_at = start + 8 * (words + EXTRA_WORDS - 1) as u64;
            room.extend([BUFFER_POINTER, start, BUFFER_SIZE, size_at, END, size]);
        } else {
            room.extend(parameters().map(|place| start + place.start));
        }
        let list = In::lent(room.as_mut_ptr().wrapping_add(words).cast());
        if self.is_packed { (In::NULL, list) } else { (list, In::NULL) }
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
