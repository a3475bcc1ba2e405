//! Turns a kernel's IR into a [`Program`], once for each way that it is run.
//!
//! Each function is decoded into a draft over virtual values, simplified, and given slots.

mod decoder;
mod draft;
mod frame;
mod function;
mod hoist;
mod liveness;
mod nans;
mod probe;
mod scope;
mod simplify;
mod slots;
mod special;

pub(crate) use decoder::{
    Address, Decoded, Decoder, Describe, Hasty, Known, Leave, Refusal, RowFn, Width, refuse,
};
use draft::Draft;
pub(crate) use draft::{Algebra, Effect, Value, Values};
pub(crate) use frame::frame_variables;
use ptxemu_parser::ir::{Function, Module};
use ptxemu_trace::{KernelCode, Subscription, WantedOperands};
pub(crate) use scope::Home;
pub(crate) use special::lower_special_register;

use crate::device::{KernelLayout, Symbols};
use crate::program::Program;
use crate::{Error, limits};

/// The choices that change how a kernel is lowered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Variant {
    pub fast_paths: bool,
    /// Whether blocks have ranks, which are part of their shared addresses.
    pub clustered: bool,
    /// The events that anyone wants, by PC. Empty if there is no generator.
    pub subscriptions: Vec<Subscription>,
    /// The operands whose values anyone wants, likewise.
    pub operands: Vec<WantedOperands>,
    pub register_values: bool,
    /// Whether registers start as ones.
    pub poison: bool,
    /// Whether a debugger may pause at each instruction. It asks for register values too.
    pub checkpoints: bool,
}

impl Variant {
    /// Whether every register keeps a slot of its own, and every instruction runs as written.
    fn is_plain(&self) -> bool {
        !self.fast_paths || self.register_values
    }
}

/// All that a function's lowering needs from outside it.
#[derive(Clone, Copy)]
pub(crate) struct Link<'a> {
    pub code: &'a KernelCode,
    pub symbols: &'a Symbols,
    pub layout: &'a KernelLayout,
    pub variant: &'a Variant,
}

pub(crate) fn lower(link: Link<'_>) -> Result<Program, Error> {
    let mut program = Program {
        functions: Vec::new(),
        addresses: Vec::new(),
        polls: false,
        allows_packs: true,
        uses_device_runtime: false,
    };
    let indices = link.code.functions().iter().map(|(id, _)| *id).zip(0..).collect();
    let mut passed_bytes = 0;
    for (index, (id, pcs)) in (0..).zip(link.code.functions()) {
        let function = &link.code.module()[*id];
        let mut draft = function::draft(link, &indices, *id, pcs.start, passed_bytes);
        passed_bytes = draft.passed_bytes;
        check_passed(function, passed_bytes)?;
        check_registers(link.code.module(), function, &draft)?;
        liveness::fill_unwritten(&mut draft, link);
        if !link.variant.is_plain() {
            simplify::simplify(&mut draft);
            nans::leave_unseen_nans(&mut draft);
            hoist::hoist(&mut draft);
        }
        program.uses_device_runtime |= draft.uses_device_runtime;
        program.polls |= draft.polls;
        program.allows_packs &= !draft.forbids_packs;
        let Some(lowered) = slots::assign(draft, link.variant) else {
            let (name, most) = (&function.name, limits::REGISTER_BYTES >> 20);
            let message = format!("`{name}` needs more registers than the limit of {most} MiB holds");
            return Err(Error::Module { span: function.span, message });
        };
        program.functions.push(lowered);
        // The first is the kernel, which can't be called.
        if index != 0 {
            program.addresses.push((link.symbols.function_address(link.code.module(), *id), index));
        }
    }
    program.addresses.sort_unstable();
    Ok(program)
}

fn check_passed(function: &Function, bytes: u64) -> Result<(), Error> {
    if bytes <= limits::PASSED_BYTES {
        return Ok(());
    }
    let (name, small, most) = (&function.name, limits::SMALL_PARAMETER_BYTES, limits::PASSED_BYTES >> 20);
    let message = format!(
        "with `{name}`, calls' parameters of over {small} bytes come to more than the limit of {most} MiB"
    );
    Err(Error::Module { span: function.span, message })
}

/// Before PTX 3.0 functions could share a register at module scope. Here each call would have its own.
fn check_registers(module: &Module, function: &Function, draft: &Draft) -> Result<(), Error> {
    let shared = draft.registers.keys().filter(|register| module[register.variable].owner.is_none());
    let Some(&register) = shared.min().filter(|_| !function.is_kernel) else { return Ok(()) };
    let (name, user) = (module.register_name(register), &function.name);
    let message = format!(
        "`{name}` is a register at module scope, which isn't supported in a `.func` such as `{user}`"
    );
    Err(Error::Module { span: module[register.variable].span, message })
}
