//! A kernel of a loaded module, and the programs that it has been lowered to.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use ptxemu_parser::ir::{Function, FunctionId, Initialiser, Module, Operand, Symbol, Variable};
use ptxemu_trace::{Allocation, KernelCode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{DeviceId, KernelLayout, Symbols, mentioned_variables};
use crate::lower::{Link, Variant, lower};
use crate::program::Program;
use crate::{Error, limits};

/// A kernel of a loaded module. Clones share it, and what was lowered for its launches.
#[derive(Clone)]
pub struct Kernel(Arc<Shared>);

struct Shared {
    module: Arc<Module>,
    id: FunctionId,
    code: Arc<KernelCode>,
    symbols: Arc<Symbols>,
    layout: KernelLayout,
    /// Those that its descendants have launched, by address.
    relatives: Mutex<FxHashMap<u64, Kernel>>,
    /// The latest last.
    programs: Mutex<Vec<(Variant, Arc<Program>)>>,
}

impl Kernel {
    const PROGRAMS_KEPT: usize = 4;

    pub(super) fn new(module: Arc<Module>, symbols: Arc<Symbols>, id: FunctionId) -> Self {
        let code = Arc::new(KernelCode::new(module.clone(), id));
        let layout = KernelLayout::of(&code);
        Self(Arc::new(Shared {
            module,
            id,
            layout,
            code,
            symbols,
            relatives: Mutex::default(),
            programs: Mutex::default(),
        }))
    }

    /// Its declaration.
    pub fn function(&self) -> &Function {
        self.0.code.kernel()
    }

    /// Its instructions, and those of the functions that it calls.
    pub fn code(&self) -> &Arc<KernelCode> {
        &self.0.code
    }

    /// The bytes that each parameter has in the parameter space.
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = Range<u64>> {
        self.function().parameters.iter().map(|id| {
            let offset = self.0.layout.parameters[id];
            offset..offset.saturating_add(self.0.code.module()[*id].size())
        })
    }

    /// The `.global` and `.const` variables that its code names, and those that their initialisers do; and the same
    /// for every kernel that is named on the way, since that may be its child.
    #[doc(hidden)]
    pub fn variables(&self) -> impl Iterator<Item = (&Variable, &Allocation)> {
        let Shared { module, id, symbols, .. } = &*self.0;
        let (mut pending, mut seen) = (vec![Symbol::Function(*id)], FxHashSet::default());
        let mut found = BTreeSet::new();
        while let Some(symbol) = pending.pop() {
            match symbol {
                _ if !seen.insert(symbol) => {}
                Symbol::Variable(id) => {
                    found.insert(id);
                    pending.extend(module[id].initialiser.iter().flatten().filter_map(
                        |scalar| match scalar {
                            Initialiser::Address { symbol, .. } => Some(*symbol),
                            _ => None,
                        },
                    ));
                }
                Symbol::Function(id) if module[id].is_kernel => {
                    let code = KernelCode::new(module.clone(), id);
                    let bodies = code.functions().iter().filter_map(|&(id, _)| module[id].body.as_ref());
                    pending.extend(bodies.flat_map(mentioned_variables).map(Symbol::Variable));
                    let operands = code.sites().flat_map(|site| &site.instruction.operands);
                    pending.extend(operands.filter_map(|it| {
                        if let Operand::Symbol(symbol, _) = it { Some(*symbol) } else { None }
                    }));
                }
                Symbol::Function(_) => {}
            }
        }
        found.into_iter().filter_map(|id| Some((&module[id], symbols.allocation(id)?)))
    }

    /// The bytes of shared memory that its variables take.
    pub fn static_shared_bytes(&self) -> u64 {
        self.0.layout.static_shared_bytes
    }

    /// Whether it uses an `.extern .shared` array, whose size the launch gives.
    pub fn uses_dynamic_shared(&self) -> bool {
        self.0.layout.uses_dynamic_shared()
    }

    /// Lets kernels launch it with up to this much dynamic shared memory, as
    /// `cudaFuncAttributeMaxDynamicSharedMemorySize` does. Until then it may have 48 KiB, static and dynamic together.
    pub fn set_child_shared_bytes(&self, bytes: u32) {
        self.0.symbols.child_shared_bytes().insert(self.0.id, bytes);
    }

    pub(crate) fn child_shared_bytes(&self) -> u64 {
        let chosen = self.0.symbols.child_shared_bytes().get(&self.0.id).map(|&bytes| bytes.into());
        chosen.unwrap_or(limits::DEFAULT_SHARED_BYTES.saturating_sub(self.static_shared_bytes()))
    }

    pub(crate) fn parameter_bytes(&self) -> u64 {
        self.0.layout.parameter_bytes
    }

    /// The kernel of the same module that is at that address.
    pub(crate) fn relative(&self, address: u64) -> Option<Self> {
        let Shared { module, symbols, relatives, .. } = &*self.0;
        if address == self.address() {
            return Some(self.clone());
        }
        let mut relatives = relatives.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = relatives.get(&address) {
            return Some(known.clone());
        }
        let (id, _) = module.kernels().find(|&(id, _)| symbols.function_address(module, id) == address)?;
        Some(relatives.entry(address).or_insert(Self::new(module.clone(), symbols.clone(), id)).clone())
    }

    /// The one that loaded its module.
    pub(super) fn device(&self) -> DeviceId {
        self.0.symbols.device
    }

    pub(super) fn module(&self) -> &Arc<Module> {
        &self.0.module
    }

    /// Where its module's functions begin.
    pub(super) fn module_address(&self) -> u64 {
        self.0.symbols.first_function
    }

    pub(super) fn address(&self) -> u64 {
        self.0.symbols.function_address(&self.0.module, self.0.id)
    }

    pub(super) fn layout(&self) -> &KernelLayout {
        &self.0.layout
    }

    pub(super) fn link<'a>(&'a self, variant: &'a Variant) -> Link<'a> {
        let Shared { code, symbols, layout, .. } = &*self.0;
        Link { code, symbols, layout, variant }
    }

    pub(super) fn program(&self, variant: &Variant) -> Result<Arc<Program>, Error> {
        let mut programs = self.0.programs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, program)) = programs.iter().find(|(other, _)| other == variant) {
            return Ok(program.clone());
        }
        let program = Arc::new(lower(self.link(variant))?);
        if programs.len() == Self::PROGRAMS_KEPT {
            programs.remove(0);
        }
        programs.push((variant.clone(), program.clone()));
        Ok(program)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.function().name).finish()
    }
}
