//! The names that no module declares: special registers, and a thread's coordinates.

use super::evaluate::Item;
use super::{Value, Viewpoint};
use crate::debugger::Target;
use crate::debugger::target::WARP;
use crate::emulator::debug::Unreachable;
use crate::parser::ir::{SpecialRegister, Type};
use crate::trace::Dim3;
use crate::{Error, Result};

/// A thread's numbers, CUDA's names for its coordinates, and gdb's for its PC.
pub(super) const OWN_NAMES: [&str; 9] =
    ["lane", "warp", "thread", "block", "threadIdx", "blockIdx", "blockDim", "gridDim", "$pc"];

/// The special register of that name, with its number if it is one of a series.
pub(super) fn special(name: &str) -> Option<(SpecialRegister, Option<u8>)> {
    let name = name.strip_prefix(['%', '$']).unwrap_or(name);
    let environment =
        name.strip_prefix("envreg").and_then(|number| number.parse().ok()).filter(|&number| number < 32);
    environment
        .map(|number| (SpecialRegister::Envreg, Some(number)))
        .or(SpecialRegister::from_name(name).map(|it| (it, None)))
}

impl Target<'_> {
    pub(super) fn predefined(
        &mut self,
        name: &str,
        Viewpoint { thread, frame }: Viewpoint,
    ) -> Result<Option<Item>> {
        use SpecialRegister::*;
        let (launch, register) = (self.launch()?, special(name));
        let number = |number: u64| {
            Item::Value(Value::new(if number >> 32 == 0 { Type::U32 } else { Type::U64 }, number.into()))
        };
        let vector = |parts: Dim3| {
            Item::Vector(<[u32; 3]>::from(parts).map(|it| Value::new(Type::U32, it.into())).into())
        };
        Ok(Some(match (name, register) {
            ("lane", _) | (_, Some((Laneid, _))) => number((thread.number % WARP).into()),
            ("warp", _) | (_, Some((Warpid, _))) => number((thread.number / WARP).into()),
            ("$pc", _) => {
                let (inside, _) = frame.ok_or(Unreachable::Exited)?;
                number(*self.path_of(thread)?.stack.get(inside).ok_or(Unreachable::Exited)? as u64)
            }
            ("thread", _) => number(thread.number.into()),
            ("block", _) => number(launch.grid_dim.index(thread.block)),
            ("threadIdx", _) | (_, Some((Tid, _))) => vector(launch.block_dim.point(thread.number.into())),
            ("blockIdx", _) | (_, Some((Ctaid, _))) => vector(thread.block),
            ("blockDim", _) | (_, Some((Ntid, _))) => vector(launch.block_dim),
            ("gridDim", _) | (_, Some((Nctaid, _))) => vector(launch.grid_dim),
            (_, Some((register, nth))) => {
                let mut read = |part| match self.stopped_mut()?.special(thread, register, part) {
                    Err(Unreachable::Unused) => Err(Error::new("ptxemu doesn't have it")),
                    bits => Ok(bits?),
                };
                match register {
                    _ if register.is_vector() => {
                        vector(Dim3::new(read(Some(0))? as u32, read(Some(1))? as u32, read(Some(2))? as u32))
                    }
                    IsExplicitCluster => Item::Value((read(nth)? != 0).into()),
                    _ => number(read(nth)?),
                }
            }
            _ => return Ok(None),
        }))
    }
}
