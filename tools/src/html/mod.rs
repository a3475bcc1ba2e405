//! The report as one web page. Rust gathers the data; the scripts in `page/` draw it.

mod code;
mod requests;
mod sketch;
mod timeline;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use crate::trace::TraceGenerator;
use crate::trace::analyzers::{Analysis, Value};
use crate::{AtomicFile, Error, LaunchFile, Launched, Ptx, Report, Result, Timeline, demangle, report};

/// More launches than this would make a page that is slow to open.
pub(crate) const MAX_LAUNCHES: usize = 50;

/// The page may fetch nothing, whatever text it holds.
const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n",
    "<meta http-equiv=\"Content-Security-Policy\" ",
    "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n",
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
    "<title>ptxemu report</title>\n<style>\n",
    include_str!("page/style.css"),
    "</style>\n<body>\n<noscript>This report is drawn by a script, which the browser has turned off.</noscript>\n",
    "<script id=\"data\" type=\"application/json\">",
);
const TAIL: &str = concat!(
    "</script>\n<script>\n\"use strict\";\n",
    include_str!("page/base.js"),
    include_str!("page/findings.js"),
    include_str!("page/ranges.js"),
    include_str!("page/code.js"),
    include_str!("page/graph.js"),
    include_str!("page/pictures.js"),
    include_str!("page/main.js"),
    "</script>\n</body>\n</html>\n",
);

/// A self-contained page about a run, which `docs/html-report.md` describes. Its [`generator`](Self::generator)
/// must watch each launch that is added.
#[derive(Debug, Default)]
pub struct HtmlReport {
    sketch: sketch::Sketch,
    /// The launches that are shown, as the report has them, and for each of them its drawings.
    shown: Vec<Box<RawValue>>,
    drawings: Vec<serde_json::Value>,
    pub(crate) left_out: u64,
    ranges: Vec<serde_json::Value>,
    /// The figures that are shares of 1, which JSON alone doesn't tell from counts.
    ratios: BTreeSet<String>,
}

/// What the page shows of one launch.
#[derive(Serialize, Deserialize)]
pub(crate) struct Panel {
    launch: Box<RawValue>,
    drawings: serde_json::Value,
    ratios: BTreeSet<String>,
}

#[derive(Serialize)]
struct Data<'a, F> {
    launches: &'a [Box<RawValue>],
    drawings: &'a [serde_json::Value],
    left_out: u64,
    ranges: &'a [serde_json::Value],
    ratios: &'a BTreeSet<String>,
    findings: F,
    notes: F,
}

impl HtmlReport {
    /// What gathers the counts and the pictures, in bounded memory.
    pub fn generator(&mut self) -> &mut dyn TraceGenerator {
        &mut self.sketch
    }

    /// Adds the launch of that file which the generator has just watched, with what the analyzers found in it.
    pub fn add_launch(&mut self, file: &LaunchFile, launched: &Launched, analyses: &[Analysis]) {
        if self.drawings.len() >= MAX_LAUNCHES && launched.result.is_ok() {
            self.left_out += 1;
            return;
        }
        self.add(self.draw(file.modules(), launched, analyses));
    }

    /// Takes the totals of its ranges from the records that a timeline has gathered.
    pub fn set_activity(&mut self, timeline: &Timeline) {
        self.ranges = timeline.range_table();
    }

    pub(crate) fn add(&mut self, Panel { launch, drawings, ratios }: Panel) {
        self.shown.push(launch);
        self.drawings.push(drawings);
        self.ratios.extend(ratios);
    }

    /// The launch that the generator has just watched, which is of one of `modules`.
    pub(crate) fn draw(&self, modules: &[Ptx], launched: &Launched, analyses: &[Analysis]) -> Panel {
        let path = modules.iter().find(|ptx| ptx.holds(&launched.code)).map_or(Path::new(""), Ptx::path);
        let (headlines, sketch) = (analyses.iter().map(|it| (it.name, &it.headline)), &self.sketch);
        let drawings = json!({
            "name": demangle(&launched.code.kernel().name),
            "module": path.file_name().map(|name| name.to_string_lossy()),
            "finished": launched.result.is_ok(),
            "headlines": headlines.collect::<std::collections::BTreeMap<_, _>>(),
            "code": code::describe(&launched.code, &sketch.counts, path),
            "timeline": sketch.timelines.worst(),
            "requests": sketch.launch.as_ref().map(|launch| sketch.requests.pictures(launch))});
        Panel {
            // With no time or process id in it, the same run gives the same page.
            launch: report::launch_json(
                &Launched { time: Duration::ZERO, caller: Default::default(), ..launched.clone() },
                analyses,
            ),
            drawings,
            ratios: analyses.iter().flat_map(ratios).map(str::to_owned).collect(),
        }
    }

    /// Writes the page, with that report's findings first.
    ///
    /// # Errors
    /// If the file can't be written. Whatever was there before stays.
    pub fn save(&self, report: &Report, path: impl AsRef<Path>) -> Result<()> {
        self.save_with(report.findings_and_notes(), path.as_ref())
    }

    pub(crate) fn save_with(&self, [findings, notes]: [&[impl Serialize]; 2], path: &Path) -> Result<()> {
        let Self { shown, drawings, left_out, ranges, ratios, .. } = self;
        let data = Data { launches: shown, drawings, left_out: *left_out, ranges, ratios, findings, notes };
        let json = serde_json::to_string(&data).map_err(|error| Error::new(error.to_string()))?;
        // Without a `<`, no text can end the element that holds it.
        let json = json.replace('<', "\\u003c");
        AtomicFile::create(path)?.finish_with(&[HEAD, &json, TAIL].map(str::as_bytes))
    }
}

fn ratios(analysis: &Analysis) -> impl Iterator<Item = &'static str> {
    let tables = [&analysis.instructions, &analysis.lines].into_iter();
    let rows = tables.flat_map(|table| table.rows.iter().map(|row| (&table.columns, &row.values)));
    let entries =
        analysis.listings.iter().flat_map(|it| it.entries.iter().map(|entry| (&it.columns, &entry.values)));
    let cells =
        rows.chain(entries).flat_map(|(names, values)| names.iter().copied().zip(values.iter().copied()));
    let figures = cells.chain(analysis.metrics.iter().copied());
    figures.filter(|(_, value)| matches!(value, Value::Ratio(_))).map(|(name, _)| name)
}
