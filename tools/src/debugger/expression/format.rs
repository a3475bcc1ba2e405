//! How values and addresses are shown.

use super::Value;
use crate::data::Number;
use crate::debugger::Target;
use crate::parser::ir::Type;
use crate::trace::{Space, address};
use crate::{Error, Result};

/// What follows the slash in `print/x` or `x/4f32`.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::debugger) struct Format {
    pub(in crate::debugger) count: Option<u64>,
    pub(in crate::debugger) ty: Option<Type>,
    /// One of `xduotcfs`.
    pub(in crate::debugger) style: Option<char>,
    /// One of `bhwg`. To `print` and `set`, `w` is the whole warp.
    pub(in crate::debugger) size: Option<char>,
}

impl Format {
    /// Takes the format off the front of a command's arguments.
    pub(in crate::debugger) fn split(arguments: &str) -> Result<(Self, &str)> {
        let Some(text) = arguments.strip_prefix('/') else { return Ok((Self::default(), arguments)) };
        let (written, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let wrong =
            || Error::new(format!("`/{written}` isn't a format")).help("`help print` and `help x` list them");
        let (digits, mut letters) =
            written.split_at(written.find(|it: char| !it.is_ascii_digit()).unwrap_or(written.len()));
        let count =
            Some(digits).filter(|it| !it.is_empty()).map(str::parse).transpose().map_err(|_| wrong())?;
        let mut format = Self { count, ..Self::default() };
        while let Some(letter) = letters.chars().next() {
            let ty =
                Value::types().filter(|ty| letters.starts_with(ty.name())).max_by_key(|ty| ty.name().len());
            match letter {
                _ if ty.is_some() => format.ty = ty,
                'x' | 'd' | 'u' | 'o' | 't' | 'c' | 'f' | 's' => format.style = Some(letter),
                'b' | 'h' | 'w' | 'g' => format.size = Some(letter),
                _ => return Err(wrong()),
            }
            letters = &letters[ty.map_or(1, |ty| ty.name().len())..];
        }
        Ok((format, rest.trim()))
    }

    pub(in crate::debugger) fn show(self, value: Value) -> String {
        let value = self.ty.map_or(value, |ty| Value::new(ty, value.bits));
        let (width, bits) = (value.ty.bits().min(128) as usize, value.bits);
        let float = [Type::F16, Type::F32, Type::F64].into_iter().find(|ty| ty.bits() as usize == width);
        match (self.style, value.unpacked(), Value::float_type(value.ty)) {
            (Some('x'), ..) => format!("{bits:#0digits$x}", digits = 2 + width.div_ceil(4)),
            (Some('o'), ..) => format!("{bits:#o}"),
            (Some('t'), ..) => format!("{bits:0width$b}"),
            (Some('u'), ..) => bits.to_string(),
            (Some('d'), ..) if width > 1 => ((bits << (128 - width)) as i128 >> (128 - width)).to_string(),
            (Some('d'), ..) => bits.to_string(),
            (Some('c' | 's'), ..) => format!("'{}'", (bits as u8).escape_ascii()),
            (Some('f'), ..) if !value.ty.is_float() => {
                Self::default().show(Value::new(float.unwrap_or(value.ty), bits))
            }
            (_, Some(parts), _) => braced(parts.map(|part| Self::default().show(part))),
            (_, _, Some(float)) => float.shortest(bits as u64).to_string(),
            _ if value.ty == Type::Pred => value.holds().to_string(),
            _ if width == 128 || is_address(value) => format!("{bits:#x}"),
            _ => value.number().to_string(),
        }
    }
}

pub(super) fn braced(parts: impl Iterator<Item = String>) -> String {
    format!("{{{}}}", parts.collect::<Vec<_>>().join(", "))
}

/// Whether it lies where the wide addresses do.
pub(super) fn is_address(value: Value) -> bool {
    let wide = address::SHARED.start..address::HEAP.end;
    value.ty.bits() == 64
        && matches!(value.number(), Number::Integer(_))
        && wide.contains(&(value.bits as u64))
}

impl Target<'_> {
    /// ` <y+16>`, if a generic address is in a buffer or a variable.
    pub(in crate::debugger) fn label(&self, address: u64) -> String {
        let (space, mut within) = address::resolve(address);
        if space == Space::Shared {
            within = address::offset_in_block(within);
        }
        let holder = self.launch().ok().and_then(|launch| launch.allocations.at(space, within));
        holder.map_or_else(String::new, |holder| {
            match (super::names::last_part(&holder.name), within - holder.address) {
                (name, 0) => format!(" <{name}>"),
                (name, offset) => format!(" <{name}+{offset}>"),
            }
        })
    }

    /// A generic address as an expression would name it: `shared[0x404] <tile+4>`.
    pub(in crate::debugger) fn show_address(&self, address: u64) -> String {
        match address::resolve(address) {
            (Space::Shared, within) => format!("shared[{within:#x}]{}", self.label(address)),
            (Space::Local, within) => format!("local[{within:#x}]"),
            _ => format!("{address:#x}{}", self.label(address)),
        }
    }
}
