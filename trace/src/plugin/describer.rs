//! Puts activity records into the C types, on the host's side.
#![allow(missing_docs)]

use std::ffi::CString;
use std::ptr;

use super::abi::{
    Annotation, COPY, Caller, DIRECTIONS, LAUNCH, MARKER, MEMSET, NAME, NAMED_CATEGORY,
    NAMED_DESTROYED_RESOURCE, NAMED_EVENT, NAMED_OBJECT, NAMED_RESOURCE, Record, STYLES, Text, c_string,
    encode,
};
use crate::activity::{self, Interval, Marker, Name, Named, Operation, Payload, Work};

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
