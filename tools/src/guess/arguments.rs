//! Arguments for parameters whose roles are known, written as `--arg` takes them.

use rustc_hash::FxHashMap;

use super::roles::{Field, Parameter, Role};
use crate::ElementType;

/// The numbers that one guess uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Scale {
    /// Elements in a line.
    pub(super) count: u64,
    /// Elements along the side of a matrix.
    pub(super) side: u64,
    /// Whether integer inputs are zeros. Otherwise they are random and below `side`, to serve as indices.
    pub(super) zeros: bool,
}

/// How long the buffers are.
#[derive(Clone, Copy)]
pub(super) enum Lengths<'a> {
    All(u64),
    /// Just long enough for the bytes that a run reached, by the buffers' names.
    Reached(&'a FxHashMap<String, u64>),
}

pub(super) fn arguments(parameters: &[Parameter], scale: Scale, lengths: Lengths<'_>) -> Vec<String> {
    let mut writer = Writer { scale, lengths, next_seed: 0 };
    let argument = |(position, parameter): (usize, &Parameter)| match parameter {
        Parameter::Scalar(role) => writer.value(*role, &format!("arg{position}"), None),
        Parameter::Struct(fields) => writer.structure(fields, position),
        Parameter::TensorMap => "[]".to_owned(),
    };
    parameters.iter().enumerate().map(argument).collect()
}

struct Writer<'a> {
    scale: Scale,
    lengths: Lengths<'a>,
    next_seed: u64,
}

impl Writer<'_> {
    /// `field_size` is given inside a struct, where a number must state its type.
    fn value(&mut self, role: Role, name: &str, field_size: Option<usize>) -> String {
        let integer = match role {
            Role::Pointer { element, input } => return self.buffer(name, element, input),
            Role::Float(ty) if field_size.is_some() || ty == ElementType::Bf16 => return format!("{ty}:0.5"),
            Role::Float(_) => return "0.5".to_owned(),
            Role::Count => self.scale.count,
            Role::Side | Role::Other => self.scale.side,
            Role::Small => 1,
            Role::Unused => 0,
        };
        match field_size {
            Some(size) => format!("{}:{integer}", ElementType::integer(size, true)),
            None => integer.to_string(),
        }
    }

    fn structure(&mut self, fields: &[Field], position: usize) -> String {
        let (mut written, mut end) = (Vec::new(), 0u64);
        for &Field { offset, size, role } in fields {
            // Fields that are never read become zeros, unless alignment skips them anyway.
            while end.next_multiple_of(size as u64) < offset {
                let fits = |&gap: &u64| end.is_multiple_of(gap) && end + gap <= offset;
                let gap = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
                written.push(format!("u{}:0", gap * 8));
                end += gap;
            }
            written.push(self.value(role, &format!("arg{position}_{}", written.len()), Some(size)));
            end = offset + size as u64;
        }
        format!("{written:?}")
    }

    fn buffer(&mut self, name: &str, element: ElementType, input: bool) -> String {
        let len = match self.lengths {
            Lengths::All(len) => len,
            Lengths::Reached(reached) => {
                match reached.get(name).map(|bytes| bytes.div_ceil(element.size() as u64)) {
                    None => self.scale.side,
                    Some(len @ ..16) => len,
                    Some(len) => len.next_multiple_of(16),
                }
            }
        };
        if !input || (self.scale.zeros && !element.is_float()) {
            return format!("{element}[{len}]");
        }
        let seed = if self.next_seed == 0 { String::new() } else { format!(",seed={}", self.next_seed) };
        self.next_seed += 1;
        let bounded = !element.is_float() && element.size() > 1;
        let max = if bounded { format!(",max={}", self.scale.side - 1) } else { String::new() };
        format!("{element}[{len}]=random{seed}{max}")
    }
}
