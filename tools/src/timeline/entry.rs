//! Records as plain data, which can pass from a program's processes to `exec`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::totals::Totals;
use crate::trace::activity::{
    self, Annotation, Edge, Marker, Named, Object, Operation, Payload, Record, Style,
};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Entry {
    /// What a process is running.
    Process {
        process: u32,
        command: String,
    },
    Work(Work),
    /// A mark, or the start of a range.
    Begin {
        id: u64,
        at: Moment,
        attributes: Attributes,
    },
    End {
        id: u64,
        at: Moment,
    },
    Name(Name),
    /// What the analyzers and the checkers found in a launch, for the ranges that hold it.
    Measured {
        process: u32,
        ranges: Vec<u64>,
        totals: Totals,
    },
}

/// A time on a thread.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Moment {
    pub(super) process: u32,
    pub(super) thread: u32,
    pub(super) time: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Work {
    pub(super) task: Task,
    pub(super) asked: Moment,
    pub(super) blocking: bool,
    pub(super) context: u32,
    pub(super) stream: u32,
    pub(super) start: u64,
    pub(super) end: u64,
    /// Their ids in the process, until the timeline turns them into its own indices.
    pub(super) ranges: Vec<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Task {
    Launch(Launch),
    Copy { direction: String, bytes: u64 },
    Memset { bytes: u64, value: u32 },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Launch {
    pub kernel: Arc<str>,
    pub grid_id: u64,
    pub origin: Origin,
    pub parent_grid_id: Option<u64>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub warp_instructions: u64,
    pub thread_instructions: u64,
}

/// Who launched a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Origin {
    Cpu,
    Gpu,
}

impl From<crate::trace::Origin> for Origin {
    fn from(origin: crate::trace::Origin) -> Self {
        if origin == crate::trace::Origin::Cpu { Self::Cpu } else { Self::Gpu }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum RangeStyle {
    Push,
    Start,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Attributes {
    /// `None` for a mark.
    pub(super) style: Option<RangeStyle>,
    pub(super) domain: Option<Arc<str>>,
    pub(super) message: Arc<str>,
    pub(super) category: u32,
    pub(super) category_name: Option<Arc<str>>,
    pub(super) color: Option<u32>,
    /// Its type and bits, which JSON keeps better than it does a float.
    pub(super) payload: Option<(u32, u64)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Name {
    pub(super) name: Arc<str>,
    pub(super) subject: Subject,
    object: (u32, [u32; 3]),
    pub(super) process: u32,
    pub(super) time: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Subject {
    Object,
    Event(u64),
    Category(Option<Arc<str>>, u32),
    Resource { id: u64, domain: Option<Arc<str>>, identifier_type: i32, identifier: u64 },
    DestroyedResource(u64),
}

impl Name {
    pub(super) fn object(&self) -> Object {
        Object::from_parts(self.object.0, self.object.1)
    }
}

impl Entry {
    /// `None` for a kind of record that came after this was written.
    pub(crate) fn new(record: &Record) -> Option<Self> {
        Some(match record {
            Record::Work(work) => Self::Work(Work::new(work)?),
            Record::Marker(Marker { edge, annotation, process, thread, time, .. }) => {
                let (id, at) = (annotation.id, Moment { process: *process, thread: *thread, time: *time });
                match edge {
                    Edge::End => Self::End { id, at },
                    Edge::Instant | Edge::Start => Self::Begin { id, at, attributes: attributes(annotation) },
                }
            }
            Record::Name(activity::Name { name, named, object, process, time, .. }) => Self::Name(Name {
                name: Arc::clone(name),
                subject: subject(named)?,
                object: (object.kind(), object.id()),
                process: *process,
                time: *time,
            }),
            _ => return None,
        })
    }
}

impl Work {
    fn new(activity::Work { operation, caller, interval, .. }: &activity::Work) -> Option<Self> {
        let task = match *operation {
            Operation::Launch(ref grid) => Task::Launch(Launch {
                kernel: Arc::clone(&grid.kernel),
                grid_id: grid.lineage.id,
                origin: grid.lineage.origin().into(),
                parent_grid_id: grid.lineage.parent,
                grid: grid.grid_dim.into(),
                block: grid.block_dim.into(),
                warp_instructions: grid.warp_instructions,
                thread_instructions: grid.thread_instructions,
            }),
            Operation::Copy { direction, bytes } => Task::Copy { direction: direction.to_string(), bytes },
            Operation::Memset { bytes, value } => Task::Memset { bytes, value },
            _ => return None,
        };
        Some(Self {
            task,
            asked: Moment { process: caller.process, thread: caller.thread, time: caller.time },
            blocking: caller.blocking,
            context: caller.context,
            stream: caller.stream,
            start: interval.start,
            end: interval.end,
            ranges: caller.ranges.iter().map(|range| range.id).collect(),
        })
    }
}

fn attributes(annotation: &Annotation) -> Attributes {
    let Annotation { style, domain, message, category, category_name, color, payload, .. } =
        annotation.clone();
    let style = match style {
        Style::Mark => None,
        Style::Push => Some(RangeStyle::Push),
        Style::Start => Some(RangeStyle::Start),
    };
    Attributes {
        style,
        domain,
        message,
        category,
        category_name,
        color,
        payload: payload.map(Payload::to_parts),
    }
}

fn subject(named: &Named) -> Option<Subject> {
    Some(match named.clone() {
        Named::Object => Subject::Object,
        Named::Event(id) => Subject::Event(id),
        Named::Category { domain, category } => Subject::Category(domain, category),
        Named::Resource(activity::Resource { id, domain, identifier_type, identifier, .. }) => {
            Subject::Resource { id, domain, identifier_type, identifier }
        }
        Named::DestroyedResource(resource) => Subject::DestroyedResource(resource.id),
        _ => return None,
    })
}
