//! Bounds on the analyzers' metrics, and how launches are held to them.

use super::node::{Entry, Node};
use crate::names::unknown;
use crate::source::Place;
use crate::trace::analyzers::{self, Analysis, Analyzer, Settings, Value};
use crate::{Error, ErrorKind, Result};

/// Those shown with a broken bound.
const MAX_REMARKS: usize = 3;

/// A metric, and the analyzer that gives it.
#[derive(Clone, Copy, Debug)]
struct Metric {
    analyzer: &'static str,
    name: &'static str,
    is_share: bool,
}

#[derive(Debug)]
pub(crate) struct Bound {
    metric: Metric,
    /// What it is divided by.
    per: Option<Metric>,
    min: Option<f64>,
    max: Option<f64>,
    place: Place,
}

/// Those of `watch` are left out, since a launch file has no watchpoints.
fn metrics() -> Vec<Metric> {
    let analyzers = analyzers::names().filter(|&name| name != "watch");
    let empty = analyzers.filter_map(|name| Some(analyzers::create(name, &Settings::default())?.analysis()));
    let metrics = |Analysis { name: analyzer, metrics, .. }| {
        let is_share = |value| matches!(value, Value::Ratio(_));
        metrics.into_iter().map(move |(name, value)| Metric { analyzer, name, is_share: is_share(value) })
    };
    empty.flat_map(metrics).collect()
}

/// A launch's `bounds` table.
pub(super) fn read(table: Node<'_>) -> Result<Vec<Bound>> {
    let known = metrics();
    let find = |name: &str, place: &Place| {
        let error = || unknown("metric", name, known.iter().map(|metric| metric.name)).at(place);
        known.iter().copied().find(|metric| metric.name == name).ok_or_else(error)
    };
    let bound = |Entry { name, key, value }| {
        let metric = find(name, &key)?;
        value.allow_keys(&["min", "max", "per"])?;
        let per = value.optional("per", |node| find(node.string()?, &node.place()))?;
        let limit = |node: Node<'_>| match node.number()?.to_f64() {
            limit if limit > 1.0 && metric.is_share && per.is_none() => {
                Err(node.error(format!("`{name}` is a share, from 0 to 1")))
            }
            limit if limit >= 0.0 => Ok(limit),
            _ => Err(node.error("a bound must be 0 or more")),
        };
        match (value.optional("min", limit)?, value.optional("max", limit)?) {
            (None, None) => Err(value.error("this needs `min` or `max`")),
            (Some(min), Some(max)) if min > max => Err(value.error("`min` is above `max`")),
            (min, max) => Ok(Bound { metric, per, min, max, place: value.place() }),
        }
    };
    table.entries()?.map(bound).collect()
}

impl Bound {
    /// How the launch that these analyses are of breaks it, if it does.
    fn breach(&self, analyses: &[Analysis]) -> Option<Error> {
        let analysis = |metric: Metric| analyses.iter().find(|analysis| analysis.name == metric.analyzer);
        let value = |metric: Metric| analysis(metric)?.metric(metric.name)?.to_f64();
        let (mut got, mut what) = (value(self.metric)?, format!("`{}`", self.metric.name));
        if let Some(per) = self.per {
            // Nothing for nothing counts as 0, so that a `min` notices work that has vanished.
            got = if got == 0.0 { 0.0 } else { got / value(per)? };
            what += &format!(" per `{}`", per.name);
        }
        let low = self.min.filter(|&min| got < min).map(|min| format!("below its minimum of {min}"));
        let side =
            low.or(self.max.filter(|&max| got > max).map(|max| format!("above its maximum of {max}")))?;
        let error = self.place.error(format!("{what} is {got}, {side}")).of_kind(ErrorKind::Expectation);
        let worst = analysis(self.metric)?.remarks.iter().take(MAX_REMARKS);
        Some(worst.fold(error, |error, remark| error.note(remark.to_string())))
    }
}

/// Holds a run's launches to their bounds.
#[derive(Default)]
pub(crate) struct Referee {
    pub(crate) settings: Settings,
    /// The first breach of each bound, by its step and its place among that step's.
    breaches: std::collections::BTreeMap<(usize, usize), Error>,
}

impl Referee {
    /// Those that must watch a launch with these bounds.
    pub(crate) fn analyzers(&self, bounds: &[Bound]) -> Vec<Box<dyn Analyzer>> {
        let metrics = || bounds.iter().flat_map(|bound| bound.per.into_iter().chain([bound.metric]));
        let needed = analyzers::names().filter(|&name| metrics().any(|metric| metric.analyzer == name));
        needed.filter_map(|name| analyzers::create(name, &self.settings)).collect()
    }

    pub(crate) fn judge(&mut self, step: usize, bounds: &[Bound], analyzers: &[Box<dyn Analyzer>]) {
        let analyses: Vec<_> = analyzers.iter().map(|analyzer| analyzer.analysis()).collect();
        for (nth, bound) in bounds.iter().enumerate() {
            if let Some(error) = bound.breach(&analyses) {
                self.breaches.entry((step, nth)).or_insert(error);
            }
        }
    }

    pub(crate) fn breaches(&self) -> impl Iterator<Item = Error> {
        self.breaches.values().cloned()
    }
}
