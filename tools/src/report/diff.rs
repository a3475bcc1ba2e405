//! What changed between two JSON reports.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Write;
use std::path::Path;

use serde::Deserialize;

use super::FORMAT;
use crate::names::counted;
use crate::source::Source;
use crate::trace::analyzers::Value;
use crate::{Error, Result, demangle};

const MAX_COLUMN_WIDTH: usize = 64;

#[derive(Deserialize)]
struct Version {
    format: u32,
}

#[derive(Deserialize)]
struct Saved {
    launches: Vec<Launch>,
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Launch {
    kernel: String,
    grid: [u32; 3],
    block: [u32; 3],
    blocks_run: Option<u64>,
    warp_instructions: u64,
    thread_instructions: u64,
    metrics: BTreeMap<String, serde_json::Number>,
    #[serde(default)]
    analyses: BTreeMap<String, Analysis>,
}

#[derive(Deserialize)]
struct Analysis {
    remarks: Vec<Remark>,
}

#[derive(Deserialize)]
struct Remark {
    ptx_line: u32,
    source_file: Option<String>,
    source_line: Option<u32>,
    text: String,
}

#[derive(Deserialize)]
struct Finding {
    kind: String,
    message: String,
}

/// What differs in one pair of launches.
#[derive(PartialEq)]
struct Section {
    title: String,
    body: String,
}

/// Says, for a person, how the report at `new` differs from that at `old`. Times are left out.
///
/// # Errors
/// If either can't be read, or isn't a report of a format that this version knows.
pub fn diff(old: impl AsRef<Path>, new: impl AsRef<Path>) -> Result<String> {
    let (old, new) = (load(old.as_ref())?, load(new.as_ref())?);
    let sections: Vec<_> = pairs(&old.launches, &new.launches).into_iter().map(compare).collect();
    let mut text = String::new();
    for alike in sections.chunk_by(PartialEq::eq).filter(|alike| !alike[0].body.is_empty()) {
        let Section { title, body } = &alike[0];
        let times = if alike.len() > 1 { format!(", {} times", alike.len()) } else { String::new() };
        _ = write!(text, "{title}{times}:\n{body}");
    }
    let findings =
        |saved: &Saved| saved.findings.iter().map(|it| format!("{}: {}", it.kind, it.message)).collect();
    let findings = gone_and_new(&findings(&old), &findings(&new));
    if !findings.is_empty() {
        _ = write!(text, "findings:\n{findings}");
    }
    Ok(if text.is_empty() { "no differences\n".to_owned() } else { text })
}

fn load(path: &Path) -> Result<Saved> {
    let source = Source::read(path)?;
    let malformed = |error| Error::new(format!("{} is not a ptxemu report: {error}", path.display()));
    match serde_json::from_str(&source.text).map_err(malformed)? {
        Version { format: FORMAT } => serde_json::from_str(&source.text).map_err(malformed),
        Version { format } => Err(Error::new(format!(
            "{} has format {format}, and this ptxemu reads reports of format {FORMAT} only",
            path.display()
        ))),
    }
}

/// The nth launch of a kernel goes with its nth in the other report. Kernels that only one has go together in order.
fn pairs<'a>(old: &'a [Launch], new: &'a [Launch]) -> Vec<[Option<&'a Launch>; 2]> {
    let old_kernels: BTreeSet<_> = old.iter().map(|launch| &launch.kernel).collect();
    // The queue under `None` has the launches of the kernels that the old report lacks.
    let mut queues = BTreeMap::<Option<&String>, VecDeque<_>>::new();
    for launch in new {
        let name = old_kernels.get(&launch.kernel).copied();
        queues.entry(name).or_default().push_back(launch);
    }
    let mut partner = |launch: &'a Launch| {
        let name = queues.contains_key(&Some(&launch.kernel)).then_some(&launch.kernel);
        queues.get_mut(&name)?.pop_front()
    };
    let mut pairs: Vec<_> = old.iter().map(|launch| [Some(launch), partner(launch)]).collect();
    pairs.extend(queues.into_values().flatten().map(|launch| [None, Some(launch)]));
    pairs
}

