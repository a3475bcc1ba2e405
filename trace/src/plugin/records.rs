//! Reads activity records back from the C types, on the plugin's side.

use std::sync::Arc;

use super::abi::{
    Annotation, COPY, Caller, DIRECTIONS, LAUNCH, MARKER, MEMSET, NAME, NAMED_CATEGORY,
    NAMED_DESTROYED_RESOURCE, NAMED_EVENT, NAMED_OBJECT, NAMED_RESOURCE, Record, STYLES, Text, decode,
    lineage,
};
use super::mirror::{slice, text};
use crate::activity::{
    self, Edge, Grid, Interval, Marker, Name, Named, Object, Operation, Payload, Resource, Work,
};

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
                lineage: lineage(id, self.parent_grid_id),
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
    use activity::{CopyDirection, Record, Style};

    use super::describer::Describer;
    use crate::Lineage;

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
