//! The part of a trace that doesn't depend on its format.

use std::{fmt, io};

use super::selection::admits;
use super::values::Held;
use super::{Class, Selection, Values};
use crate::{Dim3, LaunchInfo, Needs, Site, Subscription, TraceEvent, TraceGenerator};

/// A way to write a trace down. Each method returns its writer's error, and none is called after that.
#[allow(unused_variables, clippy::missing_errors_doc)]
pub trait Format: Send + 'static {
    /// What is left when the trace is complete: usually the writer.
    type Output;

    /// Starts the trace.
    fn begin(&mut self, selection: &Selection) -> io::Result<()>;

    /// Starts a launch. They are numbered from 0, with those that the selection leaves out.
    fn begin_launch(&mut self, number: u64, launch: &LaunchInfo) -> io::Result<()>;

    /// Starts a block.
    fn begin_block(&mut self, block_id: Dim3) -> io::Result<()> {
        Ok(())
    }

    /// Writes an event. `values` is empty unless the selection asks for them.
    fn event(&mut self, event: &TraceEvent<'_>, values: &[Values]) -> io::Result<()>;

    /// Ends a block.
    fn end_block(&mut self, block_id: Dim3) -> io::Result<()> {
        Ok(())
    }

    /// Ends a launch.
    fn end_launch(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Completes the trace.
    fn finish(self) -> io::Result<Self::Output>;
}

/// Streams the selected events to a [`Format`], block after block.
///
/// After an I/O error it writes nothing more, and [`finish`](Self::finish) returns that error.
pub struct Recorder<F> {
    format: F,
    written: io::Result<()>,
    selection: Selection,
    launches: u64,
    /// The launch that is running, if it is selected.
    launch: Option<LaunchInfo>,
    /// By PC, if values are wanted.
    registers: Vec<Vec<Values>>,
    /// At most one for each lane that is running.
    held: Vec<Held>,
}

impl<F: Format> Recorder<F> {
    /// Starts a trace of that selection, in that format.
    pub fn with(mut format: F, selection: Selection) -> Self {
        let written = format.begin(&selection);
        Self {
            format,
            written,
            selection,
            launches: 0,
            launch: None,
            registers: Vec::new(),
            held: Vec::new(),
        }
    }

    /// Completes the trace.
    ///
    /// # Errors
    /// The first error that the writer returned, now or earlier.
    pub fn finish(self) -> io::Result<F::Output> {
        self.written.and_then(|()| self.format.finish())
    }

    fn attempt(&mut self, write: impl FnOnce(&mut F) -> io::Result<()>) {
        if self.written.is_ok() {
            self.written = write(&mut self.format);
        }
    }

    fn has_block(&self, block_id: Dim3) -> bool {
        let has = |launch: &LaunchInfo| {
            admits(&self.selection.blocks, |numbers| numbers.0.contains(&launch.grid_dim.index(block_id)))
        };
        self.launch.as_ref().is_some_and(has)
    }

    fn has_warp(&self, event: &TraceEvent<'_>) -> bool {
        self.has_block(event.block_id)
            && admits(&self.selection.warps, |numbers| numbers.0.contains(&event.warp.into()))
    }
}

impl<F: Format> TraceGenerator for Recorder<F> {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        let (number, kernel) = (self.launches, &launch.code.kernel().name);
        self.launches += 1;
        self.launch = admits(&self.selection.kernels, |name| name == kernel).then(|| launch.clone());
        self.registers.clear();
        if self.launch.is_some() {
            if self.selection.values {
                self.registers.extend(launch.code.sites().map(|site| Values::of(&site)));
            }
            self.attempt(|format| format.begin_launch(number, launch));
        }
    }

    fn needs(&self) -> Needs {
        if self.registers.is_empty() { Needs::default() } else { Needs::REGISTER_VALUES }
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        let before = self.written.is_ok()
            && self.launch.is_some()
            && admits(&self.selection.classes, |&class| class == Class::of(site.instruction));
        let writes = |registers: &Vec<Values>| registers.iter().any(|each| each.written);
        Subscription { before, after: before && self.registers.get(site.pc).is_some_and(writes) }
    }

    fn begin_block(&mut self, block_id: Dim3) {
        if self.has_block(block_id) {
            self.attempt(|format| format.begin_block(block_id));
        }
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        if !self.has_warp(event) {
            return;
        }
        match self.registers.get(event.pc).map(|registers| Held::new(event, registers.clone())) {
            None => self.attempt(|format| format.event(event, &[])),
            Some(held) if held.is_complete() => self.attempt(|format| format.event(event, &held.values)),
            Some(held) => self.held.push(held),
        }
    }

    fn post_event(&mut self, event: &TraceEvent<'_>) {
        let mut waiting = std::mem::take(&mut self.held);
        waiting.iter_mut().for_each(|held| held.complete_from(event));
        for held in waiting.extract_if(.., |held| held.is_complete()) {
            self.attempt(|format| format.event(&held.event(event.code), &held.values));
        }
        self.held = waiting;
    }

    fn end_block(&mut self, block_id: Dim3) {
        if self.has_block(block_id) {
            self.attempt(|format| format.end_block(block_id));
        }
    }

    fn end_launch(&mut self) {
        let Some(launch) = self.launch.take() else { return };
        // These faulted or were stopped, so they have no results.
        for mut held in std::mem::take(&mut self.held) {
            held.values.retain(|each| !each.written);
            self.attempt(|format| format.event(&held.event(&launch.code), &held.values));
        }
        self.attempt(F::end_launch);
    }

    /// Only a launch that is left out may use more than one thread.
    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        struct Idle;
        impl TraceGenerator for Idle {}
        self.launch.is_none().then(|| Box::new(Idle) as _)
    }
}

impl<F> fmt::Debug for Recorder<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Recorder");
        fields.field("selection", &self.selection).field("written", &self.written).finish_non_exhaustive()
    }
}
