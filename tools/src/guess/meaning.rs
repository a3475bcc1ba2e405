//! The types that PTX leaves unsaid, for a front that converts or questions arguments.

use super::roles::{self, Field, Parameter, Role};
use super::scan::scan;
use crate::ElementType;
use crate::parser::ir::VariableId;
use crate::trace::KernelCode;

/// What a kernel's code takes one of its parameters for, as far as that can be told.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Meaning {
    /// Its type, if it is a floating-point number.
    pub float: Option<ElementType>,
    /// The addresses in it at which some elements are accessed.
    pub pointers: Vec<Pointer>,
}

/// A parameter or a field of one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Pointer {
    /// Where it lies in the parameter.
    pub offset: u64,
    /// What it points to.
    pub element: ElementType,
    /// Surer than `element`, which may rest on what else passes through shared memory.
    widest_access: usize,
}

impl Pointer {
    /// The types of arrays that are given to it by mistake: those that NumPy picks by default, and the float that
    /// most kernels take. Any other misfit may be a kernel's way of moving several elements at once.
    pub fn mistakes(self) -> &'static [ElementType] {
        match self.element {
            ElementType::F64 => &[ElementType::F32],
            _ if self.widest_access < 8 => &[ElementType::F64, ElementType::I64],
            _ => &[],
        }
    }
}

/// One for each of the kernel's parameters.
pub fn meanings(code: &KernelCode) -> Vec<Meaning> {
    let (flow, kernel) = (scan(code), code.kernel());
    let meaning = |(parameter, &id): (_, &VariableId)| {
        let size = code.module()[id].size() as usize;
        let fields = match parameter {
            Parameter::Scalar(role) => vec![Field { offset: 0, size, role }],
            Parameter::Struct(fields) => fields,
            Parameter::TensorMap => Vec::new(),
        };
        // A half is passed as a struct of two bytes.
        let float = match fields[..] {
            [Field { size: whole, role: Role::Float(ty), .. }] if whole == size => Some(ty),
            _ => None,
        };
        let pointers = fields.iter().filter_map(|&Field { offset, role, .. }| match role {
            Role::Pointer { element, .. } => {
                Some(Pointer { offset, element, widest_access: roles::widest_access(&flow, id, offset)? })
            }
            _ => None,
        });
        Meaning { float, pointers: pointers.collect() }
    };
    roles::parameters(code.module(), kernel, &flow).into_iter().zip(&kernel.parameters).map(meaning).collect()
}
