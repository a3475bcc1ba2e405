//! The directives between a function's parameters and its body.

use super::tokens::Tokens;
use crate::error::Result;
use crate::ir::Tuning;

impl Tokens<'_> {
    pub(super) fn tuning(&mut self, is_kernel: bool) -> Result<Tuning> {
        let mut tuning = Tuning::default();
        loop {
            let directive = self.current.text;
            match directive {
                ".maxntid" => tuning.max_threads = Some(self.extents()?),
                ".reqntid" => tuning.required_threads = Some(self.extents()?),
                ".reqnctapercluster" => tuning.required_cluster = Some(self.extents()?),
                ".maxclusterrank" => tuning.max_cluster_rank = Some(self.amount()?),
                ".maxnreg" => tuning.max_registers = Some(self.amount()?),
                ".minnctapersm" => tuning.min_blocks_per_sm = Some(self.amount()?),
                ".maxnctapersm" => tuning.max_blocks_per_sm = Some(self.amount()?),
                ".abi_preserve" => tuning.abi_preserve = Some(self.amount()?),
                ".abi_preserve_control" => tuning.abi_preserve_control = Some(self.amount()?),
                _ if self.eat(".explicitcluster") => tuning.explicit_cluster = true,
                _ if self.eat(".blocksareclusters") => tuning.blocks_are_clusters = true,
                _ if self.eat(".noreturn") => tuning.no_return = true,
                _ if is_kernel && self.eat(".pragma") => tuning.pragmas.extend(self.pragma_strings()?),
                _ => return Ok(tuning),
            }
        }
    }

    /// A directive and its number.
    fn amount(&mut self) -> Result<u32> {
        self.advance();
        self.integer("a count")
    }

    /// A directive and its one to three sizes.
    fn extents(&mut self) -> Result<[u32; 3]> {
        let directive = self.advance();
        let sizes = self.separated(|tokens| tokens.integer("a size"))?;
        if sizes.len() > 3 || sizes.contains(&0) {
            return self.fail_from(directive.span, format!("{directive} takes one to three sizes above 0"));
        }
        Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)))
    }
}
