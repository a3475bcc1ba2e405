//! A kernel's instructions, control flow and source text, for the page.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};

use super::sketch::Counts;
use crate::demangle;
use crate::parser::cfg::Cfg;
use crate::parser::ir::LabelTarget;
use crate::source::Source;
use crate::trace::KernelCode;
use crate::trace::analyzers::Place;

/// PTX may name any file, and pages get passed on: so only what looks like source code is copied.
const SOURCE_EXTENSIONS: &[&str] = &[
    "c", "c++", "cc", "cl", "cpp", "cu", "cuf", "cuh", "cxx", "d", "f90", "h", "hh", "hip", "hpp", "hxx",
    "inc", "inl", "jl", "mojo", "py", "rs", "slang", "zig",
];
const MAX_SOURCE_BYTES: u64 = 16 << 20;
/// The lines kept on each side of one that has instructions.
const CONTEXT: u32 = 8;

pub(super) fn describe(code: &KernelCode, counts: &[Counts], ptx: &Path) -> Value {
    let places: Vec<_> = code.sites().map(|site| Place::new(&site)).collect();
    let mut used: BTreeMap<&str, BTreeSet<u32>> = BTreeMap::new();
    for source in places.iter().filter_map(|place| place.source.as_ref()) {
        used.entry(&source.path).or_default().insert(source.line);
    }
    let instructions = code.sites().zip(&places).zip(counts).map(|((site, place), counts)| {
        let source = place.source.as_ref();
        json!({
            "text": site.module.display_instruction(site.body, site.instruction).to_string(),
            "ptx_line": place.ptx_line,
            "file": source.and_then(|source| used.keys().position(|path| *path == source.path)),
            "line": source.map(|source| source.line),
            "counts": counts,
        })
    });
    let files = used.iter().map(|(path, lines)| file(path, lines, ptx));
    json!({
        "instructions": instructions.collect::<Vec<_>>(),
        "functions": functions(code),
        "files": files.collect::<Vec<_>>(),
    })
}

fn functions(code: &KernelCode) -> Vec<Value> {
    let functions = code.functions().iter().filter_map(|(id, pcs)| {
        let function = &code.module()[*id];
        let body = function.body.as_ref()?;
        let (cfg, mut labels) = (Cfg::new(body), BTreeMap::new());
        for label in &body.labels {
            if let LabelTarget::Instruction(index) = label.target {
                labels.entry(index).or_insert(&label.name);
            }
        }
        let blocks = cfg.blocks().iter().map(|block| {
            json!({
                "start": pcs.start + block.instructions.start,
                "end": pcs.start + block.instructions.end,
                "label": labels.get(&block.instructions.start),
                "successors": block.successors.as_slice(),
            })
        });
        let (blocks, order) = (blocks.collect::<Vec<_>>(), cfg.weak_topological_order());
        Some(json!({ "name": demangle(&function.name), "blocks": blocks, "order": order }))
    });
    functions.collect()
}

/// The lines around those that are used, or the bare numbers if the file isn't to be had.
fn file(path: &str, used: &BTreeSet<u32>, ptx: &Path) -> Value {
    let text = read(path, ptx);
    let is_near = |line: u32| used.range(line.saturating_sub(CONTEXT)..=line + CONTEXT).next().is_some();
    let mut lines: BTreeMap<u32, &str> = used.iter().map(|&line| (line, "")).collect();
    lines.extend(text.iter().flat_map(|text| (1..).zip(text.lines())).filter(|&(line, _)| is_near(line)));
    json!({ "path": path, "found": text.is_some(), "lines": lines.into_iter().collect::<Vec<_>>() })
}

/// Looks from the PTX's folder, then from the current one, and last for the bare name beside the PTX.
fn read(path: &str, ptx: &Path) -> Option<String> {
    let is_source = |file: &Path| {
        let Ok(file) = file.canonicalize() else { return false };
        let extension = file.extension().unwrap_or_default();
        SOURCE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
            && file.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SOURCE_BYTES)
    };
    let (folder, name) = (ptx.parent()?, path.rsplit(['/', '\\']).next()?);
    let found =
        [folder.join(path), path.into(), folder.join(name)].into_iter().find(|file| is_source(file))?;
    Some(Source::read(&found).ok()?.text.clone())
}
