//! `info warps` and `info lanes`.

use super::Shell;
use super::columns::columns;
use crate::Result;
use crate::debugger::Target;
use crate::debugger::target::WARP;
use crate::emulator::debug::{Doing, Lanes};

/// The PC, the line and the state of some lanes.
fn cells(target: &Target<'_>, lanes: Option<&Lanes>) -> Result<[String; 3]> {
    let (unit, code) = (target.unit()?, target.stopped()?.code());
    let Some(Lanes { stack, doing, .. }) = lanes else { return Ok(["", "", "exited"].map(str::to_owned)) };
    let line = unit.trail(code, &stack[..1]).last().map(|&line| unit.cite(line));
    let state = match doing {
        Doing::Running => "running",
        Doing::Ready => "ready",
        Doing::Starting => "ready to start",
        Doing::Waiting(why) => why,
    };
    Ok([stack[0].to_string(), line.unwrap_or_default(), state.to_owned()])
}

fn mark(is_in_focus: bool) -> String {
    if is_in_focus { "*" } else { "" }.to_owned()
}

pub(super) fn warps(_: &mut Shell, target: &mut Target<'_>, _: &str) -> Result<String> {
    let (stopped, focus) = (target.stopped()?, target.state.focus.thread);
    let mut rows = vec![["", "block", "warp", "lanes", "pc", "line", "state"].map(str::to_owned).to_vec()];
    for block in stopped.blocks() {
        for warp in 0..target.warps_per_block()? {
            let paths = stopped.paths(block, warp);
            for lanes in paths.iter().map(Some).chain(paths.is_empty().then_some(None)) {
                let mask = lanes.map_or(0, |lanes| lanes.mask);
                let is_in_focus = (block, warp) == (focus.block, focus.number / WARP)
                    && mask >> (focus.number % WARP) & 1 != 0;
                let who = [mark(is_in_focus), block.to_string(), warp.to_string(), format!("{mask:#010x}")];
                rows.push(who.into_iter().chain(cells(target, lanes)?).collect());
            }
        }
    }
    Ok(columns(rows))
}

/// Neighbours that are in one path share a line.
pub(super) fn lanes(_: &mut Shell, target: &mut Target<'_>, _: &str) -> Result<String> {
    let (focus, size) = (target.state.focus.thread, target.launch()?.block_dim);
    let paths = target.stopped()?.paths(focus.block, focus.number / WARP);
    let path_of = |number: u32| paths.iter().position(|lanes| lanes.mask >> (number % WARP) & 1 != 0);
    let numbers: Vec<_> = target.warp_of(focus)?.map(|thread| thread.number).collect();
    let mut rows = vec![["", "lanes", "threads", "pc", "line", "state"].map(str::to_owned).to_vec()];
    for run in numbers.chunk_by(|&a, &b| path_of(a) == path_of(b)) {
        let span = |show: &dyn Fn(u32) -> String| match *run {
            [first, .., last] => format!("{}-{}", show(first), show(last)),
            _ => show(run[0]),
        };
        let who = [
            mark(run.contains(&focus.number)),
            span(&|it| (it % WARP).to_string()),
            span(&|it| size.point(it.into()).to_string()),
        ];
        rows.push(who.into_iter().chain(cells(target, path_of(run[0]).map(|nth| &paths[nth]))?).collect());
    }
    Ok(columns(rows))
}
