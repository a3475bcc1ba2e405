//! The plugin's own copy of what its host describes in C types.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::Arc;

use ptxemu_parser::ir::Register;

use super::abi::{self, ACCESSES, SPACES, decode};
use crate::{Allocation, KernelCode, LaneMask, LaunchInfo, RegisterValues, TraceEvent, Transfer};

/// A kernel, parsed again from the host's text.
pub(super) struct Code {
    pub id: u64,
    code: Arc<KernelCode>,
    register_ids: HashMap<Register, u32>,
}

/// A launch.
pub(super) struct Mirror {
    pub info: LaunchInfo,
    code: Arc<Code>,
}

impl Code {
    /// # Safety
    /// The launch's pointers are as the header says.
    pub(super) unsafe fn new(launch: &abi::Launch) -> Result<Self, String> {
        const STALE: &str =
            "it reads the kernel otherwise than ptxemu does; rebuild it with a newer ptxemu-trace";
        // SAFETY: the caller vouches for these.
        let (ptx, name, sites) =
            unsafe { (text(launch.ptx), text(launch.kernel), slice(launch.sites, launch.site_count)) };
        let mut module =
            ptxemu_parser::parse(&ptx).map_err(|error| format!("{STALE} ({})", error.message))?;
        let kernel = module.kernels().find(|(_, kernel)| kernel.name == name).ok_or(STALE)?.0;

        // The text was printed anew, so only the host knows the lines of the user's file.
        let shared = Arc::new(module);
        let functions = KernelCode::new(Arc::clone(&shared), kernel).functions().to_vec();
        module = Arc::unwrap_or_clone(shared);
        for (id, pcs) in functions {
            let instructions =
                module.functions[id.0 as usize].body.iter_mut().flat_map(|body| &mut body.instructions);
            instructions
                .zip(sites.get(pcs).ok_or(STALE)?)
                .for_each(|(own, host)| own.span.line = host.ptx_line);
        }

        let (code, mut register_ids) = (Arc::new(KernelCode::new(Arc::new(module), kernel)), HashMap::new());
        if code.len() != sites.len() {
            return Err(STALE.to_owned());
        }
        for (own, host) in code.sites().zip(sites) {
            // SAFETY: as above.
            let (opcode, registers) =
                unsafe { (text(host.opcode), slice(host.registers, host.register_count)) };
            if own.instruction.name().to_string() != opcode {
                return Err(STALE.to_owned());
            }
            register_ids
                .extend(abi::site_registers(&own).zip(registers).map(|((own, ..), host)| (own, host.id)));
        }
        Ok(Self { id: launch.code_id, code, register_ids })
    }
}

impl Mirror {
    /// # Safety
    /// The launch's pointers are as the header says.
    pub(super) unsafe fn new(launch: &abi::Launch, code: Arc<Code>) -> Self {
        let mut info = LaunchInfo::new(Arc::clone(&code.code), launch.grid.into(), launch.block.into());
        (info.cluster_dim, info.shared_bytes) = (launch.cluster.into(), launch.shared_bytes);
        let blocks = launch.first_block..launch.first_block + launch.blocks_run;
        info.only_blocks = (launch.blocks_run != info.grid_dim.volume()).then_some(blocks);
        info.lineage = abi::lineage(launch.grid_id, launch.parent_grid_id);
        // SAFETY: the caller vouches for the ranges.
        info.caller = unsafe { launch.caller.decode() };
        // SAFETY: the caller vouches for the list and its names.
        unsafe {
            let allocation = |each: &abi::Allocation| {
                Some(Allocation::new(
                    text(each.name).into(),
                    decode(&SPACES, each.space)?,
                    each.address,
                    each.size,
                ))
            };
            info.allocations
                .extend(slice(launch.allocations, launch.allocation_count).iter().filter_map(allocation));
        }
        Self { info, code }
    }

    /// Calls `visit` with the event in Rust's types.
    ///
    /// # Safety
    /// The event's pointers are as the header says.
    #[inline]
    pub(super) unsafe fn visit(&self, host: &abi::Event, visit: impl FnOnce(&TraceEvent<'_>)) {
        let code = &*self.info.code;
        let site = code.site(host.pc as usize).expect("an event's PC is in its code");
        // SAFETY: the caller vouches for these.
        let (addresses, transfers) = unsafe {
            (slice(host.addresses, host.address_count), slice(host.transfers, host.transfer_count))
        };
        let transfers: Vec<Transfer> = transfers.iter().filter_map(abi::Transfer::decode).collect();
        let registers = HostRegisters { event: host, ids: &self.code.register_ids };

        let mut event = TraceEvent::new(code, site.pc, site.instruction);
        (event.grid_dim, event.block_dim) = (self.info.grid_dim, self.info.block_dim);
        (event.block_id, event.warp, event.context_stack_size) = (host.block.into(), host.warp, host.depth);
        [event.present, event.active, event.taken, event.fallthrough] =
            [host.present, host.active, host.taken, host.fallthrough].map(LaneMask::new);
        (event.memory_addresses, event.memory_size, event.transfers) = (addresses, host.size, &transfers);
        (event.memory_space, event.memory_access) =
            (decode(&SPACES, host.space), decode(&ACCESSES, host.access));
        event.reconvergence =
            crate::Reconvergence { split: host.split, merged: host.merged, paths: host.paths };
        event.registers = host.read_register.map(|_| &registers as _);
        visit(&event);
    }
}

struct HostRegisters<'a> {
    event: &'a abi::Event,
    ids: &'a HashMap<Register, u32>,
}

impl RegisterValues for HostRegisters<'_> {
    fn read(&self, register: Register, lane: usize) -> Option<u128> {
        let (read, id, mut halves) = (self.event.read_register?, *self.ids.get(&register)?, [0; 2]);
        // SAFETY: this is the host's function for this event, whose call hasn't returned.
        let found = unsafe { read(self.event, id, lane.try_into().ok()?, &mut halves) };
        (found != 0).then(|| u128::from(halves[1]) << 64 | u128::from(halves[0]))
    }
}

/// # Safety
/// It ends in a NUL, and outlives `'a`.
pub(super) unsafe fn text<'a>(text: abi::Text) -> Cow<'a, str> {
    // SAFETY: the caller vouches for it.
    unsafe { CStr::from_ptr(text) }.to_string_lossy()
}

/// # Safety
/// There are that many items, and they outlive `'a`.
pub(super) unsafe fn slice<'a, T>(items: *const T, count: u32) -> &'a [T] {
    // SAFETY: the caller vouches for them.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(items, count as usize) } }
}