fn compare(pair: [Option<&Launch>; 2]) -> Section {
    let mut names: Vec<_> = pair.iter().flatten().map(|launch| demangle(&launch.kernel)).collect();
    names.dedup();
    let body = match pair {
        [Some(old), Some(new)] => {
            let remarks = [(old, new), (new, old)].map(|(launch, other)| launch.remarks(other));
            figures(old, new) + &gone_and_new(&remarks[0], &remarks[1])
        }
        [old, _] => format!("  only in the {} report\n", if old.is_some() { "first" } else { "second" }),
    };
    Section { title: names.join(" -> "), body }
}

impl Launch {
    fn figures(&self) -> BTreeMap<&str, Value> {
        let value = |number: &serde_json::Number| {
            number.as_u64().map(Value::Count).or(number.as_f64().map(Value::Real)).unwrap_or(Value::Missing)
        };
        let counts = [
            ("warp_instructions", self.warp_instructions),
            ("thread_instructions", self.thread_instructions),
        ];
        let metrics = self.metrics.iter().map(|(name, number)| (name.as_str(), value(number)));
        metrics.chain(counts.map(|(name, count)| (name, Value::Count(count)))).collect()
    }

    /// Those of the analyzers that watched `other` too.
    fn remarks(&self, other: &Self) -> BTreeSet<String> {
        let both = self.analyses.iter().filter(|(name, _)| other.analyses.contains_key(*name));
        let text = |remark: &Remark| match remark.source_file.as_ref().zip(remark.source_line) {
            Some((path, line)) => {
                format!("{}:{line} {}", path.rsplit(['/', '\\']).next().unwrap_or(path), remark.text)
            }
            None => format!("PTX line {} {}", remark.ptx_line, remark.text),
        };
        both.flat_map(|(_, analysis)| &analysis.remarks).map(text).collect()
    }

    fn shape(&self) -> String {
        let only = self.blocks_run.map(|blocks| format!(" ({blocks} run)")).unwrap_or_default();
        format!("grid {:?}{only}, block {:?}", self.grid, self.block)
    }
}

/// A row for each figure that changed.
fn figures(old: &Launch, new: &Launch) -> String {
    let (before, after, mut text) = (old.figures(), new.figures(), String::new());
    if old.shape() != new.shape() {
        _ = writeln!(text, "  {} -> {}", old.shape(), new.shape());
    }
    let show =
        |value| if let Value::Real(real) = value { format!("{real:.4}") } else { Value::to_string(&value) };
    let both = || before.iter().filter_map(|(name, &old)| Some((*name, old, *after.get(name)?)));
    let rows: Vec<_> = both()
        .filter(|(_, old, new)| old != new)
        .map(|(name, old, new)| [name.to_owned(), show(old), show(new), change(old, new).unwrap_or_default()])
        .collect();
    let [name_width, old_width, new_width, change_width] = [0, 1, 2, 3]
        .map(|column| rows.iter().map(|row| row[column].len().min(MAX_COLUMN_WIDTH)).max().unwrap_or(0));
    for [name, old, new, change] in &rows {
        let row =
            format!("  {name:name_width$}  {old:>old_width$} -> {new:>new_width$}  {change:>change_width$}");
        _ = writeln!(text, "{}", row.trim_end());
    }
    for (figures, which) in [(&before, "first"), (&after, "second")] {
        let alone = figures.len() - both().count();
        if alone > 0 {
            _ = writeln!(text, "  only the {which} report has {}", counted(alone, "more metric"));
        }
    }
    text
}

fn change(old: Value, new: Value) -> Option<String> {
    let old = old.to_f64().filter(|&old| old != 0.0)?;
    Some(format!("{:+.1}%", 100.0 * (new.to_f64()? - old) / old))
}

fn gone_and_new(old: &BTreeSet<String>, new: &BTreeSet<String>) -> String {
    let gone = old.difference(new).map(|text| format!("  - {text}\n"));
    gone.chain(new.difference(old).map(|text| format!("  + {text}\n"))).collect()
}
