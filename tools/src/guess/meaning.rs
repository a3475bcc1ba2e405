//! The types that PTX leaves unsaid, for a front that converts arguments.

use super::roles::{self, Field, Parameter, Role};
use super::scan::scan;
use crate::ElementType;
use crate::trace::KernelCode;

/// What a kernel's code takes one of its parameters for, as far as that can be told.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Meaning {
    /// Its type, if it is a floating-point number.
    pub float: Option<ElementType>,
    /// The type of the elements, if it is an address at which some are accessed.
    pub pointee: Option<ElementType>,
}

/// One for each of the kernel's parameters.
pub fn meanings(code: &KernelCode) -> Vec<Meaning> {
    let (flow, kernel) = (scan(code), code.kernel());
    let meaning = |(parameter, &id)| match parameter {
        Parameter::Scalar(Role::Float(ty)) => Meaning { float: Some(ty), pointee: None },
        Parameter::Scalar(Role::Pointer { element, .. }) if roles::has_typed_access(&flow, id) => {
            Meaning { float: None, pointee: Some(element) }
        }
        Parameter::Struct(fields) => match fields[..] {
            // A half is passed as a struct of two bytes.
            [Field { offset: 0, size, role: Role::Float(ty) }] if size as u64 == code.module()[id].size() => {
                Meaning { float: Some(ty), pointee: None }
            }
            _ => Meaning::default(),
        },
        _ => Meaning::default(),
    };
    roles::parameters(code.module(), kernel, &flow).into_iter().zip(&kernel.parameters).map(meaning).collect()
}
