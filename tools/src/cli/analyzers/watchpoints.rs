//! `--watch`: reading a watchpoint, and finding what it names.

use super::number;
use crate::parser::ir::{StateSpace, Variable};
use crate::trace::analyzers::Watchpoint;
use crate::{Error, Ptx, Result, Run, demangle, nearest};

/// `NAME[+OFFSET][:BYTES]` or `ADDRESS[:BYTES]`. The name may have `::` in it.
pub(super) fn parse(text: &str) -> Result<Watchpoint, String> {
    let sized = text.rsplit_once(':').filter(|(place, _)| !place.ends_with(':'));
    let (place, bytes) =
        (sized.map_or(text, |(place, _)| place), sized.map(|(_, bytes)| number(bytes)).transpose()?);
    if bytes == Some(0) {
        return Err("there must be at least one byte to watch".to_owned());
    }
    Ok(match place.split_once('+') {
        _ if place.starts_with(|first: char| first.is_ascii_digit()) => {
            Watchpoint::new(None, number(place)?, bytes)
        }
        Some((name, offset)) => Watchpoint::new(Some(name.to_owned()), number(offset)?, bytes.or(Some(1))),
        None => Watchpoint::new(Some(place.to_owned()), 0, bytes),
    })
}

/// A module's variables that can be watched.
pub(in crate::cli) fn variables(ptx: &Ptx) -> impl Iterator<Item = &Variable> {
    let in_memory = |space| matches!(space, StateSpace::Global | StateSpace::Shared | StateSpace::Const);
    ptx.module().variables.iter().filter(move |it| in_memory(it.space))
}

/// The watchpoint under each name that it may mean: a buffer's, or those of variables, mangled or as their source has them.
pub(in crate::cli) fn find<'a>(
    watchpoint: &Watchpoint,
    variables: impl Iterator<Item = &'a str>,
    run: Option<&Run>,
) -> Result<Vec<Watchpoint>> {
    let is_buffer = |name| run.is_some_and(|run| run.buffer(name).is_ok());
    let Some(written) = watchpoint.name.as_deref().filter(|&name| !is_buffer(name)) else {
        return Ok(vec![watchpoint.clone()]);
    };
    let named: Vec<_> = variables.map(|name| (name, demangle(name))).collect();
    let last_part = |name: &'_ str| name.rsplit("::").next().unwrap_or_default().to_owned();
    let fitting = named
        .iter()
        .filter(|(name, plain)| *name == written || plain == written || last_part(plain) == written);
    let under = |&(name, _): &(&str, _)| {
        let mut found = watchpoint.clone();
        found.label = found.name.replace(name.to_owned());
        found
    };
    let found: Vec<_> = fitting.map(under).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let error = Error::new(format!("there is no buffer or variable `{written}` to watch"));
    let variables: Vec<_> = named.iter().map(|(_, plain)| last_part(plain)).collect();
    let buffers = run.into_iter().flat_map(Run::outputs).map(|(name, _)| name);
    Err(match nearest(written, buffers.chain(variables.iter().map(String::as_str))) {
        Some(name) => error.help(format!("did you mean `{name}`?")),
        None => error,
    })
}
