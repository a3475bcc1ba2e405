//! Kernel nodes, and their attributes.

use super::{Parameters, export_type};
use crate::contexts::Context;
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::graphs::graph::Node;
use crate::graphs::operation::Operation;
use crate::launches::attribute::{self, Attribute};
use crate::launches::{Arguments, AttributeValue, Configuration, KernelLaunch, Sizes};
use crate::modules::Function;
use crate::objects::Handle;
use crate::thread;

/// `cudaKernelNodeParams`, and the first version of `CUDA_KERNEL_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Basic {
    function: Handle<Function>,
    grid: Sizes,
    block: Sizes,
    shared_bytes: u32,
    each: In<In<u8>>,
    extra: In<In<u8>>,
}

/// The later versions, in which a library's kernel may stand in for the function.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct WithKernel {
    basic: Basic,
    kernel: Handle<Function>,
    context: Handle<Context>,
}

impl Parameters for Basic {
    fn operation(self, old: Option<&Operation>) -> Result<Operation> {
        let attributes = if let Some(Operation::Kernel(old)) = old { &old.attributes[..] } else { &[] };
        let (function, arguments) =
            (Function::get(self.function)?, Arguments::either(self.each, self.extra)?);
        let Self { grid, block, shared_bytes, .. } = self;
        let how = Configuration { grid, block, shared_bytes: shared_bytes.into(), stream: Handle::NULL };
        KernelLaunch::new(function, how, attributes, arguments).map(Operation::Kernel)
    }

    fn of(node: &Node) -> Result<Self> {
        let kernel = launch_of(node)?;
        let function =
            if thread::call().runtime { kernel.function.runtime_name()? } else { kernel.function.handle };
        let Configuration { grid, block, .. } = kernel.configuration();
        let (each, extra) = kernel.lend_arguments(&mut node.lent.lock());
        Ok(Self { function, grid, block, shared_bytes: kernel.launch.shared_bytes, each, extra })
    }
}

impl Parameters for WithKernel {
    fn operation(self, old: Option<&Operation>) -> Result<Operation> {
        let function = if self.basic.function.is_null() { self.kernel } else { self.basic.function };
        Basic { function, ..self.basic }.operation(old)
    }

    fn of(node: &Node) -> Result<Self> {
        let function = launch_of(node)?.function;
        Ok(Self {
            basic: Basic::of(node)?,
            kernel: function.library_kernel(),
            context: function.context.handle,
        })
    }
}

pub(super) fn export(table: &mut Table) {
    export_type::<Basic>(
        table,
        [
            "cuGraphAddKernelNode cudaGraphAddKernelNode",
            "cuGraphKernelNodeGetParams cudaGraphKernelNodeGetParams",
            "cuGraphKernelNodeSetParams cudaGraphKernelNodeSetParams",
            "cuGraphExecKernelNodeSetParams cudaGraphExecKernelNodeSetParams",
        ],
    );
    export_type::<WithKernel>(
        table,
        [
            "cuGraphAddKernelNode_v2",
            "cuGraphKernelNodeGetParams_v2",
            "cuGraphKernelNodeSetParams_v2",
            "cuGraphExecKernelNodeSetParams_v2",
        ],
    );
    table.add("cuGraphKernelNodeGetAttribute cudaGraphKernelNodeGetAttribute", get_attribute);
    table.add("cuGraphKernelNodeSetAttribute cudaGraphKernelNodeSetAttribute", set_attribute);
    table.add(
        "cuGraphKernelNodeCopyAttributes cudaGraphKernelNodeCopyAttributes",
        |to, from: Handle<Node>| {
            let copied = launch_of(&*from.argument()?)?.attributes;
            change_attributes(to, |attributes| *attributes = copied)
        },
    );
}

fn launch_of(node: &Node) -> Result<KernelLaunch> {
    if let Operation::Kernel(launch) = node.operation() { Ok(launch) } else { Err(Error::INVALID_VALUE) }
}

fn get_attribute(node: Handle<Node>, id: u32, to: Out<AttributeValue>) -> Result<()> {
    require(attribute::OF_NODES.contains(&id))?;
    to.set(launch_of(&*node.argument()?)?.attribute(id))
}

fn set_attribute(node: Handle<Node>, id: u32, value: In<AttributeValue>) -> Result<()> {
    let value = require(attribute::OF_NODES.contains(&id)).and(value.get())?;
    change_attributes(node, |attributes| {
        attributes.retain(|attribute| attribute.id != id);
        attributes.push(Attribute { id, value });
    })
}

fn change_attributes(node: Handle<Node>, change: impl FnOnce(&mut Vec<Attribute>)) -> Result<()> {
    let node = node.argument()?;
    let mut launch = launch_of(&node)?;
    change(&mut launch.attributes);
    node.set(Operation::Kernel(launch.reshaped()?))
}
