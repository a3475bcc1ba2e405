//! The records themselves.

use std::fmt;
use std::sync::Arc;

use super::{Annotation, Caller, Interval, Object};
use crate::{Dim3, Lineage};

/// One thing that a program did.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Record {
    /// A launch, a copy or a memset has ended.
    Work(Work),
    /// A mark was made, or a range began or ended.
    Marker(Marker),
    /// Something was named.
    Name(Name),
}

impl Record {
    /// The id of the process that made it.
    pub fn process(&self) -> u32 {
        match self {
            Self::Work(work) => work.caller.process,
            Self::Marker(Marker { process, .. }) | Self::Name(Name { process, .. }) => *process,
        }
    }

    /// What the record is about: the stream of work, the thread of a marker, or what was named.
    pub fn object(&self) -> Object {
        match self {
            Self::Work(Work { caller, .. }) => {
                Object::Stream { device: 0, context: caller.context, stream: caller.stream }
            }
            &Self::Marker(Marker { process, thread, .. }) => Object::Thread { process, thread },
            Self::Name(Name { object, .. }) => *object,
        }
    }
}

/// Something that a stream did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Work {
    /// What it did.
    pub operation: Operation,
    /// Who asked for it.
    pub caller: Caller,
    /// When it ran.
    pub interval: Interval,
}

impl Work {
    /// The record of an operation.
    pub fn new(operation: Operation, caller: Caller, interval: Interval) -> Self {
        Self { operation, caller, interval }
    }
}

/// The kinds of [`Work`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// A launch, whether it finished or faulted.
    Launch(Grid),
    /// A copy.
    Copy {
        /// From where to where.
        direction: CopyDirection,
        /// How much.
        bytes: u64,
    },
    /// A memset.
    Memset {
        /// How much was set.
        bytes: u64,
        /// What each element was set to.
        value: u32,
    },
}

/// What a launch ran.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grid {
    /// The kernel's mangled name.
    pub kernel: Arc<str>,
    /// The grid's id, origin and parent.
    pub lineage: Lineage,
    /// Blocks in the grid.
    pub grid_dim: Dim3,
    /// Threads in a block.
    pub block_dim: Dim3,
    /// PTX instructions executed, counted once for each warp.
    pub warp_instructions: u64,
    /// PTX instructions executed, counted once for each thread.
    pub thread_instructions: u64,
}

impl Grid {
    /// One that has executed nothing.
    pub fn new(kernel: Arc<str>, lineage: Lineage, grid_dim: Dim3, block_dim: Dim3) -> Self {
        Self { kernel, lineage, grid_dim, block_dim, warp_instructions: 0, thread_instructions: 0 }
    }
}

/// The memories that a copy goes between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub enum CopyDirection {
    HostToHost,
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
}

impl fmt::Display for CopyDirection {
    /// As `host to device`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::HostToHost => "host to host",
            Self::HostToDevice => "host to device",
            Self::DeviceToHost => "device to host",
            Self::DeviceToDevice => "device to device",
        })
    }
}

/// Which moment of an annotation a [`Marker`] is. The numbers are CUPTI's flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// A mark's only one.
    Instant = 1,
    /// A range begins.
    Start = 2,
    /// A range ends.
    End = 4,
}

/// A mark, or one end of a range.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Marker {
    /// Which of those.
    pub edge: Edge,
    /// The mark or the range. Both ends of a range have the same.
    pub annotation: Arc<Annotation>,
    /// The process that made the marker.
    pub process: u32,
    /// Its thread.
    pub thread: u32,
    /// When, by [`now`](super::now).
    pub time: u64,
}

impl Marker {
    /// A marker that that thread makes now.
    pub fn new(edge: Edge, annotation: Arc<Annotation>, process: u32, thread: u32) -> Self {
        Self { edge, annotation, process, thread, time: super::now() }
    }
}

/// A name that a program gave.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Name {
    /// The name.
    pub name: Arc<str>,
    /// What has it.
    pub named: Named,
    /// The object that has it, or that a resource stands for. Otherwise an event's context, or else the process.
    pub object: Object,
    /// The process that gave it.
    pub process: u32,
    /// When it was given, by [`now`](super::now).
    pub time: u64,
}

impl Name {
    /// A name given now.
    pub fn new(name: Arc<str>, named: Named, object: Object, process: u32) -> Self {
        Self { name, named, object, process, time: super::now() }
    }
}

/// What a [`Name`] belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Named {
    /// The record's object.
    Object,
    /// The event with this id.
    Event(u64),
    /// A category of annotations.
    Category {
        /// Its domain's name; `None` for the default domain.
        domain: Option<Arc<str>>,
        /// Its number.
        category: u32,
    },
    /// A resource object that has just been created.
    Resource(Resource),
    /// A resource object that has just been destroyed, and loses the name.
    DestroyedResource(Resource),
}

/// NVTX's way to name anything: a pointer, a mutex, a stream.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource {
    /// Tells it from the process's other resources.
    pub id: u64,
    /// Its domain's name; `None` for the default domain.
    pub domain: Option<Arc<str>>,
    /// The `NVTX_RESOURCE_TYPE_` of the identifier.
    pub identifier_type: i32,
    /// The pointer or handle that it names.
    pub identifier: u64,
}
