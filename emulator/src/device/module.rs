//! A loaded module's kernels and variables, by name.

use std::sync::{Arc, OnceLock};

use ptxemu_parser::ir::{FunctionId, Module, VariableId};
use ptxemu_trace::Allocation;
use rustc_hash::FxHashMap;

use super::{Kernel, Symbols};

/// A module whose variables have memory on a [`Device`](super::Device). Clones share it.
#[derive(Clone, Debug)]
pub struct LoadedModule {
    ir: Arc<Module>,
    symbols: Arc<Symbols>,
    kernels: Arc<FxHashMap<String, (FunctionId, OnceLock<Kernel>)>>,
    /// The variables at module scope that have memory.
    variables: Arc<FxHashMap<Arc<str>, VariableId>>,
}

impl LoadedModule {
    pub(super) fn new(ir: Arc<Module>, symbols: Symbols) -> Self {
        let kernels = ir.kernels().map(|(id, kernel)| (kernel.name.clone(), (id, OnceLock::new()))).collect();
        let outermost = (0..).map(VariableId).zip(&ir.variables).filter(|(_, it)| it.owner.is_none());
        let variables =
            outermost.filter_map(|(id, _)| Some((symbols.allocation(id)?.name.clone(), id))).collect();
        Self { ir, symbols: Arc::new(symbols), kernels: Arc::new(kernels), variables: Arc::new(variables) }
    }

    /// The module as it was parsed.
    pub fn ir(&self) -> &Arc<Module> {
        &self.ir
    }

    /// The kernel with exactly that name.
    pub fn kernel(&self, name: &str) -> Option<Kernel> {
        let (id, kernel) = self.kernels.get(name)?;
        Some(kernel.get_or_init(|| Kernel::new(self.ir.clone(), self.symbols.clone(), *id)).clone())
    }

    /// Its `.global` and `.const` variables in every scope, in the order of the text.
    pub fn variables(&self) -> impl Iterator<Item = (VariableId, &Allocation)> {
        let ids = (0..self.ir.variables.len() as u32).map(VariableId);
        ids.filter_map(|id| Some((id, self.symbols.allocation(id)?)))
    }

    /// The `.global` or `.const` variable of that name at module scope.
    pub fn symbol(&self, name: &str) -> Option<Allocation> {
        self.symbols.allocation(*self.variables.get(name)?).cloned()
    }
}
