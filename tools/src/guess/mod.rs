//! A launch for a kernel that comes with none.
//!
//! Data flow says what each parameter is for, and which launch shapes suit. Those guesses are tried, the
//! likeliest first, on roomy buffers; the first that runs is kept, and its buffers cut to what it reached.

mod arguments;
mod doubts;
mod flow;
mod meaning;
mod roles;
mod scan;
mod search;
mod shape;
mod trial;

use std::sync::Arc;

pub(crate) use doubts::doubts;
pub use meaning::{Meaning, Pointer, meanings};
use roles::{Parameter, Role};
use shape::Shapes;

use crate::data::Number;
use crate::emulator::{Device, Options};
use crate::fault::explain;
use crate::launch_file::check_parameters;
use crate::parser::ir::FunctionId;
use crate::trace::{Dim3, KernelCode, WARP_SIZE};
use crate::{Error, Flags, LaunchFile, Ptx, Result, demangle};

/// What a block may use without asking for more.
const USUAL_SHARED_BYTES: u32 = 48 << 10;

/// A complete launch, made from one that leaves things out.
#[derive(Clone, Debug)]
pub(crate) struct Guess {
    /// What was given, and what was assumed.
    pub(crate) flags: Flags,
    /// What was assumed.
    pub(crate) assumed: Flags,
    /// Why each launch that was tried in vain failed, the likeliest first.
    pub(crate) rejected: Vec<Error>,
    /// Whether every launch that was tried failed. The guess is then the likeliest of them.
    pub(crate) failed: bool,
    /// The `.const` variables that the kernel reads and only its host program would fill. They hold zeros.
    pub(crate) unfilled: Vec<String>,
}

impl Guess {
    /// Fills in whatever `given` lacks. If that includes the arguments, short trial runs are made with
    /// `options`. The guess is the same every time, but nothing says that the kernel's author meant it.
    pub(crate) fn new(ptx: &Ptx, kernel: FunctionId, given: &Flags, options: &Options) -> Result<Self> {
        let module = ptx.module();
        check_parameters(module, &module[kernel])?;
        let loaded =
            Device::new(options.clone()).load(Arc::clone(module)).map_err(|error| explain(error, ptx))?;
        let lowered = loaded.kernel(&module[kernel].name).filter(|kernel| kernel.uses_dynamic_shared());
        let static_shared =
            lowered.map(|kernel| u32::try_from(kernel.static_shared_bytes()).unwrap_or(u32::MAX));

        let flow = scan::scan(&KernelCode::new(Arc::clone(module), kernel));
        let shapes = Shapes { flow: &flow, tuning: &module[kernel].tuning };
        let parameters = roles::parameters(module, &module[kernel], &flow);
        let guesser = Guesser { ptx, kernel, given, shapes, parameters, static_shared };
        let Choice { flags, rejected, failed } = match given.args.is_empty() && !guesser.parameters.is_empty()
        {
            true => guesser.search(options)?,
            false => {
                Choice { flags: guesser.shape_for_given_arguments()?, rejected: Vec::new(), failed: false }
            }
        };
        let assumed = Flags {
            grid: flags.grid.filter(|_| given.grid.is_none()),
            block: flags.block.filter(|_| given.block.is_none()),
            cluster: flags.cluster.filter(|_| given.cluster.is_none()),
            shared: flags.shared.filter(|_| given.shared.is_none()),
            cooperative: flags.cooperative && !given.cooperative,
            args: if given.args.is_empty() { flags.args.clone() } else { Vec::new() },
        };
        let constants = flow.constants.iter().map(|&id| &module[id]);
        let unfilled = constants.filter(|each| each.initialiser.is_none()).map(|each| demangle(&each.name));
        Ok(Self { flags, assumed, rejected, failed, unfilled: unfilled.collect() })
    }
}

/// A launch, and how the trials went. The fields are those of [`Guess`].
struct Choice {
    flags: Flags,
    rejected: Vec<Error>,
    failed: bool,
}

struct Guesser<'a> {
    ptx: &'a Ptx,
    kernel: FunctionId,
    given: &'a Flags,
    shapes: Shapes<'a>,
    parameters: Vec<Parameter>,
    /// Its static shared memory, if it uses dynamic shared memory too.
    static_shared: Option<u32>,
}

impl Guesser<'_> {
    fn blocks(&self) -> Vec<Dim3> {
        self.given.block.map_or_else(|| self.shapes.blocks(), |block| vec![block])
    }

    /// The given flags with a shape that covers `extent` elements along each axis.
    fn shaped(&self, block: Dim3, extent: u64, most_blocks: u64, shared_room: u32) -> Flags {
        let cluster = self.given.cluster.or(self.shapes.explicit_cluster());
        let unit = cluster.or(self.shapes.tuning.required_cluster.map(Dim3::from));
        let dynamic = self.static_shared.map(|taken| shared_room.saturating_sub(taken));
        Flags {
            grid: self.given.grid.or_else(|| Some(self.shapes.grid(block, unit, extent, most_blocks))),
            block: Some(block),
            cluster,
            shared: self.given.shared.or(dynamic),
            cooperative: self.given.cooperative || self.shapes.is_cooperative(),
            args: self.given.args.clone(),
        }
    }

    /// Covers the greatest size among the arguments, or else the longest buffer.
    fn shape_for_given_arguments(&self) -> Result<Flags> {
        let file = LaunchFile::from_flags(self.ptx, self.kernel, self.given)?;
        let rank = self.shapes.rank();
        let sizes =
            self.parameters.iter().zip(&self.given.args).filter_map(|(parameter, text)| match parameter {
                Parameter::Scalar(role) if *role == Role::Count || (*role == Role::Side && rank > 1) => {
                    u64::try_from(Number::parse(text.rsplit(':').next()?).ok()?.to_integer()?).ok()
                }
                _ => None,
            });
        let lengths =
            file.plan.buffers.list.iter().map(|each| each.contents.size / each.contents.ty.size() as u64);
        let side = |len: u64| (len as f64).powf(1.0 / f64::from(rank)).round() as u64;
        let stated = sizes.max();
        let extent = stated.or(lengths.max().map(side)).unwrap_or(WARP_SIZE as u64).max(1);

        let mut block = self.blocks()[0];
        // With no size to check its index against, a spare thread would run off the buffers.
        let free = self.given.block.is_none() && self.shapes.tuning.required_threads.is_none();
        if free && stated.is_none() && extent < block.x.into() {
            block.x = extent as u32;
        }
        Ok(self.shaped(
            block,
            extent,
            if rank == 1 { i32::MAX as u64 } else { u16::MAX.into() },
            USUAL_SHARED_BYTES,
        ))
    }
}
