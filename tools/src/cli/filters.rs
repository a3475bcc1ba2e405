//! Watchpoints and trace filters that can match nothing, which would pass for a kernel that did nothing.

use serde::{Deserialize, Serialize};

use super::analyzers;
use crate::launch_file::Home;
use crate::parser::ir::{Linkage, StateSpace, Variable};
use crate::trace::analyzers::Watchpoint;
use crate::trace::sinks::Selection;
use crate::trace::{Dim3, WARP_SIZE};
use crate::{Error, LaunchFile, Ptx, Result, demangle};

/// [`check_offsets`], with the sizes that a launch file's buffers and variables have.
pub(super) fn check_watchpoints(file: &LaunchFile, found: &[Watchpoint]) -> Result<()> {
    let size = |variable: &Variable| match (variable.space, variable.linkage) {
        (StateSpace::Shared, Linkage::Extern) if !may_have_children(file) => {
            file.plan.steps.iter().map(|step| step.shape.shared_bytes.into()).max().unwrap_or(0)
        }
        _ => greatest_size(variable),
    };
    check_offsets(found, |name| {
        let buffer = file.plan.buffers.get(name).map(|index| &file.plan.buffers.list[index]);
        let buffer = buffer.filter(|it| it.home == Home::Allocation).map(|it| it.contents.size);
        let variables = file.modules().iter().flat_map(analyzers::variables);
        variables.filter(|it| it.name == name).map(size).chain(buffer).max().unwrap_or(0)
    })
}

/// In any launch. An external variable's declaration may not say.
pub(super) fn greatest_size(variable: &Variable) -> u64 {
    if variable.linkage == Linkage::Extern { u64::MAX } else { variable.size() }
}

/// For all that one `--watch` may mean. Of several variables with one name, it is enough that one is large enough.
pub(super) fn check_offsets(found: &[Watchpoint], size: impl Fn(&str) -> u64) -> Result<()> {
    let check = |watchpoint: &Watchpoint| match watchpoint {
        Watchpoint { name: Some(name), label, offset, .. } if *offset >= size(name) => {
            let error =
                Error::new(format!("`{}` has no byte {offset} to watch", label.as_ref().unwrap_or(name)));
            Err(error.note(format!("offsets count bytes from 0, and it has {}", size(name))))
        }
        _ => Ok(()),
    };
    found.iter().map(check).reduce(Result::or).unwrap_or(Ok(()))
}

/// Refuses what can be told before the run. The shapes of child launches can't.
pub(super) fn check_selection(file: &LaunchFile, selection: &Selection) -> Result<()> {
    if may_have_children(file) {
        return Ok(());
    }
    let mut extent = Extent::default();
    for step in &file.plan.steps {
        let kernel = &file.modules()[step.module].module()[step.kernel];
        extent.add(selection, &kernel.name, step.shape.grid, step.shape.block);
    }
    extent.idle(selection).map_or(Ok(()), Err)
}

/// Whether a module declares the device runtime's `cudaLaunchDevice`, by any of its names.
fn may_have_children(file: &LaunchFile) -> bool {
    let declares = |ptx: &Ptx| ptx.module().functions.iter().any(|it| it.name.contains("LaunchDevice"));
    file.modules().iter().any(declares)
}

/// The greatest sizes among the launches that a trace takes.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Extent {
    blocks: u64,
    /// In a block.
    warps: u64,
}

impl Extent {
    /// Takes a launch in, if its kernel is selected.
    pub(super) fn add(&mut self, selection: &Selection, kernel: &String, grid: Dim3, block: Dim3) {
        if selection.kernels.is_empty() || selection.kernels.contains(kernel) {
            self.widen(Self { blocks: grid.volume(), warps: block.volume().div_ceil(WARP_SIZE as u64) });
        }
    }

    pub(super) fn widen(&mut self, other: Self) {
        (self.blocks, self.warps) = (self.blocks.max(other.blocks), self.warps.max(other.warps));
    }

    /// The complaint about the first filter that none of those launches can match.
    pub(super) fn idle(self, selection: &Selection) -> Option<Error> {
        if let Some(kernel) = selection.kernels.first().filter(|_| self.blocks == 0) {
            return Some(Error::new(format!("there is no launch of `{}` to trace", demangle(kernel))));
        }
        let filters = [
            (&selection.blocks, "block", "grid", self.blocks),
            (&selection.warps, "warp", "block", self.warps),
        ];
        filters.into_iter().find_map(|(filter, part, whole, most)| {
            let first = filter.iter().map(|numbers| *numbers.0.start()).find(|&first| first >= most)?;
            let error = Error::new(format!("there is no {part} {first} to trace"));
            Some(error.note(format!("{part}s count from 0, and the largest {whole} has {most}")))
        })
    }
}
