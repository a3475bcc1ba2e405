//! Refuses watchpoints and trace filters that nothing in a launch file can match.

use crate::emulator::Launch;
use crate::launch_file::Home;
use crate::parser::ir::{Linkage, StateSpace, Variable};
use crate::trace::WARP_SIZE;
use crate::trace::analyzers::Watchpoint;
use crate::trace::sinks::Selection;
use crate::{Error, LaunchFile, Result};

/// For a watchpoint whose name has been found.
pub(super) fn check_watchpoint(file: &LaunchFile, watchpoint: &Watchpoint) -> Result<()> {
    let Watchpoint { name: Some(name), label, offset, .. } = watchpoint else { return Ok(()) };
    let buffer = file.plan.buffers.get(name).map(|index| &file.plan.buffers.list[index]);
    let buffer = buffer.filter(|it| it.home == Home::Allocation).map(|it| it.contents.size);
    let size = |variable: &Variable| match (variable.space, variable.linkage) {
        (StateSpace::Shared, Linkage::Extern) => {
            file.plan.steps.iter().map(|step| step.shape.shared_bytes.into()).max().unwrap_or(0)
        }
        _ => variable.size(),
    };
    let variables = file.modules().iter().flat_map(|ptx| &ptx.module().variables);
    let size = variables.filter(|it| it.name == *name).map(size).chain(buffer).max().unwrap_or(0);
    if *offset < size {
        return Ok(());
    }
    let error = Error::new(format!("`{}` has no byte {offset} to watch", label.as_ref().unwrap_or(name)));
    Err(error.note(format!("offsets count bytes from 0, and it has {size}")))
}

pub(super) fn check_selection(file: &LaunchFile, selection: &Selection) -> Result<()> {
    let traced = file.plan.steps.iter().filter(|step| {
        let name = &file.modules()[step.module].module()[step.kernel].name;
        selection.kernels.is_empty() || selection.kernels.contains(name)
    });
    let most = |count: fn(&Launch) -> u64| traced.clone().map(|step| count(&step.shape)).max().unwrap_or(0);
    for (filter, part, whole, most) in [
        (&selection.blocks, "block", "grid", most(|launch| launch.grid.volume())),
        (&selection.warps, "warp", "block", most(|launch| launch.block.volume().div_ceil(WARP_SIZE as u64))),
    ] {
        if let Some(first) = filter.iter().map(|numbers| *numbers.0.start()).find(|&first| first >= most) {
            let error = Error::new(format!("there is no {part} {first} to trace"));
            return Err(error.note(format!("{part}s count from 0, and the largest {whole} has {most}")));
        }
    }
    Ok(())
}
