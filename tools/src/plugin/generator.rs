//! Passes a launch's calls on to a plugin.
//!
//! Each call is safe for the same reasons: whoever loaded the library vouched for it, the state is its own and
//! used by one thread, and the other pointers are borrowed for the call or owned by `self.launch`.

use std::any::Any;
use std::ptr;
use std::sync::Arc;

use super::LoadedPlugin;
use super::describe::{Code, Launch};
use crate::trace::activity::Record;
use crate::trace::plugin::abi::{self, State, Text};
use crate::trace::plugin::describer::Describer;
use crate::trace::{Dim3, LaunchInfo, Needs, Site, Subscription, TraceEvent, TraceGenerator, forked};

/// How many kernels stay described between launches.
const KEPT_CODES: usize = 16;

type Callback<T> = Option<unsafe extern "C" fn(State, *const T) -> Text>;

impl LoadedPlugin {
    #[inline]
    fn send<T>(&self, name: &str, function: Callback<T>, argument: &T) {
        // SAFETY: see the module.
        self.call(name, function, |function| unsafe { function(self.state, argument) });
    }

    #[inline]
    fn send_event(&self, name: &str, function: Callback<abi::Event>, event: &TraceEvent<'_>) {
        if let Some(launch) = &self.launch {
            launch.code.visit(event, |event| self.send(name, function, event));
        }
    }
}

impl TraceGenerator for LoadedPlugin {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        let known = self.codes.iter().position(|code| Arc::ptr_eq(&code.original, &launch.code));
        let code = known.map_or_else(|| Arc::new(Code::new(&launch.code)), |index| self.codes.remove(index));
        self.codes.insert(0, Arc::clone(&code));
        self.codes.truncate(KEPT_CODES);

        let (launch, mut needs) = (Arc::new(Launch::new(launch, code)), 0);
        self.launch = Some(Arc::clone(&launch));
        // SAFETY: see the module.
        self.call("begin_launch", self.shared.table.begin_launch, |begin| unsafe {
            begin(self.state, &launch.described, &mut needs)
        });
        self.needs = needs;
    }

    fn needs(&self) -> Needs {
        if self.needs & abi::REGISTER_VALUES == 0 { Needs::default() } else { Needs::REGISTER_VALUES }
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        let (table, site) =
            (&self.shared.table, self.launch.as_ref().and_then(|it| it.code.sites.get(site.pc)));
        let Some(site) = site.filter(|_| self.check().is_ok()) else { return Subscription::NONE };
        let mut events = table.event.map_or(0, |_| abi::BEFORE) | table.post_event.map_or(0, |_| abi::AFTER);
        // SAFETY: see the module.
        self.call("subscribe", table.subscribe, |subscribe| unsafe {
            subscribe(self.state, site, &mut events)
        });
        Subscription { before: events & abi::BEFORE != 0, after: events & abi::AFTER != 0 }
    }

    fn begin_block(&mut self, block_id: Dim3) {
        self.send("begin_block", self.shared.table.begin_block, &block_id.into());
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        self.send_event("event", self.shared.table.event, event);
    }

    fn post_event(&mut self, event: &TraceEvent<'_>) {
        self.send_event("post_event", self.shared.table.post_event, event);
    }

    fn end_block(&mut self, block_id: Dim3) {
        self.send("end_block", self.shared.table.end_block, &block_id.into());
    }

    fn end_launch(&mut self) {
        // Taken first, since there is nothing left for a failure to interrupt.
        let _launch = self.launch.take();
        // SAFETY: see the module.
        self.call("end_launch", self.shared.table.end_launch, |end| unsafe { end(self.state) });
    }

    fn record(&mut self, record: &Record) {
        if self.shared.table.record.is_some() {
            self.send("record", self.shared.table.record, &Describer::default().record(record));
        }
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        let (table, mut state) = (&self.shared.table, ptr::null_mut());
        // SAFETY: see the module.
        self.call("fork", table.merge.and(table.fork), |fork| unsafe { fork(self.state, &mut state) });
        let (shared, launch) = (Arc::clone(&self.shared), self.launch.clone());
        let fork = || Self { shared, state, created: true, launch, codes: Vec::new(), needs: self.needs };
        (!state.is_null()).then(|| Box::new(fork()) as _)
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        let fork = forked::<Self>(fork);
        // SAFETY: see the module.
        self.call("merge", self.shared.table.merge, |merge| unsafe { merge(self.state, fork.state) });
    }
}
