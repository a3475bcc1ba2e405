//! A Rust generator behind the C interface.
//!
//! The host's side of the header is the safety contract of every function here: a state came from `create` or
//! `fork`, one thread uses it at a time, and the other pointers are valid during the call.

use std::any::Any;
use std::sync::Arc;

use super::Plugin;
use super::abi::{self, Record, State, Table, Text};
use super::guard::{guard, hand_over, watch_panics};
use super::mirror::{Code, Mirror, text};
use crate::{TraceGenerator, WantedOperands};

/// How many kernels stay parsed between launches.
const KEPT_CODES: usize = 16;

struct Instance {
    /// `None` once it has been merged.
    generator: Option<Box<dyn TraceGenerator>>,
    launch: Option<Arc<Mirror>>,
    codes: Vec<Arc<Code>>,
}

impl Table {
    /// The functions that run a `P`.
    #[doc(hidden)]
    pub const fn of<P: Plugin>() -> Self {
        Self {
            abi: abi::VERSION,
            create: Some(create::<P>),
            begin_launch: Some(begin_launch),
            subscribe: Some(subscribe),
            begin_block: Some(block::<false>),
            event: Some(event::<false>),
            post_event: Some(event::<true>),
            end_block: Some(block::<true>),
            end_launch: Some(end_launch),
            fork: Some(fork),
            merge: Some(merge),
            finish: Some(finish::<P>),
            destroy: Some(destroy),
            record: Some(record),
        }
    }
}

fn new_state(generator: Box<dyn TraceGenerator>, launch: Option<Arc<Mirror>>) -> State {
    Box::into_raw(Box::new(Instance { generator: Some(generator), launch, codes: Vec::new() })).cast()
}

/// Runs `work` under guard, during a launch.
#[inline]
unsafe fn with(state: State, work: impl FnOnce(&mut dyn TraceGenerator, &Arc<Mirror>)) -> Text {
    // SAFETY: see the module.
    let Instance { generator, launch, .. } = unsafe { &mut *state.cast() };
    guard(|| {
        let (generator, launch) =
            generator.as_deref_mut().zip(launch.as_ref()).ok_or("no launch has begun")?;
        work(generator, launch);
        Ok(())
    })
}

unsafe extern "C" fn create<P: Plugin>(arguments: Text, state: *mut State) -> Text {
    watch_panics();
    // SAFETY: see the module.
    let (arguments, state) = unsafe { (text(arguments), &mut *state) };
    guard(|| P::new(&arguments).map(|plugin| *state = new_state(Box::new(plugin), None)))
}

unsafe extern "C" fn begin_launch(state: State, launch: *const abi::Launch, needs: *mut u32) -> Text {
    // SAFETY: see the module.
    let (instance, launch, needs) = unsafe { (&mut *state.cast::<Instance>(), &*launch, &mut *needs) };
    guard(|| {
        let code = match instance.codes.iter().position(|code| code.id == launch.code_id) {
            Some(index) => instance.codes.remove(index),
            // SAFETY: see the module.
            None => Arc::new(unsafe { Code::new(launch) }?),
        };
        instance.codes.insert(0, Arc::clone(&code));
        instance.codes.truncate(KEPT_CODES);
        // SAFETY: see the module.
        let mirror = instance.launch.insert(Arc::new(unsafe { Mirror::new(launch, code) }));
        if let Some(generator) = &mut instance.generator {
            generator.begin_launch(&mirror.info);
            if mirror.info.code.sites().any(|site| generator.operands(&site) != WantedOperands::NONE) {
                return Err("a plugin can't ask for `operands`; ask for register values instead".to_owned());
            }
            *needs = if generator.needs().register_values { abi::REGISTER_VALUES } else { 0 };
        }
        Ok(())
    })
}

unsafe extern "C" fn subscribe(state: State, site: *const abi::Site, events: *mut u32) -> Text {
    // SAFETY: see the module.
    unsafe {
        with(state, |generator, launch| {
            let site = launch.info.code.site((*site).pc as usize);
            let wanted = site.map(|site| generator.subscribe(&site)).unwrap_or_default();
            *events = u32::from(wanted.before) * abi::BEFORE + u32::from(wanted.after) * abi::AFTER;
        })
    }
}

unsafe extern "C" fn block<const END: bool>(state: State, block: *const [u32; 3]) -> Text {
    // SAFETY: see the module.
    unsafe {
        let id = (*block).into();
        with(state, |generator, _| if END { generator.end_block(id) } else { generator.begin_block(id) })
    }
}

unsafe extern "C" fn event<const AFTER: bool>(state: State, event: *const abi::Event) -> Text {
    // SAFETY: see the module.
    unsafe {
        with(state, |generator, launch| {
            launch.visit(
                &*event,
                |event| if AFTER { generator.post_event(event) } else { generator.event(event) },
            );
        })
    }
}

unsafe extern "C" fn end_launch(state: State) -> Text {
    // SAFETY: see the module.
    unsafe { with(state, |generator, _| generator.end_launch()) }
}

unsafe extern "C" fn record(state: State, record: *const Record) -> Text {
    // SAFETY: see the module.
    let (instance, record) = unsafe { (&mut *state.cast::<Instance>(), (*record).decode()) };
    guard(|| {
        instance.generator.iter_mut().zip(&record).for_each(|(generator, record)| generator.record(record));
        Ok(())
    })
}

unsafe extern "C" fn fork(state: State, fork: *mut State) -> Text {
    // SAFETY: see the module.
    unsafe {
        with(state, |generator, launch| {
            if let Some(generator) = generator.fork() {
                *fork = new_state(generator, Some(Arc::clone(launch)));
            }
        })
    }
}

unsafe extern "C" fn merge(state: State, fork: State) -> Text {
    // SAFETY: see the module. A fork is never its own parent.
    unsafe {
        let fork = (*fork.cast::<Instance>()).generator.take();
        with(state, |generator, _| fork.into_iter().for_each(|fork| generator.merge(fork)))
    }
}

unsafe extern "C" fn finish<P: Plugin>(state: State, text: *mut Text) -> Text {
    // SAFETY: see the module.
    let (instance, text) = unsafe { (&mut *state.cast::<Instance>(), &mut *text) };
    guard(|| {
        let plugin =
            instance.generator.as_deref_mut().and_then(|it| (it as &mut dyn Any).downcast_mut::<P>());
        plugin.ok_or("a fork can't be finished")?.finish().map(|done| *text = hand_over(&done))
    })
}

unsafe extern "C" fn destroy(state: State) {
    // SAFETY: see the module. This is the state's last use.
    let instance = unsafe { Box::from_raw(state.cast::<Instance>()) };
    guard(|| {
        drop(instance);
        Ok(())
    });
}
