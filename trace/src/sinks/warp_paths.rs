//! A picture of each warp's way through the code.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use crate::segments::{Names, Segments};
use crate::{Dim3, LaunchInfo, Site, Subscription, TraceEvent, TraceGenerator, WARP_SIZE, forked};

/// Draws the lanes with which each warp runs each basic block, as text that suits a snapshot test.
///
/// ```text
/// kernel if_else
///
/// block (0,0,0) warp 0
///   ########  if_else  split
///   .#.#.#.#  ODD
///   #.#.#.#.  EVEN
///   ########  DONE  join
/// ```
///
/// Its `Display` covers every launch that it has watched. The text names labels and functions, and no PC,
/// address or file, and is the same on any number of threads. It keeps every step of every warp, so it is
/// for small launches.
#[derive(Clone, Debug, Default)]
pub struct WarpPaths {
    launches: Vec<Picture>,
}

#[derive(Clone, Debug)]
struct Picture {
    launch: LaunchInfo,
    segments: Arc<Segments>,
    /// By the block's index and the warp.
    warps: BTreeMap<(u64, u32), Vec<Step>>,
}

/// One run of a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Step {
    segment: usize,
    lanes: u32,
    depth: u32,
    joins: bool,
    splits: bool,
}

impl TraceGenerator for WarpPaths {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        let segments = Arc::new(Segments::new(&launch.code));
        // Only the code and the shape are kept, so that the device needn't copy its list of buffers.
        let launch = LaunchInfo::new(Arc::clone(&launch.code), launch.grid_dim, launch.block_dim);
        self.launches.push(Picture { launch, segments, warps: BTreeMap::new() });
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        let bounds =
            |picture: &Picture| picture.segments.starts_at(site.pc) || picture.segments.ends_at(site.pc);
        Subscription::before_if(self.launches.last().is_some_and(bounds))
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        let Some(Picture { segments, warps, .. }) = self.launches.last_mut() else { return };
        let steps = warps.entry((event.grid_dim.index(event.block_id), event.warp)).or_default();
        let (segment, lanes, depth) =
            (segments.index(event.pc), event.present.data, event.context_stack_size);
        if segments.starts_at(event.pc) {
            steps.push(Step { segment, lanes, depth, joins: event.reconvergence.merged > 0, splits: false });
        }
        // Other lanes may have run since these began the segment, if they had to wait inside it.
        if event.reconvergence.split > 0
            && let Some(step) = steps.iter_mut().rfind(|step| step.lanes & lanes != 0)
        {
            step.splits = true;
        }
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        let Picture { launch, segments, .. } = self.launches.last()?;
        let picture =
            Picture { launch: launch.clone(), segments: Arc::clone(segments), warps: BTreeMap::new() };
        Some(Box::new(Self { launches: vec![picture] }))
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        if let (Some(picture), Some(mut other)) =
            (self.launches.last_mut(), forked::<Self>(fork).launches.pop())
        {
            picture.warps.append(&mut other.warps);
        }
    }
}

impl fmt::Display for WarpPaths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, picture) in self.launches.iter().enumerate() {
            write!(f, "{}{picture}", if index == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}

impl fmt::Display for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "kernel {}", self.launch.code.kernel().name)?;
        let mut names = Names::new(&self.launch.code);
        let names: Vec<_> = self.segments.iter().map(|pcs| names.next(pcs.start)).collect();
        let mut drawn: HashMap<&[Step], (Dim3, u32)> = HashMap::new();
        for (&(block, warp), steps) in &self.warps {
            let block = self.launch.grid_dim.point(block);
            match *drawn.entry(steps).or_insert((block, warp)) {
                first if first == (block, warp) => {
                    writeln!(f, "\nblock {block} warp {warp}")?;
                    self.draw(f, steps, &names)?;
                }
                (other_block, other_warp) => {
                    writeln!(f, "block {block} warp {warp}: as block {other_block} warp {other_warp}")?;
                }
            }
        }
        Ok(())
    }
}

impl Picture {
    fn draw(&self, f: &mut fmt::Formatter<'_>, steps: &[Step], names: &[String]) -> fmt::Result {
        let width = self.launch.block_dim.volume().min(WARP_SIZE as u64);
        for run in steps.chunk_by(|one, next| one == next) {
            let Step { segment, lanes, depth, joins, splits } = run[0];
            let lanes: String =
                (0..width).map(|lane| if lanes >> lane & 1 == 1 { '#' } else { '.' }).collect();
            write!(f, "  {lanes}{}{}", "  ".repeat(depth as usize), names[segment])?;
            write!(f, "{}{}", if joins { "  join" } else { "" }, if splits { "  split" } else { "" })?;
            if run.len() > 1 { writeln!(f, "  x{}", run.len()) } else { writeln!(f) }?;
        }
        Ok(())
    }
}
