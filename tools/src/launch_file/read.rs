//! A launch file's top level, and its launches.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::argument::{Packer, check_count};
use super::expect::Expectation;
use super::node::{Entry, Node, parse_document};
use super::{Plan, Step};
use crate::emulator::Launch;
use crate::source::Source;
use crate::trace::Dim3;
use crate::{Error, Ptx, Result};

const FORMAT: u64 = 1;

pub(super) fn plan(source: &Arc<Source>, module: Option<Ptx>) -> Result<Plan> {
    let document = parse_document(source)?;
    let top = Node::new(source, &document);
    // A later format may have other keys, so this comes before they are checked.
    if let Some(format) = top.get("format")
        && format.unsigned::<u64>()? != FORMAT
    {
        return Err(format.error(format!("this ptxemu reads launch files of format {FORMAT} only")));
    }
    top.allow_keys(&[
        "format",
        "module",
        "outputs",
        "buffers",
        "symbols",
        "launch",
        "expect",
        "expect_stdout",
    ])?;

    let mut reader = Reader::default();
    reader.plan.source = Some(Arc::clone(source));
    match module {
        Some(module) => reader.plan.modules.push(module),
        None => _ = top.optional("module", |node| reader.module(node))?,
    }
    reader.default_module = reader.plan.modules.first().cloned();
    reader.memory(top)?;

    let nothing = || Error::new(format!("{} has no `[[launch]]`", source.path.display()));
    let launches = top.get("launch").ok_or_else(nothing)?;
    if launches.value().is_table() {
        return Err(launches.error("launches are a list: write `[[launch]]`"));
    }
    reader.plan.steps = launches.list(|table| reader.step(table))?;
    reader.expectations(top)?;
    Ok(reader.plan)
}

#[derive(Default)]
struct Reader {
    plan: Plan,
    default_module: Option<Ptx>,
    /// One file is one module, with one set of variables, however its path is spelt.
    module_indices: FxHashMap<PathBuf, usize>,
}

impl Reader {
    fn module(&mut self, node: Node<'_>) -> Result<usize> {
        let path = node.path()?;
        let identity = path.canonicalize().unwrap_or_else(|_| path.clone());
        let index = *self.module_indices.entry(identity).or_insert(self.plan.modules.len());
        if index == self.plan.modules.len() {
            self.plan.modules.push(node.blame(Ptx::load(path))?);
        }
        Ok(index)
    }

    fn memory(&mut self, top: Node<'_>) -> Result<()> {
        let (buffers, module) = (&mut self.plan.buffers, self.default_module.as_ref());
        top.optional("buffers", |table| buffers.read_buffers(table))?;
        let every_buffer = 0..buffers.list.len();
        top.optional("symbols", |table| buffers.read_symbols(table, module))?;
        let output = |name: Node<'_>| buffers.find_result(name.string()?, module, name.place());
        let listed = top.optional("outputs", |names| names.list(output))?;
        self.plan.outputs = listed.unwrap_or_else(|| every_buffer.collect());
        Ok(())
    }

    fn step(&mut self, table: Node<'_>) -> Result<Step> {
        let keys = [
            "kernel",
            "module",
            "grid",
            "block",
            "cluster",
            "shared",
            "cooperative",
            "repeat",
            "args",
            "bounds",
        ];
        table.allow_keys(&keys)?;
        let module = match table.get("module") {
            Some(node) => self.module(node)?,
            None if self.default_module.is_some() => 0,
            None => return Err(table.error("this launch has no `module`, and neither has the file")),
        };
        let ptx = &self.plan.modules[module];
        let name = table.optional("kernel", Node::string)?;
        let kernel = table.get("kernel").unwrap_or(table).blame(ptx.kernel(name))?;

        let mut shape = Launch::new(sizes(table.required("grid")?)?, sizes(table.required("block")?)?);
        shape.cluster = table.optional("cluster", sizes)?;
        shape.shared_bytes = table.optional("shared", Node::unsigned)?.unwrap_or(0);
        shape.cooperative = table.optional("cooperative", Node::boolean)?.unwrap_or(false);

        let (ir, buffers) = (ptx.module(), &mut self.plan.buffers);
        let given = table.optional("args", |args| args.list(Ok))?.unwrap_or_default();
        table.get("args").unwrap_or(table).blame(check_count(ir, &ir[kernel], given.len()))?;
        let arguments = given.into_iter().zip(&ir[kernel].parameters).map(|(node, &parameter)| {
            Packer { buffers, parameter: &ir[parameter], new_buffer_name: None }.value(node)
        });
        Ok(Step {
            module,
            kernel,
            shape,
            arguments: arguments.collect::<Result<_>>()?,
            repeat: table.optional("repeat", Node::unsigned)?.unwrap_or(1),
            bounds: table.optional("bounds", super::bounds::read)?.unwrap_or_default(),
            place: Some(table.place()),
        })
    }

    fn expectations(&mut self, top: Node<'_>) -> Result<()> {
        let Plan { buffers, expectations, expected_stdout, .. } = &mut self.plan;
        *expected_stdout = top.optional("expect_stdout", |node| Ok((node.path()?, node.place())))?;
        for Entry { name, key, value } in top.optional("expect", Node::entries)?.into_iter().flatten() {
            let buffer = buffers.find_result(name, self.default_module.as_ref(), key)?;
            expectations.push(Expectation::read(value, buffer, buffers.list[buffer].contents.ty)?);
        }
        Ok(())
    }
}

/// One to three sizes, or a bare one.
fn sizes(node: Node<'_>) -> Result<Dim3> {
    let given = if node.value().is_integer() { vec![node.unsigned()?] } else { node.list(Node::unsigned)? };
    node.blame(super::flags::dim3(&given))
}
