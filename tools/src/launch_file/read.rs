//! A launch file's top level, and its launches.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::argument::{Packer, check_count, check_parameters};
use super::expect::Expectation;
use super::node::{Entry, Node, parse_document};
use super::printed::ExpectedText;
use super::{Plan, Step};
use crate::emulator::Launch;
use crate::parser::ir::{FunctionId, Module};
use crate::source::Source;
use crate::trace::Dim3;
use crate::{Error, Modules, Ptx, Result};

const FORMAT: u64 = 1;
const TOP_KEYS: &[&str] =
    &["format", "module", "outputs", "buffers", "symbols", "launch", "expect", "expect_stdout"];
const LAUNCH_KEYS: &[&str] = &[
    "kernel",
    "module",
    "grid",
    "block",
    "cluster",
    "shared",
    "cooperative",
    "repeat",
    "ranges",
    "args",
    "bounds",
];

pub(super) fn plan(source: &Arc<Source>, module: Option<Ptx>) -> Result<Plan> {
    let document = parse_document(source)?;
    let top = Node::new(source, &document);
    // A later format may have other keys, so this comes before they are checked.
    top.optional("format", check_format)?;
    top.allow_keys(TOP_KEYS)?;

    let mut reader = Reader::default();
    reader.plan.source = Some(Arc::clone(source));
    let stands_in = module.map(|module| Ok(module.into()));
    reader.default_file =
        stands_in.or_else(|| top.get("module").map(|node| reader.file(node))).transpose()?;
    reader.choose_default_module(top)?;
    reader.memory(top)?;

    let nothing = || Error::new(format!("{} has no `[[launch]]`", source.path.display()));
    let launches = top.get("launch").ok_or_else(nothing)?;
    if launches.value().is_table() {
        return Err(launches.error("launches are a list: write `[[launch]]`"));
    }
    reader.plan.steps = launches.list(|table| reader.step(table))?;
    reader.expectations(top)?;
    reader.plan.module_files = reader.files.into_keys().flatten().collect();
    Ok(reader.plan)
}

fn check_format(node: Node<'_>) -> Result<()> {
    match node.unsigned()? {
        FORMAT => Ok(()),
        other => Err(node.error(format!(
            "this is format {other}, and this ptxemu reads launch files of format {FORMAT} only"
        ))),
    }
}

#[derive(Default)]
struct Reader {
    plan: Plan,
    default_file: Option<Modules>,
    /// The module of that file whose variables the launch file can name.
    default_module: Option<Ptx>,
    /// A file is read once, and has one set of variables, however its path is spelt.
    files: FxHashMap<Vec<PathBuf>, Modules>,
    /// By the address of the module's IR.
    module_indices: FxHashMap<*const Module, usize>,
}

impl Reader {
    /// A file, or a list of files to link.
    fn file(&mut self, node: Node<'_>) -> Result<Modules> {
        let parts = node.items().map_or_else(|_| vec![node], Iterator::collect);
        let identify = |part: &Node<'_>| part.path().map(|path| path.canonicalize().unwrap_or(path));
        let identity = parts.iter().map(identify).collect::<Result<Vec<_>>>()?;
        if !self.files.contains_key(&identity) {
            let load = |part: &Node<'_>| part.blame(Modules::load(part.path()?));
            let file = match &parts[..] {
                [only] => load(only)?,
                _ => node.blame(Modules::link(&parts.iter().map(load).collect::<Result<Vec<_>>>()?))?,
            };
            self.files.insert(identity.clone(), file);
        }
        Ok(self.files[&identity].clone())
    }

    fn index(&mut self, ptx: &Ptx) -> usize {
        let index = *self.module_indices.entry(Arc::as_ptr(ptx.module())).or_insert(self.plan.modules.len());
        if index == self.plan.modules.len() {
            self.plan.modules.push(ptx.clone());
        }
        index
    }

    /// Of several in the default file, it is the one whose kernel is launched first.
    fn choose_default_module(&mut self, top: Node<'_>) -> Result<()> {
        let Some(file) = self.default_file.clone() else { return Ok(()) };
        let mut launches = top.get("launch").and_then(|list| list.items().ok()).into_iter().flatten();
        let ptx = match launches.find(|table| table.get("module").is_none()).filter(|_| file.all().len() > 1)
        {
            Some(table) => kernel(&file, table)?.0,
            None => &file.all()[0],
        };
        self.index(ptx);
        self.default_module = Some(ptx.clone());
        Ok(())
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
        table.allow_keys(LAUNCH_KEYS)?;
        let lacking = || table.error("this launch has no `module`, and neither has the file");
        let named = table.optional("module", |node| self.file(node))?;
        let file = named.or_else(|| self.default_file.clone()).ok_or_else(lacking)?;
        let (ptx, kernel) = kernel(&file, table)?;
        let module = self.index(ptx);

        let mut shape = Launch::new(sizes(table.required("grid")?)?, sizes(table.required("block")?)?);
        shape.cluster = table.optional("cluster", sizes)?;
        shape.shared_bytes = table.optional("shared", Node::unsigned)?.unwrap_or(0);
        shape.cooperative = table.optional("cooperative", Node::boolean)?.unwrap_or(false);

        let (ir, buffers) = (ptx.module(), &mut self.plan.buffers);
        let given = table.optional("args", |args| args.list(Ok))?.unwrap_or_default();
        table.blame(check_parameters(ir, &ir[kernel]))?;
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
            ranges: table
                .optional("ranges", |all| all.list(|it| it.string().map(Arc::from)))?
                .unwrap_or_default(),
            bounds: table.optional("bounds", super::bounds::read)?.unwrap_or_default(),
            place: Some(table.place()),
        })
    }

    fn expectations(&mut self, top: Node<'_>) -> Result<()> {
        let Plan { buffers, expectations, expected_stdout, .. } = &mut self.plan;
        *expected_stdout = top
            .optional("expect_stdout", |node| Ok(ExpectedText { path: node.path()?, place: node.place() }))?;
        for Entry { name, key, value } in top.optional("expect", Node::entries)?.into_iter().flatten() {
            let buffer = buffers.find_result(name, self.default_module.as_ref(), key)?;
            expectations.push(Expectation::read(value, buffer, buffers.list[buffer].contents.ty)?);
        }
        Ok(())
    }
}

fn kernel<'a>(file: &'a Modules, launch: Node<'_>) -> Result<(&'a Ptx, FunctionId)> {
    let name = launch.optional("kernel", Node::string)?;
    launch.get("kernel").unwrap_or(launch).blame(file.kernel(name))
}

/// One to three sizes, or a bare one.
fn sizes(node: Node<'_>) -> Result<Dim3> {
    let given = if node.value().is_integer() { vec![node.unsigned()?] } else { node.list(Node::unsigned)? };
    node.blame(super::flags::dim3(&given))
}
