//! What an emulated kernel does, as a stream of events, and the generators that read the stream.

pub mod activity;
pub mod address;
mod allocations;
pub mod analyzers;
pub mod checkers;
mod code;
mod code_place;
mod display;
mod event;
mod gang;
mod generator;
mod heap;
mod lanes;
mod launch;
mod lineage;
mod operands;
mod pages;
pub mod plugin;
mod segments;
pub mod sinks;
mod touches;
mod unwritten;

pub use allocations::{Allocation, Allocations, AllocationsIter};
pub use code::{KernelCode, Site};
pub use code_place::CodePlace;
pub use event::{
    Access, LaneMask, Reconvergence, RegisterValues, Role, Space, TraceEvent, Transfer, WARP_SIZE,
};
pub use gang::{AddressPattern, GANG_WARPS, GangEvent};
pub use generator::{Needs, Subscription, TraceGenerator, forked};
pub use launch::{Dim3, LaunchInfo};
pub use lineage::{Lineage, Origin};
pub use operands::{OperandPart, OperandValues, WantedOperands};
pub use unwritten::Unwritten;
