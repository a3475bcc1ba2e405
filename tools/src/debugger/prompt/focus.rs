//! Choosing a thread, and one of its frames.

use super::columns::columns;
use super::commands::count;
use super::{Shell, stops};
use crate::debugger::Target;
use crate::debugger::target::{Focus, WARP};
use crate::emulator::debug::Thread;
use crate::names::unknown;
use crate::trace::Dim3;
use crate::{Error, Result};

/// A number, or coordinates, within a box.
fn point(what: &str, text: &str, size: Dim3) -> Result<Dim3> {
    let parts: Option<Vec<u32>> =
        text.trim_matches(['(', ')']).split(',').map(|part| part.parse().ok()).collect();
    let point = match *parts.unwrap_or_default() {
        [index] => Some(size.point(index.into())).filter(|_| u64::from(index) < size.volume()),
        [x, y] => Some(Dim3::new(x, y, 0)),
        [x, y, z] => Some(Dim3::new(x, y, z)),
        _ => return Err(Error::new(format!("`{what}` takes a number, or X,Y[,Z] without spaces"))),
    };
    let inside = point.filter(|point| point.x < size.x && point.y < size.y && point.z < size.z);
    inside.ok_or_else(|| {
        Error::new(format!("there is no {what} {text}"))
            .note(format!("they count from 0, and there are {}", size.volume()))
    })
}

pub(super) fn focus(shell: &mut Shell, target: &mut Target<'_>, text: &str) -> Result<String> {
    let (launch, mut words) = (target.launch()?, text.split_whitespace());
    let Thread { mut block, number } = target.state.focus.thread;
    let (mut warp, mut lane) = (number / WARP, None);
    while let Some(what) = words.next() {
        let mut value = |size| point(what, words.next().unwrap_or_default(), size);
        match what {
            "block" => block = value(launch.grid_dim)?,
            "warp" => warp = value(target.warps_per_block()?.into())?.x,
            "lane" => lane = Some(value(WARP.into())?.x),
            "thread" => {
                let number = launch.block_dim.index(value(launch.block_dim)?) as u32;
                (warp, lane) = (number / WARP, Some(number % WARP));
            }
            _ => return Err(unknown("coordinate", what, ["block", "warp", "lane", "thread"])),
        }
    }
    if !target.stopped()?.blocks().any(|it| it == block) {
        let help = format!(
            "blocks run one after another; `tbreak PLACE if block == {}` stops in it",
            launch.grid_dim.index(block)
        );
        return Err(Error::new(format!("block {block} isn't running")).help(help));
    }
    let thread =
        lane.map_or_else(|| target.speaker(block, warp), |lane| Thread { block, number: warp * WARP + lane });
    if u64::from(thread.number) >= launch.block_dim.volume() {
        return Err(Error::new(format!("warp {warp} has no lane {}", thread.number % WARP)));
    }
    if !text.is_empty() {
        target.state.focus = Focus::on(thread);
    }
    shell.shown = Default::default();
    stops::position(shell, target)
        .or_else(|_| Ok(format!("[{}, which has exited]\n", target.describe(thread)?)))
}

pub(super) fn backtrace(_: &mut Shell, target: &mut Target<'_>, _: &str) -> Result<String> {
    let (unit, Focus { thread, frame: chosen }) = (target.unit()?, target.state.focus);
    Ok(columns(target.frames(thread)?.into_iter().enumerate().map(|(nth, frame)| {
        let how = if frame.is_inlined { "inlined".to_owned() } else { format!("pc {}", frame.pc) };
        vec![
            format!("{} #{nth}", if nth == chosen { '*' } else { ' ' }),
            frame.name,
            unit.cite(frame.line),
            how,
        ]
    })))
}

pub(super) fn frame(shell: &mut Shell, target: &mut Target<'_>, text: &str) -> Result<String> {
    let number = if text.is_empty() { Ok(target.state.focus.frame as i64) } else { text.parse() };
    choose(shell, target, number.map_err(|_| Error::new(format!("`{text}` isn't a frame's number")))?)
}

pub(super) fn shift(
    shell: &mut Shell,
    target: &mut Target<'_>,
    text: &str,
    direction: i64,
) -> Result<String> {
    choose(shell, target, target.state.focus.frame as i64 + direction * i64::from(count(text)?))
}

fn choose(shell: &mut Shell, target: &mut Target<'_>, number: i64) -> Result<String> {
    let frames = target.frames(target.state.focus.thread)?.len();
    let missing = || {
        Error::new(format!("there is no frame {number}"))
            .note(format!("the innermost is 0, and the outermost {}", frames - 1))
    };
    target.state.focus.frame =
        usize::try_from(number).ok().filter(|&number| number < frames).ok_or_else(missing)?;
    shell.shown.function.clear();
    stops::position(shell, target)
}
