//! Runs a program: a grid on workers, a cluster in rounds, a gang path by path, a path block by block.

mod barriers;
mod calls;
mod cluster;
mod collectives;
mod context;
pub mod debug;
mod descent;
mod detours;
mod diagnose;
mod frames;
mod gang;
mod grid;
mod groups;
mod operation;
mod parting;
mod paths;
mod policy;
mod polls;
mod probe;
mod queue;
mod runner;
mod schedule;
mod shape;
mod stall;
mod waits;
mod worker;

pub(crate) use context::{Context, Counts, Stop};
pub(crate) use descent::Descent;
pub(crate) use grid::{Audience, Grid};
pub(crate) use operation::{Handler, Operands, Operation, scalar};
pub(crate) use probe::{Control, Probe};
pub(crate) use shape::Shape;
