//! What can be known about a grid.

use std::sync::Arc;

use ptxemu_parser::ir::Module;
use ptxemu_trace::activity::Caller;
use ptxemu_trace::{Dim3, Lineage};

use super::{Kernel, Launch};

/// How far a grid has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GridStatus {
    /// No grid has had that id.
    Invalid,
    /// It is queued, and hasn't begun.
    Pending,
    /// Its threads are running.
    Active,
    /// Its threads have exited, and it waits for its children.
    Sleeping,
    /// It has ended with all its descendants, or has failed or been given up.
    Terminated,
    /// It is too old for the device to remember.
    Undetermined,
}

/// Whose code a grid runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GridKind {
    /// The id is invalid, or the grid is forgotten.
    Unknown,
    /// The device's own: a memset, or a copy that a kernel asked for.
    System,
    /// The program's.
    Application,
}

/// A fact about the host's call that started a grid, or its oldest ancestor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GridAttribute {
    /// 1 if the call waits for the grid to end, and 0 if not.
    LaunchBlocking,
    /// The operating system's id of the thread that made the call.
    HostThread,
}

/// A grid's properties at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GridInfo {
    /// Its id, origin and parent.
    pub lineage: Lineage,
    /// How far it has got.
    pub status: GridStatus,
    /// The device's ordinal. A program sees only one, so it is 0.
    pub device: u32,
    /// The context's id.
    pub context: u32,
    /// The id of the host's stream.
    pub stream: u32,
    /// The function that it runs. A system grid has none.
    pub kernel: Option<Kernel>,
    /// Blocks in the grid.
    pub grid_dim: Dim3,
    /// Threads in a block.
    pub block_dim: Dim3,
    /// Blocks in a cluster.
    pub cluster_dim: Dim3,
    thread: u32,
    blocking: bool,
}

impl GridInfo {
    /// The id is left for [`Grids`](super::Grids) to fill in.
    pub(super) fn system(caller: &Caller, parent: Option<u64>) -> Self {
        Self {
            lineage: Lineage::new(0, parent),
            status: GridStatus::Pending,
            device: 0,
            context: caller.context,
            stream: caller.stream,
            kernel: None,
            grid_dim: Dim3::ONE,
            block_dim: Dim3::ONE,
            cluster_dim: Dim3::ONE,
            thread: caller.thread,
            blocking: caller.blocking,
        }
    }

    pub(super) fn application(kernel: &Kernel, launch: &Launch, parent: Option<u64>) -> Self {
        let required = kernel.function().tuning.required_cluster.map(Dim3::from);
        Self {
            kernel: Some(kernel.clone()),
            grid_dim: launch.grid,
            block_dim: launch.block,
            cluster_dim: launch.cluster.or(required).unwrap_or(Dim3::ONE),
            ..Self::system(&launch.caller, parent)
        }
    }

    /// Whose code it runs.
    pub fn kind(&self) -> GridKind {
        if self.kernel.is_some() { GridKind::Application } else { GridKind::System }
    }

    /// A number that tells its module from all others that the device has loaded.
    pub fn module(&self) -> Option<u64> {
        self.kernel.as_ref().map(Kernel::module_address)
    }

    /// Its module's image, which prints as PTX.
    pub fn image(&self) -> Option<&Arc<Module>> {
        self.kernel.as_ref().map(Kernel::module)
    }

    /// Its function's address, as PTX would take it.
    pub fn entry(&self) -> Option<u64> {
        self.kernel.as_ref().map(Kernel::address)
    }

    /// The value of an attribute.
    pub fn attribute(&self, attribute: GridAttribute) -> u64 {
        match attribute {
            GridAttribute::LaunchBlocking => self.blocking.into(),
            GridAttribute::HostThread => self.thread.into(),
        }
    }
}

macro_rules! display_in_lower_case {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&format!("{self:?}").to_lowercase())
            }
        }
    )*};
}

display_in_lower_case!(GridStatus, GridKind);
