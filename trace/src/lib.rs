//! What an emulated kernel does, as a stream of events, and the generators that read the stream.

pub mod activity;
pub mod address;
pub mod analyzers;
pub mod checkers;
mod code;
mod code_place;
mod display;
mod event;
mod gang;
mod generator;
mod launch;
mod lineage;
mod operands;
pub mod plugin;
mod segments;
pub mod sinks;

pub use code::{KernelCode, Site};
pub use code_place::CodePlace;
pub use event::{
    Access, LaneMask, Reconvergence, RegisterValues, Role, Space, TraceEvent, Transfer, WARP_SIZE,
};
pub use gang::{AddressPattern, GANG_WARPS, GangEvent};
pub use generator::{Needs, Subscription, TraceGenerator, forked};
pub use launch::{Allocation, Dim3, LaunchInfo};
pub use lineage::{Lineage, Origin};
pub use operands::{OperandPart, OperandValues, WantedOperands};
