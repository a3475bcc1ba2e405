//! Trying a guess out: whether it runs, and how much of each buffer it reaches.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::emulator::{Options, Progress};
use crate::trace::{Allocation, LaunchInfo, Site, Space, Subscription, TraceEvent, TraceGenerator};
use crate::{LaunchFile, Result};

/// A trial is cut short after this many warp instructions, so that a guess is the same on every machine.
const MAX_INSTRUCTIONS: u64 = 1_000_000;
const MAX_TIME: Duration = Duration::from_secs(10);

/// The bytes that the run reaches in each buffer, by name.
pub(super) fn try_out(file: &LaunchFile, options: &Options) -> Result<FxHashMap<String, u64>> {
    let mut options = options.clone();
    options.timeout = Some(options.timeout.map_or(MAX_TIME, |timeout| timeout.min(MAX_TIME)));
    options.progress = Arc::default();
    let mut footprint =
        Footprint { buffers: Vec::new(), instructions: 0, progress: Arc::clone(&options.progress) };
    file.run(options, &mut [&mut footprint])?;
    let reached = footprint.buffers.into_iter().filter(|&(_, reached)| reached > 0);
    Ok(reached.map(|(buffer, reached)| (buffer.name.to_string(), reached)).collect())
}

struct Footprint {
    /// In order of address.
    buffers: Vec<(Allocation, u64)>,
    instructions: u64,
    progress: Arc<Progress>,
}

impl Footprint {
    fn touch(&mut self, address: u64, size: u32) {
        let after = self.buffers.partition_point(|(buffer, _)| buffer.address <= address);
        if let Some((buffer, reached)) = self.buffers[..after].last_mut()
            && address - buffer.address < buffer.size
        {
            *reached = (address - buffer.address + u64::from(size)).max(*reached);
        }
    }
}

impl TraceGenerator for Footprint {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        let global = launch.allocations.iter().filter(|allocation| allocation.space == Space::Global);
        self.buffers = global.map(|buffer| (buffer.clone(), 0)).collect();
        self.buffers.sort_by_key(|(buffer, _)| buffer.address);
    }

    fn subscribe(&self, _: &Site<'_>) -> Subscription {
        Subscription::BEFORE
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        self.instructions += 1;
        if self.instructions == MAX_INSTRUCTIONS {
            self.progress.interrupt();
        }
        if matches!(event.memory_space, Some(Space::Global | Space::Generic)) {
            event.memory_addresses.iter().for_each(|&address| self.touch(address, event.memory_size));
        }
        for transfer in event.transfers.iter().filter(|transfer| transfer.space == Space::Global) {
            self.touch(transfer.address, transfer.size);
        }
    }
}
