//! Launches and events in the C types of the plugin interface.

use std::ffi::CString;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use crate::parser::ir::Register;
use crate::trace::analyzers::Place;
use crate::trace::plugin::abi::{self, ACCESSES, SPACES, Text, encode};
use crate::trace::plugin::describer::Describer;
use crate::trace::sinks::Class;
use crate::trace::{KernelCode, LaunchInfo, RegisterValues, TraceEvent};

/// Owns the text that the C types point to.
#[derive(Default)]
struct Texts(FxHashMap<String, CString>);

impl Texts {
    fn keep(&mut self, text: impl ToString) -> Text {
        self.0.entry(text.to_string()).or_insert_with_key(|text| abi::c_string(text)).as_ptr()
    }
}

/// A kernel.
pub(super) struct Code {
    pub original: Arc<KernelCode>,
    pub sites: Vec<abi::Site>,
    id: u64,
    ptx: CString,
    /// By their ids.
    registers: Vec<Register>,
    _pointees: (Texts, Vec<Vec<abi::Register>>),
}

pub(super) struct Launch {
    pub code: Arc<Code>,
    pub described: abi::Launch,
    _pointees: (Texts, Vec<abi::Allocation>, Describer),
}

// SAFETY: its pointers lead to heap memory that it owns, and that never changes.
unsafe impl Send for Code {}
// SAFETY: as above.
unsafe impl Sync for Code {}
// SAFETY: as above.
unsafe impl Send for Launch {}
// SAFETY: as above.
unsafe impl Sync for Launch {}

impl Code {
    pub(super) fn new(code: &Arc<KernelCode>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (mut texts, mut lists, mut sites) = (Texts::default(), Vec::new(), Vec::new());
        let (mut registers, mut ids) = (Vec::new(), FxHashMap::default());
        for site in code.sites() {
            let describe = |(register, bits, written): (Register, u32, bool)| {
                let id = *ids.entry(register).or_insert_with(|| {
                    registers.push(register);
                    registers.len() as u32 - 1
                });
                abi::Register {
                    name: texts.keep(site.module.register_name(register)),
                    id,
                    bits,
                    written: written.into(),
                }
            };
            let (list, source): (Vec<_>, _) =
                (abi::site_registers(&site).map(describe).collect(), Place::new(&site).source);
            sites.push(abi::Site {
                text: texts.keep(site.module.display_instruction(site.body, site.instruction)),
                opcode: texts.keep(site.instruction.name()),
                kind: texts.keep(Class::of(site.instruction)),
                function: texts.keep(&site.function.name),
                source_file: source.as_ref().map_or(ptr::null(), |source| texts.keep(&source.path)),
                registers: list.as_ptr(),
                register_count: list.len() as u32,
                pc: site.pc as u32,
                ptx_line: site.ptx_line(),
                source_line: source.map_or(0, |source| source.line),
            });
            lists.push(list);
        }
        let (id, ptx) = (NEXT_ID.fetch_add(1, Relaxed), abi::c_string(&code.module().to_string()));
        Self { original: Arc::clone(code), sites, id, ptx, registers, _pointees: (texts, lists) }
    }

    /// Calls `visit` with the event in C's types.
    #[inline]
    pub(super) fn visit<T>(&self, event: &TraceEvent<'_>, visit: impl FnOnce(&abi::Event) -> T) -> T {
        let transfers: Vec<abi::Transfer> = event.transfers.iter().map(Into::into).collect();
        let reader: Option<Reader<'_>> = event.registers.map(|values| (values, self.registers.as_slice()));
        visit(&abi::Event {
            addresses: event.memory_addresses.as_ptr(),
            transfers: transfers.as_ptr(),
            read_register: reader.map(|_| read_register as _),
            host: reader.as_ref().map_or(ptr::null(), |reader| ptr::from_ref(reader).cast()),
            block: event.block_id.into(),
            warp: event.warp,
            pc: event.pc as u32,
            present: event.present.data,
            active: event.active.data,
            taken: event.taken.data,
            fallthrough: event.fallthrough.data,
            address_count: event.memory_addresses.len() as u32,
            transfer_count: transfers.len() as u32,
            size: event.memory_size,
            space: encode(&SPACES, event.memory_space),
            access: encode(&ACCESSES, event.memory_access),
            depth: event.context_stack_size,
            paths: event.reconvergence.paths,
            split: event.reconvergence.split,
            merged: event.reconvergence.merged,
        })
    }
}

impl Launch {
    pub(super) fn new(launch: &LaunchInfo, code: Arc<Code>) -> Self {
        let (mut texts, mut describer) = (Texts::default(), Describer::default());
        let allocations = launch.allocations.iter().map(|each| abi::Allocation {
            name: texts.keep(&each.name),
            address: each.address,
            size: each.size,
            space: encode(&SPACES, Some(each.space)),
        });
        let allocations: Vec<_> = allocations.collect();
        let blocks = launch.only_blocks.clone().unwrap_or(0..launch.grid_dim.volume());
        let described = abi::Launch {
            kernel: texts.keep(&launch.code.kernel().name),
            ptx: code.ptx.as_ptr(),
            sites: code.sites.as_ptr(),
            allocations: allocations.as_ptr(),
            code_id: code.id,
            first_block: blocks.start,
            blocks_run: blocks.end - blocks.start,
            site_count: code.sites.len() as u32,
            allocation_count: allocations.len() as u32,
            grid: launch.grid_dim.into(),
            block: launch.block_dim.into(),
            cluster: launch.cluster_dim.into(),
            shared_bytes: launch.shared_bytes,
            grid_id: launch.lineage.id,
            parent_grid_id: launch.lineage.parent.unwrap_or(0),
            caller: describer.caller(&launch.caller),
        };
        Self { code, described, _pointees: (texts, allocations, describer) }
    }
}

/// What an event's `host` points to: its values, and the registers by their ids.
type Reader<'a> = (&'a dyn RegisterValues, &'a [Register]);

unsafe extern "C" fn read_register(
    event: *const abi::Event,
    id: u32,
    lane: u32,
    value: *mut [u64; 2],
) -> u32 {
    // SAFETY: a plugin calls this with the event that it came in, while that event's call lasts.
    let ((values, registers), value) = unsafe { (&*(*event).host.cast::<Reader<'_>>(), &mut *value) };
    let bits = registers.get(id as usize).and_then(|&register| values.read(register, lane as usize));
    bits.map(|bits| *value = [bits as u64, (bits >> 64) as u64]).is_some().into()
}
