//! Activity records in the C types of the plugin interface, and back.
#![allow(missing_docs)]

use std::ffi::CString;
use std::ptr;
use std::sync::Arc;

use super::abi::{Text, c_string, decode, encode};
use super::mirror::{slice, text};
use crate::Lineage;
use crate::activity::{
    self, CopyDirection, Edge, Grid, Interval, Marker, Name, Named, Object, Operation, Payload, Resource,
    Style, Work,
};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Annotation {
    pub message: Text,
    pub domain: Text,
    pub category_name: Text,
    pub id: u64,
    pub payload: u64,
    pub payload_type: u32,
    pub style: u32,
    pub category: u32,
    pub has_color: u32,
    pub color: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Caller {
    pub ranges: *const Annotation,
    pub time: u64,
    pub range_count: u32,
    pub process: u32,
    pub thread: u32,
    pub context: u32,
    pub stream: u32,
    pub blocking: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    pub kind: u32,
    pub object_kind: u32,
    pub object_id: [u32; 3],
    pub process: u32,
    pub start: u64,
    pub end: u64,
    pub caller: Caller,
    pub annotation: Annotation,
    pub name: Text,
    pub domain: Text,
    pub id: u64,
    pub parent_grid_id: u64,
    pub warp_instructions: u64,
    pub thread_instructions: u64,
    pub bytes: u64,
    pub value: u64,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub subkind: u32,
    pub identifier_type: i32,
}

pub const LAUNCH: u32 = 1;
pub const COPY: u32 = 2;
pub const MEMSET: u32 = 3;
pub const MARKER: u32 = 4;
pub const NAME: u32 = 5;

pub const NAMED_OBJECT: u32 = 1;
pub const NAMED_EVENT: u32 = 2;
pub const NAMED_CATEGORY: u32 = 3;
pub const NAMED_RESOURCE: u32 = 4;
pub const NAMED_DESTROYED_RESOURCE: u32 = 5;

/// In the order of their codes, which start at 1.
pub const STYLES: [Style; 3] = [Style::Mark, Style::Push, Style::Start];
pub const DIRECTIONS: [CopyDirection; 4] = [
    CopyDirection::HostToHost,
    CopyDirection::HostToDevice,
    CopyDirection::DeviceToHost,
    CopyDirection::DeviceToDevice,
];

/// Makes the C types, and owns what they point to.
#[derive(Debug, Default)]
pub struct Describer {
    texts: Vec<CString>,
    ranges: Vec<Vec<Annotation>>,
}

impl Describer {
    fn text(&mut self, text: Option<&str>) -> Text {
        let Some(text) = text else { return ptr::null() };
        self.texts.push(c_string(text));
        self.texts[self.texts.len() - 1].as_ptr()
    }

    fn annotation(&mut self, it: &activity::Annotation) -> Annotation {
        let (payload_type, payload) = it.payload.map(Payload::to_parts).unwrap_or_default();
        Annotation {
            message: self.text(Some(&it.message)),
            domain: self.text(it.domain.as_deref()),
            category_name: self.text(it.category_name.as_deref()),
            id: it.id,
            payload,
            payload_type,
            style: encode(&STYLES, Some(it.style)),
            category: it.category,
            has_color: it.color.is_some().into(),
            color: it.color.unwrap_or(0),
        }
    }

    pub fn caller(&mut self, caller: &activity::Caller) -> Caller {
        let &activity::Caller { process, thread, context, stream, blocking, time, .. } = caller;
        let list: Vec<_> = caller.ranges.iter().map(|range| self.annotation(range)).collect();
        let (ranges, range_count) = (list.as_ptr(), list.len() as u32);
        self.ranges.push(list);
        Caller { ranges, time, range_count, process, thread, context, stream, blocking: blocking.into() }
    }

    pub fn record(&mut self, record: &activity::Record) -> Record {
        let (object_kind, object_id) = (record.object().kind(), record.object().id());
        let (own, Interval { start, end }) = match record {
            activity::Record::Work(Work { operation, caller, interval }) => {
                (Record { caller: self.caller(caller), ..self.operation(operation) }, *interval)
            }
            &activity::Record::Marker(Marker { edge, ref annotation, time, .. }) => {
                let (subkind, annotation) = (edge as u32, self.annotation(annotation));
                (Record { kind: MARKER, subkind, annotation, ..Record::default() }, Interval::at(time))
            }
            activity::Record::Name(name) => (self.name(name), Interval::at(name.time)),
        };
        Record { object_kind, object_id, process: record.process(), start, end, ..own }
    }

    fn operation(&mut self, operation: &Operation) -> Record {
        match *operation {
            Operation::Launch(ref grid) => Record {
                kind: LAUNCH,
                name: self.text(Some(&grid.kernel)),
                id: grid.lineage.id,
                parent_grid_id: grid.lineage.parent.unwrap_or(0),
                warp_instructions: grid.warp_instructions,
                thread_instructions: grid.thread_instructions,
                grid: grid.grid_dim.into(),
                block: grid.block_dim.into(),
                ..Record::default()
            },
            Operation::Copy { direction, bytes } => Record {
                kind: COPY,
                subkind: encode(&DIRECTIONS, Some(direction)),
                bytes,
                ..Record::default()
            },
            Operation::Memset { bytes, value } => {
                Record { kind: MEMSET, bytes, value: value.into(), ..Record::default() }
            }
        }
    }

    fn name(&mut self, Name { name, named, .. }: &Name) -> Record {
        let (subkind, id, domain, resource) = match named {
            Named::Object => (NAMED_OBJECT, 0, &None, None),
            Named::Event(id) => (NAMED_EVENT, *id, &None, None),
            Named::Category { domain, category } => (NAMED_CATEGORY, u64::from(*category), domain, None),
            Named::Resource(it) => (NAMED_RESOURCE, it.id, &it.domain, Some(it)),
            Named::DestroyedResource(it) => (NAMED_DESTROYED_RESOURCE, it.id, &it.domain, Some(it)),
        };
        let (identifier_type, value) =
            resource.map(|it| (it.identifier_type, it.identifier)).unwrap_or_default();
        let (name, domain) = (self.text(Some(name)), self.text(domain.as_deref()));
        Record { kind: NAME, subkind, name, domain, id, value, identifier_type, ..Record::default() }
    }
}

/// # Safety
/// It is null, or ends in a NUL.
unsafe fn shared(start: Text) -> Option<Arc<str>> {
    // SAFETY: the caller vouches for it.
    (!start.is_null()).then(|| unsafe { text(start) }.into())
}

impl Annotation {
    /// # Safety
    /// Its pointers are as the header says.
    unsafe fn decode(&self) -> Option<Arc<activity::Annotation>> {
        // SAFETY: the caller vouches for them.
        let [message, domain, category_name] =
            [self.message, self.domain, self.category_name].map(|it| unsafe { shared(it) });
        Some(Arc::new(activity::Annotation {
            id: self.id,
            style: decode(&STYLES, self.style)?,
            domain,
            message: message?,
            category: self.category,
            category_name,
            color: (self.has_color != 0).then_some(self.color),
            payload: Payload::from_parts(self.payload_type, self.payload),
        }))
    }
}

impl Caller {
    /// # Safety
    /// Its pointers are as the header says.
    pub(super) unsafe fn decode(&self) -> activity::Caller {
        let &Self { ranges, time, range_count, process, thread, context, stream, blocking } = self;
        // SAFETY: the caller vouches for them.
        let ranges =
            unsafe { slice(ranges, range_count).iter().filter_map(|range| range.decode()).collect() };
        activity::Caller { process, thread, context, stream, blocking: blocking != 0, time, ranges }
    }
}

impl Record {
    /// `None` for a kind that this version doesn't know.
    ///
    /// # Safety
    /// Its pointers are as the header says.
    pub(super) unsafe fn decode(&self) -> Option<activity::Record> {
        let &Self { process, start: time, id, bytes, value, identifier_type, .. } = self;
        // SAFETY: the caller vouches for them.
        let (name, domain, annotation, caller) = unsafe {
            (shared(self.name), shared(self.domain), self.annotation.decode(), self.caller.decode())
        };
        let operation = match self.kind {
            LAUNCH => Operation::Launch(Grid {
                kernel: name?,
                lineage: Lineage::new(id, Some(self.parent_grid_id).filter(|&parent| parent != 0)),
                grid_dim: self.grid.into(),
                block_dim: self.block.into(),
                warp_instructions: self.warp_instructions,
                thread_instructions: self.thread_instructions,
            }),
            COPY => Operation::Copy { direction: decode(&DIRECTIONS, self.subkind)?, bytes },
            MEMSET => Operation::Memset { bytes, value: value as u32 },
            MARKER => {
                let edge = [Edge::Instant, Edge::Start, Edge::End]
                    .into_iter()
                    .find(|&it| it as u32 == self.subkind)?;
                let (annotation, thread) = (annotation?, self.object_id[1]);
                return Some(activity::Record::Marker(Marker { edge, annotation, process, thread, time }));
            }
            NAME => {
                let resource = Resource { id, domain: domain.clone(), identifier_type, identifier: value };
                let named = match self.subkind {
                    NAMED_OBJECT => Named::Object,
                    NAMED_EVENT => Named::Event(id),
                    NAMED_CATEGORY => Named::Category { domain, category: id as u32 },
                    NAMED_RESOURCE => Named::Resource(resource),
                    NAMED_DESTROYED_RESOURCE => Named::DestroyedResource(resource),
                    _ => return None,
                };
                let object = Object::from_parts(self.object_kind, self.object_id);
                return Some(activity::Record::Name(Name { name: name?, named, object, process, time }));
            }
            _ => return None,
        };
        Some(activity::Record::Work(Work {
            operation,
            caller,
            interval: Interval { start: time, end: self.end },
        }))
    }
}

#[test]
fn every_kind_of_record_comes_back_as_it_went() {
    use activity::Record;

    let mut range = activity::Annotation::new(Style::Start, "solve");
    (range.domain, range.category, range.category_name) = (Some("io".into()), 3, Some("disk".into()));
    (range.color, range.payload) = (Some(0), Some(Payload::I32(-7)));
    let ranges = [Arc::new(range), Arc::new(activity::Annotation::new(Style::Push, ""))];
    let caller = activity::Caller {
        process: 1,
        thread: 2,
        context: 3,
        stream: 4,
        blocking: true,
        time: 5,
        ranges: ranges.iter().cloned().collect(),
    };
    let mut grid = Grid::new("k".into(), Lineage::new(9, Some(8)), [1, 2, 3].into(), [4, 5, 6].into());
    (grid.warp_instructions, grid.thread_instructions) = (10, 11);
    let operations = [
        Operation::Launch(grid),
        Operation::Copy { direction: CopyDirection::DeviceToHost, bytes: 12 },
        Operation::Memset { bytes: 13, value: 14 },
    ];
    let work =
        operations.map(|it| Record::Work(Work::new(it, caller.clone(), Interval { start: 6, end: 7 })));
    let markers = ranges.map(|range| Record::Marker(Marker::new(Edge::End, range, 1, 2)));
    let resource = Resource { id: 15, domain: Some("io".into()), identifier_type: 16, identifier: 17 };
    let names = [
        Named::Object,
        Named::Event(18),
        Named::Category { domain: Some("io".into()), category: 19 },
        Named::Resource(resource.clone()),
        Named::DestroyedResource(resource),
    ];
    let object = Object::Stream { device: 0, context: 3, stream: 4 };
    let names = names.map(|named| Record::Name(Name::new("name".into(), named, object, 1)));
    for record in work.into_iter().chain(markers).chain(names) {
        let mut describer = Describer::default();
        // SAFETY: the describer holds what the pointers lead to.
        assert_eq!(unsafe { describer.record(&record).decode() }, Some(record));
    }
}
