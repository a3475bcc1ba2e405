//! Notes on `--arg`s whose bits a kernel will take for something else. They are inferred, so they stop nothing.

use std::sync::Arc;

use super::{Meaning, meanings};
use crate::data::Number;
use crate::parser::ir::Type;
use crate::trace::KernelCode;
use crate::{Error, ErrorKind, LaunchFile};

/// `file` is the launch that was made from `written`.
pub(crate) fn doubts(file: &LaunchFile, written: &[String]) -> Vec<Error> {
    let (step, buffers) = (&file.plan.steps[0], &file.plan.buffers.list);
    let module = file.modules()[step.module].module();
    let meanings = meanings(&KernelCode::new(Arc::clone(module), step.kernel));
    let mut doubts = Vec::new();
    for (position, (text, meaning)) in written.iter().zip(&meanings).enumerate() {
        let declared = module[module[step.kernel].parameters[position]].ty;
        doubts.extend(about_number(position, text, declared, meaning));
        for pointer in &meaning.pointers {
            let given = step.arguments[position].buffer_at(pointer.offset).map(|buffer| &buffers[buffer]);
            doubts.extend(given.filter(|it| pointer.mistakes().contains(&it.contents.ty)).map(|buffer| {
                let (name, holds, wanted) = (&buffer.name, buffer.contents.ty, pointer.element);
                Error::new(format!("{name} holds {holds}, and the kernel takes its elements for {wanted}"))
            }));
        }
    }
    doubts.into_iter().map(|doubt| doubt.of_kind(ErrorKind::Note)).collect()
}

fn about_number(position: usize, text: &str, declared: Type, meaning: &Meaning) -> Option<Error> {
    let passed_as = |what| format!("arg{position} is passed as the bits of {what}");
    match (Number::parse(text).ok()?, meaning.float) {
        (number, _) if number.to_f64() == 0.0 => None,
        (Number::Float(_), None) if declared.is_signed() || declared.is_unsigned() => {
            let error = Error::new(format!("{}, and its parameter is .{declared}", passed_as("a float")));
            Some(error.help("write an integer with no point or exponent"))
        }
        (Number::Float(_), _) | (_, None) => None,
        _ if matches!(declared, Type::F32 | Type::F64) => None,
        (_, Some(ty)) => {
            let error = Error::new(format!("{}, and the kernel takes it for {ty}", passed_as("an integer")));
            Some(error.help(format!("write {ty}:{text}")))
        }
    }
}
