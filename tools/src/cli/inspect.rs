//! `ptxemu inspect`: what a PTX file holds. Nothing is run, so this works on modules that can't be.

use std::collections::BTreeSet;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use crate::parser::cfg::Cfg;
use crate::parser::ir::{
    AddressBase, FunctionId, Linkage, Module, Operand, StateSpace, Symbol, Tuning, Variable, VariableId,
};
use crate::trace::KernelCode;
use crate::trace::analyzers::Value;
use crate::{Ptx, Result, demangle};

use super::args::InspectArgs;
use super::input;
use super::summary::sizes;

pub(super) fn inspect(args: &InspectArgs) -> Result<String> {
    // The process ends next, and frees them faster.
    let modules = ManuallyDrop::new(input::modules(&args.file)?);
    if let Some(name) = &args.kernel {
        let (ptx, kernel) = modules.kernel(Some(name))?;
        return Ok(describe(ptx, &[kernel], args));
    }
    if args.print {
        return Ok(modules.only()?.module().to_string());
    }
    let whole =
        |ptx: &Ptx| describe(ptx, &ptx.module().kernels().map(|(id, _)| id).collect::<Vec<_>>(), args);
    Ok(modules.all().iter().map(whole).collect::<Vec<_>>().join("\n"))
}

fn describe(ptx: &Ptx, kernels: &[FunctionId], args: &InspectArgs) -> String {
    let module = ptx.module();
    if args.cfg {
        return kernels.iter().filter_map(|&id| graph(module, id)).collect();
    }
    let (major, minor) = module.version;
    let mut text =
        format!("{}: PTX {major}.{minor} for {}\n", ptx.path().display(), module.target.join(", "));
    if kernels.is_empty() {
        text += "\nno kernels\n";
    }
    text.extend(kernels.iter().map(|&id| kernel(&KernelCode::new(Arc::clone(module), id))));
    text
}

fn graph(module: &Module, kernel: FunctionId) -> Option<String> {
    let function = &module[kernel];
    Some(Cfg::new(function.body.as_ref()?).to_dot(module, function))
}

fn kernel(code: &KernelCode) -> String {
    let (module, kernel) = (code.module(), code.kernel());
    let name = demangle(&kernel.name);
    let mut rows = Vec::new();
    if name != kernel.name {
        rows.push(("symbol", kernel.name.clone()));
    }
    rows.extend(kernel.parameters.iter().map(|&id| ("parameter", declaration(&module[id]))));
    rows.extend(launch_rules(&kernel.tuning).map(|rule| ("launch", rule)));

    let mut used = BTreeSet::new();
    code.sites()
        .flat_map(|site| &site.instruction.operands)
        .for_each(|operand| variables(operand, &mut used));
    for space in [StateSpace::Shared, StateSpace::Local, StateSpace::Const, StateSpace::Global] {
        let variables = used.iter().map(|&id| &module[id]).filter(|variable| variable.space == space);
        rows.extend(variables.map(|variable| (space.name(), memory(variable))));
    }
    let callees = code.functions().iter().skip(1).map(|&(id, _)| ("calls", demangle(&module[id].name)));
    rows.extend(callees);
    let (count, plural) = (Value::Count(code.len() as u64), if code.len() == 1 { "" } else { "s" });
    rows.push(("code", format!("{count} instruction{plural}, from line {}", kernel.span.line)));

    let rows = rows.iter().map(|(label, text)| format!("  {label:10} {text}\n"));
    format!("\n{name}\n{}", rows.collect::<String>())
}

fn declaration(variable: &Variable) -> String {
    let pointer = if variable.pointer.is_some() { " .ptr" } else { "" };
    let vector = if variable.vector > 1 { format!(".v{} ", variable.vector) } else { String::new() };
    let lengths: String = variable.dimensions.iter().map(|length| format!("[{length}]")).collect();
    format!("{vector}.{}{pointer} {}{lengths}", variable.ty, variable.name)
}

fn memory(variable: &Variable) -> String {
    let name = demangle(&variable.name);
    match (variable.size(), variable.space, variable.linkage) {
        (0, StateSpace::Shared, Linkage::Extern) => format!("{name}, sized by the launch"),
        (size, ..) => format!("{name}, {} bytes", Value::Count(size)),
    }
}

fn launch_rules(tuning: &Tuning) -> impl Iterator<Item = String> {
    let rules = [
        tuning.required_threads.map(|block| format!("blocks of exactly {} threads", sizes(block))),
        tuning.max_threads.map(|block| format!("blocks of at most {} threads", sizes(block))),
        tuning.required_cluster.map(|cluster| format!("clusters of exactly {} blocks", sizes(cluster))),
        tuning.max_cluster_rank.map(|blocks| format!("clusters of at most {blocks} blocks")),
        (tuning.explicit_cluster && tuning.required_cluster.is_none())
            .then(|| "must state a cluster".to_owned()),
    ];
    rules.into_iter().flatten()
}

/// Adds the variables that an operand names.
fn variables(operand: &Operand, found: &mut BTreeSet<VariableId>) {
    match operand {
        Operand::Symbol(Symbol::Variable(id), _)
        | Operand::Address(AddressBase::Variable(id), _)
        | Operand::Element(id, ..) => _ = found.insert(*id),
        Operand::Indexed(parts) | Operand::Vector(parts) | Operand::List(parts) => {
            parts.iter().for_each(|part| variables(part, found));
        }
        _ => {}
    }
}
