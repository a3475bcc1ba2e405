//! The analyzers, checkers and generators that watch one call's launches, and what they saw.

use std::sync::Arc;
use std::time::Duration;

use ptxemu::cli::front;
use ptxemu::trace::analyzers::Analyzer;
use ptxemu::trace::checkers::Checker;
use ptxemu::trace::{TraceGenerator, sinks};
use ptxemu::{Launched, Policy, Report, Run};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::generator::{Generator, Hooks};
use crate::input_error;
use crate::supervise::Halt;

const IN_USE: &str = "this WarpPaths is watching a launch already";

/// A generator that draws the lanes with which each warp runs each basic block.
#[pyclass(module = "ptxemu")]
#[derive(Default)]
pub(crate) struct WarpPaths(sinks::WarpPaths);

#[pymethods]
impl WarpPaths {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn __str__(this: &Bound<'_, Self>) -> PyResult<String> {
        Ok(this.try_borrow().map_err(|_| input_error(IN_USE))?.0.to_string())
    }
}

/// What `ptxemu._options.settings` gives, which has checked the ranges.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Settings<'py> {
    threads: usize,
    timeout: Option<f64>,
    reconverge: String,
    schedule: Option<u64>,
    poison: bool,
    analyze: Vec<String>,
    check: Vec<String>,
    hooks: Vec<Hooks>,
    paths: Vec<Bound<'py, WarpPaths>>,
}

impl Settings<'_> {
    fn options(&self, halt: &Halt) -> PyResult<ptxemu::Options> {
        let mut options = ptxemu::Options::default();
        options.threads = self.threads;
        options.timeout = self.timeout.map(Duration::from_secs_f64);
        options.policy = policy(&self.reconverge).map_err(input_error)?;
        options.schedule = self.schedule;
        options.poison = self.poison;
        options.progress = Arc::clone(&halt.progress);
        Ok(options)
    }
}

pub(crate) struct Observers {
    pub(crate) options: ptxemu::Options,
    halt: Arc<Halt>,
    analyzers: Vec<Box<dyn Analyzer>>,
    checkers: Vec<Box<dyn Checker>>,
    generators: Vec<Generator>,
    /// Taken out of their Python objects for the time being.
    paths: Vec<sinks::WarpPaths>,
    launches: Vec<Value>,
    findings: Vec<Value>,
}

/// Calls `launch` off the GIL, and gives its result with a JSON text for `ptxemu._report.read`.
pub(crate) fn observe<T: Send>(
    py: Python<'_>,
    settings: Settings<'_>,
    launch: impl FnOnce(&mut Observers) -> ptxemu::Result<T> + Send,
) -> PyResult<(Option<T>, String)> {
    let halt = Arc::<Halt>::default();
    let options = settings.options(&halt)?;
    let mut lent = settings
        .paths
        .iter()
        .map(|each| each.try_borrow_mut().map_err(|_| input_error(IN_USE)))
        .collect::<PyResult<Vec<_>>>()?;
    let mut observers = Observers {
        options,
        halt: Arc::clone(&halt),
        analyzers: front::analyzers(&settings.analyze).map_err(input_error)?,
        checkers: front::checkers(&settings.check).map_err(input_error)?,
        generators: settings
            .hooks
            .into_iter()
            .map(|hooks| Generator::new(hooks, Arc::clone(&halt)))
            .collect(),
        paths: lent.iter_mut().map(|each| std::mem::take(&mut each.0)).collect(),
        launches: Vec::new(),
        findings: Vec::new(),
    };
    let result = crate::supervise::supervise(py, &halt, || launch(&mut observers));
    lent.iter_mut().zip(observers.paths).for_each(|(each, paths)| each.0 = paths);

    if let Some(cause) = halt.cause() {
        if let Ok(Err(fault)) = result {
            _ = cause.value(py).call_method1("add_note", (fault.to_string().trim_start_matches("error: "),));
        }
        return Err(cause.clone_ref(py));
    }
    let (value, fault) = match result? {
        Ok(value) => (Some(value), None),
        Err(error) if error.fault().is_some() => (None, Some(described(&error, |it| it.add_error(&error)))),
        Err(error) => return Err(input_error(error)),
    };
    let seen = json!({ "launches": observers.launches, "findings": observers.findings, "fault": fault });
    Ok((value, seen.to_string()))
}

impl Observers {
    /// Makes the run's launches until one fails or an exception is raised.
    pub(crate) fn watch(&mut self, run: &mut Run) -> ptxemu::Result<()> {
        let mut result = Ok(());
        while self.halt.cause().is_none()
            && let Some(launched) = run.next_launch(&mut self.generators())
        {
            result = self.record(launched);
        }
        // What a note misses in a run that was cut short may have been still to come.
        let found = self.checkers.iter().flat_map(|checker| checker.findings());
        let shown = found.filter(|finding| result.is_ok() || !finding.is_note);
        self.findings = shown.map(|each| described(run.explain(&each), |it| it.add_finding(&each))).collect();
        result
    }

    fn generators(&mut self) -> Vec<&mut dyn TraceGenerator> {
        let analyzers = self.analyzers.iter_mut().map(|each| &mut **each as &mut dyn TraceGenerator);
        let mut all: Vec<_> = analyzers.collect();
        all.extend(self.checkers.iter_mut().map(|each| &mut **each as &mut dyn TraceGenerator));
        all.extend(self.generators.iter_mut().map(|each| each as &mut dyn TraceGenerator));
        all.extend(self.paths.iter_mut().map(|each| each as &mut dyn TraceGenerator));
        all
    }

    /// Notes a launch, and gives its result.
    fn record(&mut self, launched: Launched) -> ptxemu::Result<()> {
        if launched.began() {
            let analyses: Vec<_> = self.analyzers.iter().map(|analyzer| analyzer.analysis()).collect();
            let mut launch =
                described(front::summary(&launched, &analyses), |it| it.add_launch(&launched, &analyses));
            launch["printed"] = String::from_utf8_lossy(&launched.printed).into();
            self.launches.push(launch);
        }
        launched.result
    }
}

/// One thing, as a person reads it and as the JSON report has it.
fn described(text: impl ToString, add: impl FnOnce(&mut Report)) -> Value {
    let mut report = Report::default();
    add(&mut report);
    json!({ "text": text.to_string().trim_start_matches("error: "), "report": report })
}

fn policy(name: &str) -> ptxemu::Result<Policy> {
    let policies = [("frontier", Policy::Frontier), ("ipdom", Policy::Ipdom), ("barrier", Policy::Barrier)];
    let found = policies.iter().find(|(known, _)| *known == name).map(|&(_, policy)| policy);
    found.ok_or_else(|| front::unknown("policy", name, policies.map(|(known, _)| known)))
}
