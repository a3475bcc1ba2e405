//! Copies and memsets, of one, two or three dimensions.

pub(crate) mod driver;
mod fill;
mod regions;
pub(crate) mod runtime;
mod transfer;

use std::sync::Arc;

pub(crate) use fill::Fill;
pub(crate) use regions::{ArrayLayout, Extent, Region};
pub(crate) use runtime::{Direction, PitchedPointer};
pub(crate) use transfer::Transfer;

use crate::error::{Error, Result};
use crate::exports::Table;
use crate::graphs::capture;
use crate::objects::Handle;
use crate::streams::Stream;

/// When the call that asks for a copy or a memset returns.
#[derive(Clone, Copy)]
pub(crate) enum Timing {
    /// Once the host can tell no difference, on the default stream.
    Synchronous,
    Asynchronous(Handle<Stream>),
}

impl Timing {
    fn stream(self) -> Result<Arc<Stream>> {
        match self {
            Self::Synchronous => {
                Stream::get(Stream::DEFAULT).and_then(|it| capture::forbid(&it).map(|()| it))
            }
            Self::Asynchronous(stream) => Stream::get(stream),
        }
    }
}

/// Something about each end of a copy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Ends<T> {
    pub to: T,
    pub from: T,
}

/// Exports copies or memsets in both their forms. The asynchronous one has a stream as a last parameter.
macro_rules! export_both {
    ($table:ident; $($synchronous:expr, $asynchronous:expr => |$($name:ident $(: $type:ty)?),*| $work:expr;)*) => {$(
        $table.add($synchronous, |$($name $(: $type)?),*| $work.submit($crate::copies::Timing::Synchronous));
        $table.add($asynchronous, |$($name $(: $type)?,)* stream| {
            $work.submit($crate::copies::Timing::Asynchronous(stream))
        });
    )*};
}
pub(crate) use export_both;

fn freed_meanwhile() -> Error {
    Error::ILLEGAL_ADDRESS
        .because("memory was freed while a stream still held a copy or a memset that uses it")
}

pub(crate) fn export(table: &mut Table) {
    driver::export(table);
    runtime::export(table);
    fill::export(table);
}
