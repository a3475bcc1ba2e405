//! Gives a module's functions their addresses, and its variables their memory and first values.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ptxemu_parser::ir::{
    Attribute, Constant, FunctionId, Initialiser, Linkage, Module, StateSpace, Symbol, Type, Variable,
    VariableId,
};
use ptxemu_trace::{Allocation, address};
use rustc_hash::FxHashMap;

use super::{Device, DeviceId};
use crate::memory::{GlobalMemory, Home};
use crate::{Error, limits};

/// Where a loaded module's functions and its `.global` and `.const` variables are.
#[derive(Debug)]
pub(crate) struct Symbols {
    pub(super) device: DeviceId,
    variables: FxHashMap<VariableId, Allocation>,
    pub(super) first_function: u64,
    /// The dynamic shared memory that the host has let these kernels have as children.
    child_shared_bytes: Mutex<FxHashMap<FunctionId, u32>>,
}

impl Symbols {
    /// Functions lie below 4 GiB, since tables may keep their addresses in 32 bits.
    pub(super) const FIRST_FUNCTION_ADDRESS: u64 = 0x0100_0000;
    const FUNCTION_SPACING: u64 = 16;

    pub(super) fn allocate(module: &Module, device: &mut Device) -> Result<Self, Error> {
        let Device { id, global, next_function_address: next_function, .. } = device;
        let end = *next_function + module.functions.len() as u64 * Self::FUNCTION_SPACING;
        if module.address_size == Some(32) {
            return Err(Error::Invalid("`.address_size 32` isn't supported: compile for 64 bits".into()));
        } else if end > address::PARAM.start {
            return Err(Error::Invalid(
                "the device has loaded more functions than it has addresses for".into(),
            ));
        }
        let mut symbols = Self {
            device: *id,
            variables: FxHashMap::default(),
            first_function: std::mem::replace(next_function, end),
            child_shared_bytes: Mutex::default(),
        };
        let filled = symbols.place(module, global).and_then(|()| symbols.initialise(module, global));
        if filled.is_err() {
            symbols.variables.values().try_for_each(|variable| global.free(variable.address).map(drop))?;
        }
        filled.map(|()| symbols)
    }

    fn place(&mut self, module: &Module, global: &mut GlobalMemory) -> Result<(), Error> {
        let mut const_bytes = 0u64;
        for (id, variable) in (0..).map(VariableId).zip(&module.variables) {
            let home = match variable.space {
                _ if variable.linkage == Linkage::Extern => continue,
                StateSpace::Global if variable.attributes.contains(&Attribute::Managed) => Home::Managed,
                StateSpace::Global => Home::Global,
                StateSpace::Const => Home::Const,
                _ => continue,
            };
            if home == Home::Const {
                const_bytes = const_bytes.saturating_add(variable.size());
            }
            if const_bytes > limits::CONST_BYTES {
                let most = limits::CONST_BYTES >> 10;
                return Err(unusable(
                    variable,
                    &format!("takes the module past the limit of {most} KiB of constant memory"),
                ));
            }
            let align = variable.alignment().next_power_of_two();
            let allocation = global.allocate_in(home, &variable.name, variable.size(), align);
            self.variables.insert(
                id,
                allocation
                    .map_err(|error| Error::Module { span: variable.span, message: error.to_string() })?,
            );
        }
        Ok(())
    }

    fn initialise(&self, module: &Module, global: &mut GlobalMemory) -> Result<(), Error> {
        for (id, variable) in (0..).map(VariableId).zip(&module.variables) {
            let (Some(scalars), Some(allocation)) = (&variable.initialiser, self.variables.get(&id)) else {
                continue;
            };
            let bytes = global.bytes_mut(allocation.address, allocation.size)?;
            for (place, scalar) in bytes.chunks_exact_mut(variable.ty.bytes() as usize).zip(scalars) {
                let bits = self
                    .scalar(module, scalar, variable.ty)
                    .ok_or_else(|| unusable(variable, "has an initialiser that can't be worked out"))?;
                place.iter_mut().zip(bits.to_le_bytes()).for_each(|(byte, value)| *byte = value);
            }
        }
        Ok(())
    }

    fn scalar(&self, module: &Module, scalar: &Initialiser, ty: Type) -> Option<u64> {
        match *scalar {
            Initialiser::Constant(constant) => constant_bits(constant, ty),
            // In these spaces an address is its own generic address.
            Initialiser::Address { symbol, offset, byte, .. } => {
                let start = match symbol {
                    Symbol::Variable(id) => self.address(id)?,
                    Symbol::Function(id) => self.function_address(module, id),
                };
                let address = start.wrapping_add_signed(offset);
                byte.map_or(Some(address), |byte| {
                    address.to_le_bytes().get(usize::from(byte)).map(|&it| it.into())
                })
            }
            _ => None,
        }
    }

    pub(super) fn child_shared_bytes(&self) -> MutexGuard<'_, FxHashMap<FunctionId, u32>> {
        self.child_shared_bytes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn allocation(&self, id: VariableId) -> Option<&Allocation> {
        self.variables.get(&id)
    }

    pub(crate) fn address(&self, id: VariableId) -> Option<u64> {
        self.allocation(id).map(|allocation| allocation.address)
    }

    pub(crate) fn function_address(&self, module: &Module, id: FunctionId) -> u64 {
        self.first_function + u64::from(module.resolve_alias(id).0) * Self::FUNCTION_SPACING
    }
}

fn unusable(variable: &Variable, why: &str) -> Error {
    Error::Module { span: variable.span, message: format!("`{}` {why}", variable.name) }
}

/// A constant as a variable or an instruction of that type sees it, if it can be one. As in `ptxas`, a `0f` literal
/// keeps its bits even in an `.f64`.
pub(crate) fn constant_bits(constant: Constant, ty: Type) -> Option<u64> {
    Some(match (constant, ty) {
        (Constant::Integer(bits), _) if !ty.is_float() => bits,
        (Constant::Integer(bits), Type::F32) => (bits as i64 as f32).to_bits().into(),
        (Constant::Integer(bits), Type::F64) => (bits as i64 as f64).to_bits(),
        (_, Type::F16x2 | Type::Bf16x2) => return None,
        (Constant::F32(bits), _) if ty.bits() >= 32 => bits.into(),
        (Constant::F64(bits), _) if ty.bits() == 64 => bits,
        (Constant::F64(bits), _) if ty.bits() == 32 => (f64::from_bits(bits) as f32).to_bits().into(),
        _ => return None,
    })
}
