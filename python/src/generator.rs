//! A subclass of `ptxemu.TraceGenerator`, as a Rust generator.

use std::sync::Arc;

use ptxemu::trace::{self, Dim3, Site, Subscription, TraceEvent, TraceGenerator, WantedOperands};
use pyo3::prelude::*;

use crate::events::{Event, Instruction, LaunchInfo, triple};
use crate::supervise::{Halt, forget_interruption};

type Hook = Option<Py<PyAny>>;

/// The methods that the subclass overrides. The others cost nothing.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Hooks {
    begin_launch: Hook,
    subscribe: Hook,
    operands: Hook,
    begin_block: Hook,
    event: Hook,
    post_event: Hook,
    end_block: Hook,
    end_launch: Hook,
}

pub(crate) struct Generator {
    hooks: Hooks,
    halt: Arc<Halt>,
    /// Whether it has been told of a launch, and so is owed its end.
    has_begun: bool,
    /// By PC, those that it subscribed to.
    wanted: Vec<Option<(Py<Instruction>, WantedOperands)>>,
}

impl Generator {
    pub(crate) fn new(hooks: Hooks, halt: Arc<Halt>) -> Self {
        Self { hooks, halt, has_begun: false, wanted: Vec::new() }
    }

    /// Runs Python, unless the launch is being stopped.
    fn attempt<T>(&self, run: impl FnOnce(Python<'_>) -> PyResult<T>) -> Option<T> {
        let stopped = self.halt.cause().is_some();
        if stopped { None } else { Python::attach(run).map_err(|error| self.halt.raise(error)).ok() }
    }

    fn call<A: for<'py> IntoPyObject<'py>>(&self, hook: &Hook, argument: impl FnOnce(Python<'_>) -> A) {
        if let Some(hook) = hook {
            self.attempt(|py| hook.call1(py, (argument(py),)).map(drop));
        }
    }

    fn send(&self, hook: &Hook, event: &TraceEvent<'_>) {
        if let Some((instruction, operands)) = self.wanted(event.pc) {
            self.call(hook, |py| Event::new(event, instruction.clone_ref(py), *operands));
        }
    }

    fn wanted(&self, pc: usize) -> Option<&(Py<Instruction>, WantedOperands)> {
        self.wanted.get(pc)?.as_ref()
    }
}

impl Hooks {
    /// The operands that it wants of an instruction, if it wants its events.
    fn ask(&self, py: Python<'_>, instruction: &Py<Instruction>) -> PyResult<Option<WantedOperands>> {
        if let Some(subscribe) = &self.subscribe
            && !subscribe.call1(py, (instruction,))?.is_truthy(py)?
        {
            return Ok(None);
        }
        let Some(operands) = &self.operands else { return Ok(Some(WantedOperands::NONE)) };
        let indices = operands.bind(py).call1((instruction,))?.try_iter()?.map(|index| index?.extract());
        let mut wanted = WantedOperands::sources(indices.collect::<PyResult<Vec<usize>>>()?);
        wanted.results = if self.post_event.is_some() { wanted.sources } else { 0 };
        Ok(Some(wanted))
    }
}

impl TraceGenerator for Generator {
    fn begin_launch(&mut self, launch: &trace::LaunchInfo) {
        self.has_begun = self.halt.cause().is_none();
        let wanted = self.attempt(|py| {
            let launch = Py::new(py, LaunchInfo::new(py, launch)?)?;
            if let Some(hook) = &self.hooks.begin_launch {
                hook.call1(py, (&launch,))?;
            }
            let ask =
                |each: &Py<Instruction>| Ok(self.hooks.ask(py, each)?.map(|it| (each.clone_ref(py), it)));
            launch.get().instructions.iter().map(ask).collect()
        });
        self.wanted = wanted.unwrap_or_default();
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        let (Hooks { event, post_event, .. }, wanted) = (&self.hooks, self.wanted(site.pc).is_some());
        Subscription { before: wanted && event.is_some(), after: wanted && post_event.is_some() }
    }

    fn operands(&self, site: &Site<'_>) -> WantedOperands {
        self.wanted(site.pc).map_or(WantedOperands::NONE, |&(_, operands)| operands)
    }

    fn begin_block(&mut self, block_id: Dim3) {
        self.call(&self.hooks.begin_block, |_| triple(block_id));
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        self.send(&self.hooks.event, event);
    }

    fn post_event(&mut self, event: &TraceEvent<'_>) {
        self.send(&self.hooks.post_event, event);
    }

    fn end_block(&mut self, block_id: Dim3) {
        self.call(&self.hooks.end_block, |_| triple(block_id));
    }

    fn end_launch(&mut self) {
        let Some(hook) = self.hooks.end_launch.as_ref().filter(|_| self.has_begun) else { return };
        let ended = Python::attach(|py| forget_interruption(py).and_then(|()| hook.call0(py).map(drop)));
        ended.unwrap_or_else(|error| self.halt.raise(error));
    }
}
