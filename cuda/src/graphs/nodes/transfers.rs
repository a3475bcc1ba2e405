//! Nodes that copy and fill memory.

use super::{Parameters, Place, Target, export_type};
use crate::copies::{Ends, Fill, Transfer, driver, runtime};
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::graphs::graph::Node;
use crate::graphs::operation::Operation;

#[derive(Clone)]
pub(crate) struct Copying {
    pub transfer: Transfer,
    /// As they were at first. They may have been freed by the time of an update.
    pub ends_on_host: Ends<bool>,
    given: Given,
}

/// The program's own description, which tells of corners and arrays as a transfer doesn't.
#[derive(Clone, Copy)]
enum Given {
    Nothing,
    ToDriver(driver::VolumeCopy),
    ToRuntime(runtime::VolumeCopy),
}

impl Copying {
    pub(crate) fn is_line(&self) -> bool {
        self.transfer.extent.height == 1 && self.transfer.extent.depth == 1
    }

    fn of(node: &Node) -> Result<Box<Self>> {
        if let Operation::Copy(copying) = node.operation() { Ok(copying) } else { Err(Error::INVALID_VALUE) }
    }
}

impl Operation {
    pub(in crate::graphs) fn copy(transfer: Transfer) -> Result<Self> {
        described_copy(transfer, Given::Nothing)
    }
}

fn described_copy(transfer: Transfer, given: Given) -> Result<Operation> {
    require(transfer.extent.bytes() != 0)?;
    let Ends { to, from } = transfer.spans()?;
    Ok(Operation::Copy(Box::new(Copying {
        transfer,
        ends_on_host: Ends { to: to.is_on_host(), from: from.is_on_host() },
        given,
    })))
}

impl Parameters for driver::VolumeCopy {
    fn operation(self, _: Option<&Operation>) -> Result<Operation> {
        described_copy(self.transfer()?, Given::ToDriver(self))
    }

    fn of(node: &Node) -> Result<Self> {
        let Copying { transfer, ends_on_host, given } = *Copying::of(node)?;
        Ok(if let Given::ToDriver(given) = given { given } else { Self::describing(&transfer, ends_on_host) })
    }
}

impl Parameters for runtime::VolumeCopy {
    fn operation(self, _: Option<&Operation>) -> Result<Operation> {
        described_copy(self.transfer()?, Given::ToRuntime(self.without_widths()))
    }

    fn of(node: &Node) -> Result<Self> {
        let Copying { transfer, given, .. } = *Copying::of(node)?;
        Ok(if let Given::ToRuntime(given) = given { given } else { Self::describing(&transfer) })
    }
}

/// `CUDA_MEMSET_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Filling {
    address: u64,
    pitch: u64,
    value: u32,
    element_bytes: u32,
    width: u64,
    height: u64,
}

impl Parameters for Filling {
    fn operation(self, _: Option<&Operation>) -> Result<Operation> {
        let Self { address, pitch, value, element_bytes, width, height } = self;
        require(matches!(element_bytes, 1 | 2 | 4) && width != 0 && height != 0)?;
        let fill = Fill { value, ..Fill::plane(address, pitch, value, element_bytes.into(), width, height) };
        fill.span().map(|_| Operation::Fill(fill))
    }

    fn of(node: &Node) -> Result<Self> {
        let Operation::Fill(Fill { to, extent, value, element_bytes }) = node.operation() else {
            return Err(Error::INVALID_VALUE);
        };
        let (width, height) = (extent.width / element_bytes, extent.height);
        Ok(Self {
            address: to.address,
            pitch: to.row_pitch,
            value,
            element_bytes: element_bytes as u32,
            width,
            height,
        })
    }
}

pub(super) fn export(table: &mut Table) {
    export_type::<Filling>(
        table,
        [
            "cuGraphAddMemsetNode cudaGraphAddMemsetNode",
            "cuGraphMemsetNodeGetParams cudaGraphMemsetNodeGetParams",
            "cuGraphMemsetNodeSetParams cudaGraphMemsetNodeSetParams",
            "cuGraphExecMemsetNodeSetParams cudaGraphExecMemsetNodeSetParams",
        ],
    );
    export_type::<driver::VolumeCopy>(
        table,
        [
            "cuGraphAddMemcpyNode",
            "cuGraphMemcpyNodeGetParams",
            "cuGraphMemcpyNodeSetParams",
            "cuGraphExecMemcpyNodeSetParams",
        ],
    );
    export_type::<runtime::VolumeCopy>(
        table,
        [
            "cudaGraphAddMemcpyNode",
            "cudaGraphMemcpyNodeGetParams",
            "cudaGraphMemcpyNodeSetParams",
            "cudaGraphExecMemcpyNodeSetParams",
        ],
    );

    /// The three functions that take the arguments of one of the runtime's copies.
    macro_rules! export_copy {
        ($suffix:literal, $transfer:path, $($argument:ident),*) => {
            table.add(concat!("cudaGraphAddMemcpyNode", $suffix), |to, graph, after, count, $($argument),*| {
                Place::new(to, graph, after, count).add(Operation::copy($transfer($($argument),*)?)?)
            });
            table.add(concat!("cudaGraphMemcpyNodeSetParams", $suffix), |node, $($argument),*| {
                Target::InGraph(node).change(|_| Operation::copy($transfer($($argument),*)?))
            });
            table.add(concat!("cudaGraphExecMemcpyNodeSetParams", $suffix), |executable, node, $($argument),*| {
                Target::InExecutable(executable, node).change(|_| Operation::copy($transfer($($argument),*)?))
            });
        };
    }
    export_copy!("1D", runtime::line, target, source, bytes, direction);
    export_copy!("ToSymbol", runtime::to_symbol, symbol, source, bytes, offset, direction);
    export_copy!("FromSymbol", runtime::from_symbol, target, symbol, bytes, offset, direction);
}
