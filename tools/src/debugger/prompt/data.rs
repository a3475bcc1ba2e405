//! `print`, `x`, `set` and `info registers`.

use super::Shell;
use super::columns::columns;
use crate::debugger::Target;
use crate::debugger::expression::{Expression, Format, Home, Place, Viewpoint};
use crate::emulator::LaunchNotification;
use crate::names::unknown;
use crate::parser::ir::Type;
use crate::{Error, Result};

const MOST_ELEMENTS: u64 = 1 << 16;
const MOST_CHARACTERS: u64 = 1024;
const LANES_IN_A_ROW: usize = 8;
/// Longer values, such as addresses, get fewer lanes to a row.
const WIDEST_NARROW_VALUE: usize = 12;
const WIDE_LANES_IN_A_ROW: usize = 2;

type Warp = Vec<Option<Viewpoint>>;

/// The format of `print` or `set`, and the viewpoint of each lane that it asks for, if that is the whole warp's.
fn lanes<'t>(target: &Target<'_>, text: &'t str) -> Result<(Format, Option<Warp>, &'t str)> {
    let (format, rest) = Format::split(text)?;
    if format.count.is_some() || format.size.is_some_and(|size| size != 'w') {
        return Err(Error::new("only `x` takes a count or a size").help("a type, as in /u16, gives the size"));
    }
    Ok((format, format.size.map(|_| target.across_warp(target.viewpoint()?)).transpose()?, rest))
}

pub(super) fn print(_: &mut Shell, target: &mut Target<'_>, text: &str) -> Result<String> {
    let (format, warp, text) = lanes(target, text)?;
    let expression = Expression::parse(text)?;
    let (own, _) = target.show(&expression, target.viewpoint()?, format)?;
    let Some(warp) = warp else { return Ok(format!("{text} = {own}\n")) };
    let show = |from: Option<Viewpoint>| match from.map(|from| target.show(&expression, from, format)) {
        Some(Ok((value, _))) => value,
        Some(Err(_)) => "?".to_owned(),
        None => "-".to_owned(),
    };
    let values: Vec<_> = warp.into_iter().map(show).collect();
    if values.iter().all(|value| *value == own) {
        return Ok(format!("{text} = {own} in every lane\n"));
    }
    let each = if own.len() > WIDEST_NARROW_VALUE { WIDE_LANES_IN_A_ROW } else { LANES_IN_A_ROW };
    let rows = values
        .chunks(each)
        .enumerate()
        .map(|(nth, row)| [&[format!("  lane {}:", nth * each)], row].concat());
    Ok(format!("{text} =\n{}", columns(rows)))
}

pub(super) fn examine(shell: &mut Shell, target: &mut Target<'_>, text: &str) -> Result<String> {
    let (mut format, place) = Format::split(text)?;
    let from = target.viewpoint()?;
    let (start, first) = target.memory_at(&Expression::parse(place)?, from)?;
    let sized =
        format.size.map(|size| [Type::B8, Type::B16, Type::B32, Type::B64]["bhwg".find(size).unwrap_or(0)]);
    let bytewise = format.style.filter(|style| "cs".contains(*style)).map(|_| Type::B8);
    let ty = format.ty.take().or(sized).or(bytewise).unwrap_or(first.ty);
    let (array, size) = (Place { home: Home::Memory(start), ty, count: None }, u64::from(ty.bytes()));
    let count = if format.style == Some('s') { MOST_CHARACTERS } else { format.count.unwrap_or(1) };
    if count > MOST_ELEMENTS {
        return Err(Error::new(format!("`x` shows {MOST_ELEMENTS} elements at most")));
    }
    target.load(array, from.thread)?;
    let values: Vec<_> =
        (0..count).map_while(|nth| target.load(array.element(nth.into()), from.thread).ok()).collect();
    if format.style == Some('s') {
        let bytes: Vec<_> =
            values.iter().map(|value| value.bits as u8).take_while(|&byte| byte != 0).collect();
        return Ok(format!("{}: \"{}\"\n", target.show_address(start), bytes.escape_ascii()));
    }
    let (each, end) = (if size > 2 { 4 } else { 8 }, start.wrapping_add(values.len() as u64 * size));
    let rows = (0..).zip(values.chunks(each)).map(|(nth, row)| {
        let address = target.show_address(start.wrapping_add(nth * each as u64 * size)) + ":";
        [address].into_iter().chain(row.iter().map(|&value| format.show(value))).collect()
    });
    let style: String = format.style.into_iter().collect();
    shell.again = format!("x/{count}{style}{ty} {end:#x}");
    let mut text = columns(rows);
    if (values.len() as u64) < count {
        text += &format!("the memory ends at {}\n", target.show_address(end));
    }
    Ok(text)
}

pub(super) fn set(_: &mut Shell, target: &mut Target<'_>, text: &str) -> Result<String> {
    if let (Some(("notify", mode)), false) = (text.split_once(char::is_whitespace), text.contains('=')) {
        target.state.grids.set_notification(match mode.trim() {
            "event" => LaunchNotification::Event,
            "deferred" => LaunchNotification::Deferred,
            other => return Err(unknown("mode", other, ["event", "deferred"])),
        });
        return Ok(String::new());
    }
    let (format, warp, text) = lanes(target, text)?;
    let text = ["var ", "variable "].iter().find_map(|word| text.strip_prefix(word)).unwrap_or(text);
    let (place, value) =
        text.split_once('=').ok_or_else(|| Error::new("`set` takes PLACE = EXPRESSION, or `notify MODE`"))?;
    let (place, value) = (Expression::parse(place)?, Expression::parse(value)?);
    let place = if let Some(ty) = format.ty { Expression::As(Box::new(place), ty) } else { place };
    let lanes = warp.map_or_else(|| target.viewpoint().map(|from| vec![Some(from)]), Ok)?;
    let edits: Vec<_> = lanes
        .into_iter()
        .flatten()
        .map(|from| target.assignment(&place, &value, from))
        .collect::<Result<_>>()?;
    edits.into_iter().try_for_each(|edit| target.edit(edit)).map(|()| String::new())
}

pub(super) fn registers(_: &mut Shell, target: &mut Target<'_>, text: &str) -> Result<String> {
    let ((format, names), from) = (Format::split(text)?, target.viewpoint()?);
    if !names.is_empty() {
        let row =
            |name: &str| Ok(vec![name.to_owned(), target.show(&Expression::parse(name)?, from, format)?.0]);
        return names.split_whitespace().map(row).collect::<Result<Vec<_>>>().map(columns);
    }
    let (registers, parameters) = (target.registers(from)?, target.parameters(from)?);
    let row = |name: String| {
        let value = target.show(&Expression::Name(name.clone()), from, format).ok()?.0;
        Some(vec![name, value])
    };
    Ok(columns(parameters.into_iter().chain(registers).filter_map(row)))
}
