//! A module's header, its items, and the headers of its functions.

use std::fmt::{self, Display, Formatter};

use super::variable::{attributes, linkage};
use super::{commas, joined, lazy};
use crate::ir::{Directive, Function, FunctionId, Item, Module, SourceFile, Tuning};

/// PTX that parses to an equal module. Comments are gone, and constant expressions are evaluated.
impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, ".version {}.{}", self.version.0, self.version.1)?;
        writeln!(f, ".target {}", commas(self.target.iter()))?;
        if let Some(bits) = self.address_size {
            writeln!(f, ".address_size {bits}")?;
        }
        self.display_items().fmt(f)
    }
}

impl Module {
    /// All that follows the header.
    pub(crate) fn display_items(&self) -> impl Display {
        lazy(move |f| {
            let mut after_block = true;
            for item in &self.items {
                let is_block = matches!(item, Item::Definition(_) | Item::Section(_));
                if is_block || after_block {
                    writeln!(f)?;
                }
                after_block = is_block;
                self.write_item(f, item)?;
                writeln!(f)?;
            }
            Ok(())
        })
    }

    fn write_item(&self, f: &mut Formatter<'_>, item: &Item) -> fmt::Result {
        match item {
            Item::Variable(id) => write!(f, "{};", self.variable_definition(&self[*id])),
            Item::ExternVariable(id) => write!(f, ".extern {};", self.variable_declaration(*id)),
            Item::Declaration(id) => self.write_declaration(f, &self[*id]),
            Item::Definition(id) => self.write_definition(f, &self[*id]),
            Item::Alias(id) => self.write_alias(f, *id),
            Item::File(index) => write_file(f, &self.files[*index]),
            Item::Section(section) => super::debug::write_section(f, section),
            Item::Directive(directive) => write_directive(f, directive),
        }
    }

    pub(super) fn write_alias(&self, f: &mut Formatter<'_>, alias: FunctionId) -> fmt::Result {
        let names = [alias].into_iter().chain(self[alias].alias_of).map(|id| &self[id].name);
        write!(f, ".alias {};", commas(names))
    }

    pub(super) fn write_declaration(&self, f: &mut Formatter<'_>, function: &Function) -> fmt::Result {
        self.write_name(f, function)?;
        write!(f, "({})", self.parameters(function.listed_parameters()))?;
        // `ptxas` wants a device function's directives repeated, and none of a kernel's.
        if !function.is_kernel {
            write_tuning(f, &function.tuning, " ")?;
        }
        f.write_str(";")
    }

    fn write_definition(&self, f: &mut Formatter<'_>, function: &Function) -> fmt::Result {
        self.write_name(f, function)?;
        match function.listed_parameters() {
            [] if self.version < (1, 4) && function.is_kernel => {}
            [] => f.write_str("()")?,
            parameters => {
                let parameters = parameters.iter().map(|&id| self.variable_declaration(id));
                write!(f, "(\n    {}\n)", joined(parameters, ",\n    "))?;
            }
        }
        write_tuning(f, &function.tuning, "\n")?;
        function.body.iter().try_for_each(|body| self.write_body(f, body))
    }

    /// A function's header, as far as its name.
    fn write_name(&self, f: &mut Formatter<'_>, function: &Function) -> fmt::Result {
        let kind = if function.is_kernel { ".entry" } else { ".func" };
        write!(f, "{}{kind}{} ", linkage(function.linkage), attributes(&function.attributes))?;
        if !function.results.is_empty() {
            write!(f, "({}) ", self.parameters(&function.results))?;
        }
        f.write_str(&function.name)
    }
}

fn write_file(f: &mut Formatter<'_>, file: &SourceFile) -> fmt::Result {
    write!(f, ".file {} \"{}\"", file.index, file.path)?;
    if (file.timestamp, file.size) != (0, 0) {
        write!(f, ", {}, {}", file.timestamp, file.size)?;
    }
    Ok(())
}

pub(super) fn write_directive(f: &mut Formatter<'_>, directive: &Directive) -> fmt::Result {
    match directive {
        Directive::Pragma(strings) => pragma(strings).fmt(f),
        Directive::Target(words) => write!(f, ".target {}", commas(words.iter())),
        Directive::Dwarf(line) => write!(f, "@@DWARF {line}"),
    }
}

fn pragma(strings: &[String]) -> impl Display {
    lazy(move |f| write!(f, ".pragma \"{}\";", joined(strings.iter(), "\", \"")))
}

/// Writes `separator` before each directive.
pub(super) fn write_tuning(f: &mut Formatter<'_>, tuning: &Tuning, separator: &str) -> fmt::Result {
    fn sizes(extents: &Option<[u32; 3]>) -> Option<&[u32]> {
        extents.as_ref().map(|sizes| sizes.as_slice())
    }
    fn amount(amount: &Option<u32>) -> Option<&[u32]> {
        amount.as_ref().map(std::slice::from_ref)
    }
    let switch = |on: bool| on.then_some(&[][..]);
    let directives = [
        (".maxntid ", sizes(&tuning.max_threads)),
        (".reqntid ", sizes(&tuning.required_threads)),
        (".minnctapersm ", amount(&tuning.min_blocks_per_sm)),
        (".maxnctapersm ", amount(&tuning.max_blocks_per_sm)),
        (".maxnreg ", amount(&tuning.max_registers)),
        (".explicitcluster", switch(tuning.explicit_cluster)),
        (".reqnctapercluster ", sizes(&tuning.required_cluster)),
        (".maxclusterrank ", amount(&tuning.max_cluster_rank)),
        (".blocksareclusters", switch(tuning.blocks_are_clusters)),
        (".noreturn", switch(tuning.no_return)),
        (".abi_preserve ", amount(&tuning.abi_preserve)),
        (".abi_preserve_control ", amount(&tuning.abi_preserve_control)),
    ];
    for (name, numbers) in directives {
        if let Some(numbers) = numbers {
            write!(f, "{separator}{name}{}", commas(numbers.iter()))?;
        }
    }
    if !tuning.pragmas.is_empty() {
        write!(f, "{separator}{}", pragma(&tuning.pragmas))?;
    }
    Ok(())
}
