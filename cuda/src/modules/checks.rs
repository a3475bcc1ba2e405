//! PTX that parses, and that a Hopper GPU's driver still won't compile.

use ptxemu_parser::image::Unit;
use ptxemu_parser::ir::Module;

use crate::error::Error;

/// Later versions of PTX 9 add instructions, which are refused by name if they are reached.
const LATEST_MAJOR_VERSION: u32 = 9;

pub(super) struct Refusal {
    pub code: Error,
    pub why: String,
}

impl Refusal {
    pub(super) fn invalid(why: String) -> Self {
        Self { code: Error::INVALID_PTX, why }
    }
}

pub(super) fn architecture(unit: &Unit) -> Result<(), Refusal> {
    match unit.architecture.filter(|_| unit.is_too_new()) {
        Some(target) => Err(Refusal::invalid(format!("it is for sm_{target}, and the device is an sm_90"))),
        None => Ok(()),
    }
}

pub(super) fn module(module: &Module) -> Result<(), Refusal> {
    let (major, minor) = module.version;
    if major > LATEST_MAJOR_VERSION {
        let why = format!("there is no PTX {major}.{minor} yet");
        return Err(Refusal { code: Error::UNSUPPORTED_PTX_VERSION, why });
    }
    if !module.target.iter().any(|word| word.starts_with("sm_") || word.starts_with("compute_")) {
        return Err(Refusal::invalid("its `.target` names no architecture".to_owned()));
    }
    let bodies = module.functions.iter().filter_map(|function| function.body.as_ref());
    match bodies.flat_map(|body| &body.instructions).find(|it| it.opcode().is_none()) {
        Some(unknown) => {
            Err(Refusal::invalid(format!("line {} has no instruction of PTX", unknown.span.line)))
        }
        None => Ok(()),
    }
}
