//! The report's `annotations` and `names`.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::entry::{Moment, Name, RangeStyle, Subject, Task};
use super::{Annotation, Found, Group, Timeline, Totals};
use crate::report::Figure;
use crate::trace::activity::{Object, Payload};

#[derive(Debug, Default, Serialize)]
pub(crate) struct Listing {
    annotations: Vec<AnnotationEntry>,
    names: Vec<NameEntry>,
}

#[derive(Debug, Serialize)]
struct AnnotationEntry {
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    style: Option<RangeStyle>,
    #[serde(flatten)]
    description: Description,
    object_id: ObjectId,
    #[serde(flatten)]
    extent: Extent,
}

/// What a program said, as the report and the timeline both show it.
#[derive(Debug, Serialize)]
pub(super) struct Description {
    domain: Option<Arc<str>>,
    message: Arc<str>,
    category: u32,
    category_name: Option<Arc<str>>,
    color: Option<String>,
    payload: Option<PayloadEntry>,
}

#[derive(Debug, Serialize)]
struct PayloadEntry {
    r#type: &'static str,
    value: Value,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Extent {
    Mark {
        time: f64,
    },
    Range {
        start: f64,
        end: Option<f64>,
        end_object_id: Option<ObjectId>,
        kernels: Vec<Arc<str>>,
        grid_ids: Vec<u64>,
        #[serde(flatten)]
        totals: TotalsEntry,
    },
}

#[derive(Debug, Serialize)]
struct TotalsEntry {
    kernel_seconds: f64,
    warp_instructions: u64,
    thread_instructions: u64,
    metrics: BTreeMap<String, Figure>,
    findings: Vec<Found>,
}

#[derive(Debug, Serialize)]
struct NameEntry {
    object: &'static str,
    name: Arc<str>,
    object_id: ObjectId,
    process: u32,
    time: f64,
    #[serde(flatten)]
    details: Value,
}

/// An object's ids, as far as they apply.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ObjectId(pub(crate) Object);

impl Serialize for ObjectId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(keys(self.0).iter().zip(self.0.id()))
    }
}

/// The last is the object's kind.
fn keys(object: Object) -> &'static [&'static str] {
    match object {
        Object::Process { .. } => &["process"],
        Object::Thread { .. } => &["process", "thread"],
        Object::Device { .. } => &["device"],
        Object::Context { .. } => &["device", "context"],
        Object::Stream { .. } => &["device", "context", "stream"],
        _ => &[],
    }
}

impl From<Moment> for ObjectId {
    fn from(Moment { process, thread, .. }: Moment) -> Self {
        Self(Object::Thread { process, thread })
    }
}

impl Timeline {
    /// Each annotation's description. A category that had no name yet gets the one that came later.
    pub(super) fn descriptions(&self) -> impl Iterator<Item = Description> {
        let categories = self.categories();
        self.annotations.iter().map(move |Annotation { attributes: it, begin, .. }| {
            let later_name = categories.get(&(begin.process, it.domain.as_deref(), it.category)).copied();
            Description {
                domain: it.domain.clone(),
                message: Arc::clone(&it.message),
                category: it.category,
                category_name: it.category_name.as_ref().or(later_name).cloned(),
                color: it.color.map(|color| format!("{color:#010x}")),
                payload: it.payload.and_then(|(code, bits)| Payload::from_parts(code, bits)).map(payload),
            }
        })
    }
}

