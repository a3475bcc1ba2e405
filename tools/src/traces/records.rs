//! What JSON Lines and Parquet both say of a trace, a launch and an instruction.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::trace::analyzers::Place;
use crate::trace::sinks::{Class, Selection};
use crate::trace::{LaunchInfo, Role, Site, TraceEvent};

/// The version of both formats.
pub(super) const FORMAT: u32 = 1;

#[derive(Debug, Serialize)]
pub(super) struct Header {
    format: u32,
    values: bool,
    filters: BTreeMap<&'static str, Vec<String>>,
}

#[derive(Debug, PartialEq, Serialize)]
pub(super) struct LaunchRecord {
    kernel: String,
    grid: [u32; 3],
    block_size: [u32; 3],
    cluster: [u32; 3],
    shared: u32,
    first_block: u64,
    blocks_run: u64,
    memory: Vec<Memory>,
}

#[derive(Debug, PartialEq, Serialize)]
struct Memory {
    name: String,
    space: String,
    address: u64,
    size: u64,
}

/// The fields of an event that depend on its instruction alone.
#[derive(Debug, Serialize)]
pub(super) struct SiteRecord {
    pub kernel: String,
    pub pc: usize,
    pub ptx_line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_line: Option<u32>,
    pub class: &'static str,
    pub opcode: String,
    pub instruction: String,
}

impl Header {
    pub(super) fn new(selection: &Selection) -> Self {
        Self { format: FORMAT, values: selection.values, filters: selection.filters().collect() }
    }
}

impl LaunchRecord {
    pub(super) fn new(launch: &LaunchInfo) -> Self {
        let blocks = launch.only_blocks.clone().unwrap_or(0..launch.grid_dim.volume());
        let memory = launch.allocations.iter().map(|each| Memory {
            name: each.name.to_string(),
            space: each.space.to_string(),
            address: each.address,
            size: each.size,
        });
        Self {
            kernel: launch.code.kernel().name.clone(),
            grid: launch.grid_dim.into(),
            block_size: launch.block_dim.into(),
            cluster: launch.cluster_dim.into(),
            shared: launch.shared_bytes,
            first_block: blocks.start,
            blocks_run: blocks.end - blocks.start,
            memory: memory.collect(),
        }
    }
}

impl SiteRecord {
    /// One for each PC.
    pub(super) fn all(launch: &LaunchInfo) -> impl Iterator<Item = Self> {
        launch.code.sites().map(|site: Site<'_>| {
            let (source_file, source_line) = Place::new(&site).source.map(|it| (it.path, it.line)).unzip();
            Self {
                kernel: launch.code.kernel().name.clone(),
                pc: site.pc,
                ptx_line: site.ptx_line(),
                source_file,
                source_line,
                class: Class::of(site.instruction).name(),
                opcode: site.instruction.name().to_string(),
                instruction: site.module.display_instruction(site.body, site.instruction).to_string(),
            }
        })
    }
}

pub(super) fn is_branch(event: &TraceEvent<'_>) -> bool {
    event.taken.data | event.fallthrough.data != 0
}

/// A role's name, and the bytes that an mbarrier is told of.
pub(super) fn role(role: Role) -> (&'static str, Option<u32>) {
    match role {
        Role::Data => ("data", None),
        Role::TensorMap => ("map", None),
        Role::Mbarrier { bytes } => ("mbarrier", Some(bytes)),
        _ => ("other", None),
    }
}
