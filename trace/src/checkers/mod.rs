//! Generators that find bugs. They use nothing but the public [`TraceGenerator`] trait.

mod finding;
mod findings;
mod flow;
mod init;
mod meetings;
mod memory;
mod nan;
mod race;
mod shuffle;
mod stacks;
mod suppression;
mod sync;

pub use finding::{Finding, Involved};
pub use findings::Findings;
pub use init::Init;
pub use memory::Memory;
pub use nan::Nan;
pub use race::Races;
pub use stacks::{CallStack, CallStacks, Spot};
pub use suppression::Suppression;
pub use sync::Barriers;

use std::fmt;

use crate::TraceGenerator;

/// A generator that looks for bugs. One checker, or its stand-in, watches all the launches on a device, in order.
pub trait Checker: TraceGenerator {
    /// What it has found in all launches so far.
    fn findings(&self) -> Vec<Finding>;

    /// What must watch a launch that isn't to be checked, if the checker needs to know what it does to memory.
    fn stand_in(&mut self) -> Option<&mut dyn TraceGenerator> {
        None
    }
}

/// A checker's state is as large as the memory that it shadows, so it shows only what it has found.
macro_rules! debug_as_findings {
    ($($checker:ident),*) => {$(
        impl fmt::Debug for $checker {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let messages: Vec<_> = self.found().iter().map(|finding| &finding.message).collect();
                f.debug_struct(stringify!($checker)).field("found", &messages).finish_non_exhaustive()
            }
        }
    )*};
}

debug_as_findings!(Barriers, Init, Memory, Nan, Races);
