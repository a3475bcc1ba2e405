//! A launch's arguments as a launch file has them. Only its value tells a pointer from a number.

use super::memory::{Memory, target};
use crate::ElementType;
use crate::emulator::Device;
use crate::launch_file::quoted;
use crate::parser::ir::{Type, Variable};

/// How far before its buffer an argument may point, as when indices count from 1. It may point to the end too.
const MAX_LEAD: i64 = 256;

/// The TOML for argument number `nth`. What it points to is added to `memory`.
pub(super) fn write(
    nth: usize,
    parameter: &Variable,
    bytes: &[u8],
    device: &Device,
    memory: &mut Memory,
) -> String {
    if parameter.dimensions.is_empty() && matches!(bytes.len(), 1 | 2 | 4 | 8) {
        let address = bytes.try_into().ok().filter(|_| parameter.ty != Type::F64).map(u64::from_le_bytes);
        let pointer = address.and_then(|address| {
            let buffer = [0, -1]
                .into_iter()
                .chain(1..=MAX_LEAD)
                .find_map(|step| device.allocation(address.checked_add_signed(step)?))?;
            Some(memory.refer(&buffer, address, format!("arg{nth}")))
        });
        return quoted(&pointer.unwrap_or_else(|| number(parameter.ty, bytes)));
    }
    let global = |word: &[u8]| target(device, word.try_into().ok()?);
    if bytes.windows(8).enumerate().any(|(at, word)| at % 8 != 0 && global(word).is_some()) {
        memory.doubt(format!("argument {nth} holds a pointer that isn't aligned"));
    }
    let mut fields = Vec::new();
    for (at, word) in (0..).step_by(8).zip(bytes.chunks(8)) {
        match global(word) {
            Some(buffer) => fields.push(memory.refer(&buffer, bits(word), format!("arg{nth}_{at}"))),
            None => fields.extend(word.chunks(if word.len() % 4 == 0 { 4 } else { 1 }).map(hexadecimal)),
        }
    }
    format!("[{}]", fields.iter().map(|field| quoted(field)).collect::<Vec<_>>().join(", "))
}

fn bits(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

fn hexadecimal(bytes: &[u8]) -> String {
    format!("u{}:{:#x}", 8 * bytes.len(), bits(bytes))
}

/// In its declared type, unless that would lose a NaN's bits.
fn number(declared: Type, bytes: &[u8]) -> String {
    let ty = ElementType::holding(declared);
    match ty.size() == bytes.len() && ty.decode(bits(bytes)).to_f64().is_finite() {
        true => format!("{ty}:{}", ty.shortest(bits(bytes))),
        false => hexadecimal(bytes),
    }
}
