//! What the host asks of a device, and what it says about that: [`Record`]s of launches, copies, memsets, markers
//! and names, and the [`Ranges`] that are open when work is asked for.

mod annotation;
mod clock;
mod object;
mod ranges;
mod record;

pub use annotation::{Annotation, Payload, Style};
pub use clock::{Interval, now};
pub use object::Object;
pub use ranges::Ranges;
pub use record::{CopyDirection, Edge, Grid, Marker, Name, Named, Operation, Record, Resource, Work};

/// The host's side of a launch, a copy or a memset.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Caller {
    /// The operating system's id of the process that asked.
    pub process: u32,
    /// That of its thread.
    pub thread: u32,
    /// The context's id.
    pub context: u32,
    /// The stream's id.
    pub stream: u32,
    /// Whether the thread waits for the work to end.
    pub blocking: bool,
    /// When it asked, by [`now`]; 0 if nobody looked at the clock.
    pub time: u64,
    /// The ranges that were open when it asked, however much later the work runs.
    pub ranges: Ranges,
}