fn payload(payload: Payload) -> PayloadEntry {
    // By way of its shortest text, so that 0.1f is 0.1. JSON has no number for an infinity or a NaN.
    let real = |text: String| match text.parse::<f64>() {
        Ok(number) if number.is_finite() => json!(number),
        _ => json!(text),
    };
    let (r#type, value) = match payload {
        Payload::U64(number) => ("u64", json!(number)),
        Payload::I64(number) => ("i64", json!(number)),
        Payload::F64(number) => ("f64", real(number.to_string())),
        Payload::U32(number) => ("u32", json!(number)),
        Payload::I32(number) => ("i32", json!(number)),
        Payload::F32(number) => ("f32", real(number.to_string())),
    };
    PayloadEntry { r#type, value }
}

impl Listing {
    pub(crate) fn new(timeline: &Timeline) -> Self {
        let origin = timeline.origin();
        let seconds = |time: u64| (time - origin) as f64 / 1e9;
        Self { annotations: annotations(timeline, seconds), names: names(&timeline.names, seconds) }
    }
}

/// In order of beginning.
fn annotations(timeline: &Timeline, seconds: impl Fn(u64) -> f64) -> Vec<AnnotationEntry> {
    let mut work: Vec<_> = timeline.work.iter().filter(|work| !work.ranges.is_empty()).collect();
    work.sort_by_key(|work| work.asked.time);
    let mut launches = vec![(Vec::new(), Vec::new()); timeline.annotations.len()];
    for work in work {
        let Task::Launch(launch) = &work.task else { continue };
        for &range in &work.ranges {
            launches[range as usize].extend([(Arc::clone(&launch.kernel), launch.grid_id)]);
        }
    }
    let all = timeline.annotations.iter().zip(timeline.descriptions()).zip(launches);
    let entries =
        all.map(|((Annotation { attributes, begin, end, totals, .. }, description), (kernels, grid_ids))| {
            let (kind, extent) = match attributes.style {
                None => ("mark", Extent::Mark { time: seconds(begin.time) }),
                Some(_) => {
                    let (end, end_object_id) = end.map(|end| (seconds(end.time), end.into())).unzip();
                    let (start, totals) = (seconds(begin.time), TotalsEntry::new(totals));
                    ("range", Extent::Range { start, end, end_object_id, kernels, grid_ids, totals })
                }
            };
            let (style, object_id) = (attributes.style, (*begin).into());
            (begin.time, AnnotationEntry { kind, style, description, object_id, extent })
        });
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by_key(|(time, _)| *time);
    entries.into_iter().map(|(_, entry)| entry).collect()
}

impl Timeline {
    /// The totals of the ranges that hold a launch, those of one name together, without times.
    pub(crate) fn range_table(&self) -> Vec<Value> {
        let row = |Group { domain, message, ranges, totals }: &Group| {
            let TotalsEntry { warp_instructions, metrics, findings, .. } = TotalsEntry::new(totals);
            json!({
                "domain": domain, "message": message, "ranges": ranges, "launches": totals.launches,
                "warp_instructions": warp_instructions, "metrics": metrics, "findings": findings,
            })
        };
        self.groups.iter().filter(|group| group.totals.launches > 0).map(row).collect()
    }
}

impl TotalsEntry {
    fn new(totals: &Totals) -> Self {
        let metrics = totals.analyzers.iter().flat_map(|sums| sums.metrics());
        Self {
            kernel_seconds: totals.nanoseconds as f64 / 1e9,
            warp_instructions: totals.warp_instructions,
            thread_instructions: totals.thread_instructions,
            metrics: metrics.map(|(name, value)| (name.to_owned(), Figure(value))).collect(),
            findings: totals.findings.clone(),
        }
    }
}

/// In the order in which they were given. Those of categories show in the annotations instead.
fn names(names: &[Name], seconds: impl Fn(u64) -> f64) -> Vec<NameEntry> {
    let destroyed = names.iter().filter_map(|name| match name.subject {
        Subject::DestroyedResource(id) => Some(((name.process, id), seconds(name.time))),
        _ => None,
    });
    let destroyed: FxHashMap<_, _> = destroyed.collect();
    let entry = |name: &Name| {
        let (object, details) = match &name.subject {
            Subject::Object => (*keys(name.object()).last()?, json!({})),
            Subject::Event(id) => ("event", json!({ "event": id })),
            Subject::Resource { id, domain, identifier_type, identifier } => {
                let (identifier, end) = (format!("{identifier:#x}"), destroyed.get(&(name.process, *id)));
                (
                    "resource",
                    json!({ "domain": domain, "type": identifier_type, "identifier": identifier, "end": end }),
                )
            }
            Subject::Category(..) | Subject::DestroyedResource(_) => return None,
        };
        let (object_id, process, time) = (ObjectId(name.object()), name.process, seconds(name.time));
        Some(NameEntry { object, name: Arc::clone(&name.name), object_id, process, time, details })
    };
    let mut entries: Vec<_> = names.iter().filter_map(entry).collect();
    entries.sort_by(|one, other| one.time.total_cmp(&other.time));
    entries
}
