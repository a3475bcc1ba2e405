//! Line and branch coverage over many launches, in lcov's tracefile format.

use std::collections::BTreeMap;
use std::fmt;

use ptxemu_parser::ir::{Body, Instruction, Module};

use super::Blocks;

/// Adds up what [`Blocks`] saw in each launch. It displays as an lcov tracefile, with counts of threads.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    files: BTreeMap<String, File>,
}

#[derive(Clone, Debug, Default)]
struct File {
    lines: BTreeMap<u32, u64>,
    /// By line and then by the branch's place in the PTX: the threads that went each way.
    branches: BTreeMap<(u32, u32), Vec<u64>>,
}

/// A path, with its file's lines and branches.
#[doc(hidden)]
pub type CoveragePart = (String, Vec<(u32, u64)>, Vec<((u32, u32), Vec<u64>)>);

impl File {
    fn add_branch(&mut self, key: (u32, u32), threads: impl ExactSizeIterator<Item = u64>) {
        let ways = self.branches.entry(key).or_default();
        ways.resize(ways.len().max(threads.len()), 0);
        ways.iter_mut().zip(threads).for_each(|(way, threads)| *way += threads);
    }
}

/// An instruction's lines, innermost first, or its line in the PTX if the module has no line information.
fn lines<'a>(
    (module, ptx_path): (&'a Module, &'a str),
    body: &'a Body,
    instruction: &'a Instruction,
) -> impl Iterator<Item = (&'a str, u32)> {
    let positions = body.source_positions(instruction).filter(|position| position.line != 0);
    let source = positions.filter_map(|position| Some((module.file_path(position.file)?, position.line)));
    source.chain(module.files.is_empty().then_some((ptx_path, instruction.span.line)))
}

impl Coverage {
    /// Makes every line of a module count, those of kernels that are never launched too.
    /// `ptx_path` stands for the source if the module has no line information.
    pub fn add_module(&mut self, module: &Module, ptx_path: &str) {
        for body in module.functions.iter().filter_map(|function| function.body.as_ref()) {
            for (path, line) in body.instructions.iter().flat_map(|it| lines((module, ptx_path), body, it)) {
                self.file(path).lines.entry(line).or_default();
            }
        }
    }

    /// Adds the last launch that `blocks` watched. A line ran as often as its busiest instruction did.
    pub fn add_launch(&mut self, blocks: &Blocks, ptx_path: &str) {
        let mut busiest = BTreeMap::new();
        for site in blocks.code.iter().flat_map(|code| code.sites()) {
            let lines = || lines((site.module, ptx_path), site.body, site.instruction);
            for line in lines() {
                let threads = busiest.entry(line).or_insert(0);
                *threads = blocks.passes(site.pc)[1].max(*threads);
            }
            let node = blocks.graph.node(site.pc);
            let is_branch = site.pc + 1 == node.pcs.end && node.edges.len() > 1;
            if let Some((path, line)) = lines().next().filter(|_| is_branch) {
                let ways = blocks.edges[node.edges.clone()].iter().map(|&[_, threads]| threads);
                self.file(path).add_branch((line, site.instruction.span.start), ways);
            }
        }
        for ((path, line), threads) in busiest {
            *self.file(path).lines.entry(line).or_default() += threads;
        }
    }

    /// Plain data, for `ptxemu exec` to carry from one process to another.
    #[doc(hidden)]
    pub fn into_parts(self) -> Vec<CoveragePart> {
        let part = |(path, File { lines, branches })| (path, Vec::from_iter(lines), Vec::from_iter(branches));
        self.files.into_iter().map(part).collect()
    }

    #[doc(hidden)]
    pub fn add_parts(&mut self, parts: Vec<CoveragePart>) {
        for (path, lines, branches) in parts {
            let file = self.file(&path);
            lines.into_iter().for_each(|(line, threads)| *file.lines.entry(line).or_default() += threads);
            branches.into_iter().for_each(|(key, ways)| file.add_branch(key, ways.into_iter()));
        }
    }

    fn file(&mut self, path: &str) -> &mut File {
        // The format has no way to escape a line end.
        self.files.entry(path.replace(char::is_control, "\u{fffd}")).or_default()
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (path, File { lines, branches }) in &self.files {
            writeln!(f, "TN:\nSF:{path}")?;
            for (nth, ((line, _), ways)) in branches.iter().enumerate() {
                let reached = ways.iter().any(|&threads| threads > 0);
                for (way, threads) in ways.iter().enumerate() {
                    let taken: &dyn fmt::Display = if reached { threads } else { &'-' };
                    writeln!(f, "BRDA:{line},{nth},{way},{taken}")?;
                }
            }
            let ways = || branches.values().flatten();
            writeln!(f, "BRF:{}\nBRH:{}", ways().count(), ways().filter(|&&threads| threads > 0).count())?;
            lines.iter().try_for_each(|(line, threads)| writeln!(f, "DA:{line},{threads}"))?;
            let hit = lines.values().filter(|&&threads| threads > 0).count();
            writeln!(f, "LF:{}\nLH:{hit}\nend_of_record", lines.len())?;
        }
        Ok(())
    }
}
