//! What a Python generator is shown. Each is a copy, and may be kept.

use ptxemu::parser::ir::Mnemonic;
use ptxemu::trace::{self, CodePlace, Site, Space, TraceEvent, WARP_SIZE, WantedOperands};
use pyo3::exceptions::PyLookupError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyRange};

pub(crate) type Triple = (u32, u32, u32);

pub(crate) fn triple(trace::Dim3 { x, y, z }: trace::Dim3) -> Triple {
    (x, y, z)
}

/// One PTX instruction.
#[pyclass(module = "ptxemu", frozen, get_all)]
pub(crate) struct Instruction {
    /// Its index in `LaunchInfo.instructions`.
    pc: usize,
    text: String,
    /// Without modifiers, as `ld`.
    opcode: String,
    is_guarded: bool,
    function: String,
    ptx_line: u32,
    source_file: Option<String>,
    source_line: Option<u32>,
}

impl From<Site<'_>> for Instruction {
    fn from(site: Site<'_>) -> Self {
        let place = CodePlace::from(site);
        let (source_file, source_line) = place.source.into_iter().next().unzip();
        Self {
            pc: site.pc,
            text: place.instruction,
            opcode: match &site.instruction.mnemonic {
                Mnemonic::Known(opcode) => opcode.to_string(),
                Mnemonic::Unknown(name) => name.to_string(),
            },
            is_guarded: site.instruction.guard.is_some(),
            function: ptxemu::demangle(&place.function),
            ptx_line: site.ptx_line(),
            source_file,
            source_line,
        }
    }
}

#[pymethods]
impl Instruction {
    fn __repr__(&self) -> String {
        format!("<Instruction `{}`, PTX line {}>", self.text, self.ptx_line)
    }
}

/// A launch that is about to run.
#[pyclass(module = "ptxemu", frozen, get_all)]
pub(crate) struct LaunchInfo {
    kernel: String,
    grid: Triple,
    block: Triple,
    pub(crate) instructions: Vec<Py<Instruction>>,
    /// The range of addresses of each buffer and variable outside shared memory, by name.
    buffers: Py<PyDict>,
}

impl LaunchInfo {
    pub(crate) fn new(py: Python<'_>, launch: &trace::LaunchInfo) -> PyResult<Self> {
        let buffers = PyDict::new(py);
        for each in launch.allocations.iter().filter(|each| each.space != Space::Shared) {
            let start = each.address as isize;
            buffers.set_item(&*each.name, PyRange::new(py, start, start + each.size as isize)?)?;
        }
        let instructions = launch.code.sites().map(|site| Py::new(py, Instruction::from(site)));
        Ok(Self {
            kernel: ptxemu::demangle(&launch.code.kernel().name),
            grid: triple(launch.grid_dim),
            block: triple(launch.block_dim),
            instructions: instructions.collect::<PyResult<_>>()?,
            buffers: buffers.unbind(),
        })
    }
}

/// Bytes that one lane touches.
#[pyclass(module = "ptxemu", frozen, get_all)]
pub(crate) struct Access {
    lane: u32,
    kind: String,
    space: String,
    address: u64,
    size: u32,
}

#[pymethods]
impl Access {
    fn __repr__(&self) -> String {
        let Self { lane, kind, space, address, size } = self;
        format!("<Access by lane {lane}: {kind} of {size} bytes at {space} {address:#x}>")
    }
}

/// One instruction, executed by one warp.
#[pyclass(module = "ptxemu", frozen)]
pub(crate) struct Event {
    #[pyo3(get)]
    instruction: Py<Instruction>,
    #[pyo3(get)]
    block: Triple,
    #[pyo3(get)]
    warp: u32,
    /// The lanes that reached the instruction, with lane 0 in bit 0.
    #[pyo3(get)]
    present: u32,
    /// Those of them whose guard holds.
    #[pyo3(get)]
    active: u32,
    /// At a branch, the lanes that jump.
    #[pyo3(get)]
    taken: u32,
    /// At a branch, the lanes that don't.
    #[pyo3(get)]
    fallthrough: u32,
    transfers: Vec<trace::Transfer>,
    /// By operand and part.
    values: Vec<((usize, usize), [u64; WARP_SIZE])>,
}

impl Event {
    pub(crate) fn new(event: &TraceEvent<'_>, instruction: Py<Instruction>, wanted: WantedOperands) -> Self {
        let transfer = |(lane, space, address)| {
            Some(trace::Transfer::new(lane as u32, space, event.memory_access?, address, event.memory_size))
        };
        let parts = |operand| {
            let bits = move |part| event.result(operand, part).or_else(|| event.source(operand, part));
            (0..).map_while(move |part| Some(((operand, part), bits(part)?)))
        };
        Self {
            instruction,
            block: triple(event.block_id),
            warp: event.warp,
            present: event.present.data,
            active: event.active.data,
            taken: event.taken.data,
            fallthrough: event.fallthrough.data,
            transfers: match event.transfers {
                [] => event.accesses().filter_map(transfer).collect(),
                transfers => transfers.to_vec(),
            },
            values: set_bits(wanted.sources).flat_map(parts).collect(),
        }
    }
}

#[pymethods]
impl Event {
    /// What its lanes read and write.
    #[getter]
    fn accesses(&self) -> Vec<Access> {
        let access = |each: &trace::Transfer| Access {
            lane: each.lane,
            kind: each.access.to_string(),
            space: each.space.to_string(),
            address: each.address,
            size: each.size,
        };
        self.transfers.iter().map(access).collect()
    }

    /// An operand's bits, by active lane.
    #[pyo3(signature = (operand, part = 0))]
    fn values<'py>(&self, py: Python<'py>, operand: usize, part: usize) -> PyResult<Bound<'py, PyDict>> {
        let Some((_, bits)) = self.values.iter().find(|(key, _)| *key == (operand, part)) else {
            let text = &self.instruction.get().text;
            return Err(PyLookupError::new_err(format!(
                "part {part} of operand {operand} of `{text}` has no value, or `operands` didn't ask for it"
            )));
        };
        pyo3::types::IntoPyDict::into_py_dict(set_bits(self.active).map(|lane| (lane, bits[lane])), py)
    }

    fn __repr__(&self) -> String {
        let (text, Self { block, warp, active, .. }) = (&self.instruction.get().text, self);
        format!("<Event `{text}`, block {block:?}, warp {warp}, active {active:#010x}>")
    }
}

fn set_bits(word: u32) -> impl Iterator<Item = usize> {
    (0..32).filter(move |bit| word >> bit & 1 == 1)
}
