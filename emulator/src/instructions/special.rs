//! The special registers.

use ptxemu_parser::ir::SpecialRegister;
use ptxemu_trace::Dim3;
use ptxemu_trace::address::CLUSTER_RANK_SHIFT;

use crate::execute::{Context, Operands, Operation, Stop, scalar};
use crate::lanes::{Affine, Class, Geometry, Lane, Portable, Simd, WARP, Warp};
use crate::limits;
use crate::lower::{Decoded, Decoder, Effect, Value, refuse};

/// The clock ticks this many times for each warp-instruction of the gang, and once a nanosecond.
const TICKS: u64 = 4;
/// Where cooperative groups finds the end of what the system uses in shared memory.
const RESERVED_SHARED_END: u32 = 288;

pub(crate) fn special_register(
    d: &mut Decoder<'_, '_>,
    register: SpecialRegister,
    part: Option<u8>,
) -> Decoded<Value> {
    use SpecialRegister::*;
    let nth = usize::from(part.unwrap_or(0));
    let is_vector = matches!(
        register,
        Tid | Ntid | Ctaid | Nctaid | Clusterid | Nclusterid | ClusterCtaid | ClusterNctaid
    );
    if is_vector && part.is_none() {
        return refuse(format!("`%{register}` needs a component here"));
    }
    let pick = move |vector: Dim3| <[u32; 3]>::from(vector).get(nth).copied().unwrap_or(0);
    Ok(match register {
        Tid => thread_coordinate(d, nth),
        Ntid => of_launch(d, move |cx| pick(cx.grid.shape.block)),
        Ctaid if nth < 3 => {
            d.emit(BlockCoordinate(nth).vectorized(), Effect::Varying, &[Class::Narrow], &[])[0]
        }
        Ctaid => d.constant(0u32),
        Nctaid => of_launch(d, move |cx| pick(cx.grid.shape.grid)),
        Laneid => of_thread(
            d,
            |thread| thread % WARP as u32,
            |geometry| (geometry.width == WARP as u32).then_some((1, 0)),
        ),
        Warpid => of_thread(
            d,
            |thread| thread / WARP as u32,
            |geometry| (geometry.width == WARP as u32).then_some((0, u64::from(!geometry.is_pack))),
        ),
        LanemaskEq => of_lane(d, |lane| 1 << lane),
        LanemaskLt => of_lane(d, |lane| (1 << lane) - 1),
        LanemaskLe => of_lane(d, |lane| u32::MAX >> (31 - lane)),
        LanemaskGt => of_lane(d, |lane| !1 << lane),
        LanemaskGe => of_lane(d, |lane| !0 << lane),
        Nwarpid => d.constant(limits::MULTIPROCESSOR_WARPS as u32),
        Nsmid => d.constant(limits::MULTIPROCESSORS as u32),
        Smid => of_block(d, |cx| (cx.grid.shape.grid.index(cx.block_id) % limits::MULTIPROCESSORS) as u32),
        Gridid => of_launch(d, |cx| cx.grid.family.lineage.id),

        IsExplicitCluster => of_launch(d, |cx| cx.grid.shape.explicit_cluster),
        Clusterid => of_block(d, move |cx| pick(cx.block_id) / pick(cx.grid.shape.cluster).max(1)),
        Nclusterid => of_launch(d, move |cx| pick(cx.grid.shape.clusters())),
        ClusterCtaid => of_block(d, move |cx| pick(cx.block_id) % pick(cx.grid.shape.cluster).max(1)),
        ClusterNctaid => of_launch(d, move |cx| pick(cx.grid.shape.cluster)),
        ClusterCtarank => of_block(d, |cx| cx.memory.rank),
        ClusterNctarank => of_launch(d, |cx| cx.grid.shape.cluster.volume() as u32),

        Clock | GlobaltimerLo => clock(d, |ticks| ticks as u32),
        ClockHi | GlobaltimerHi => clock(d, |ticks| (ticks >> 32) as u32),
        Clock64 | Globaltimer => clock(d, |ticks| ticks),
        Envreg if nth == 1 => of_launch(d, |cx| (cx.grid.workspace >> 32) as u32),
        Envreg if nth == 2 => of_launch(d, |cx| cx.grid.workspace as u32),
        Envreg | ReservedSmemOffsetBegin | ReservedSmemOffset => d.constant(0u32),
        ReservedSmemOffsetEnd => d.constant(RESERVED_SHARED_END),
        ReservedSmemOffsetCap => d.constant(limits::RESERVED_SHARED_BYTES),
        DynamicSmemSize => of_launch(d, |cx| cx.grid.shape.dynamic_shared_bytes),
        TotalSmemSize => of_launch(d, |cx| cx.grid.shape.shared_bytes.next_multiple_of(128)),
        AggrSmemSize => of_launch(d, |cx| cx.grid.shape.shared_bytes + limits::RESERVED_SHARED_BYTES),
        CurrentGraphExec => d.constant(0u64),
        _ => return refuse(format!("`%{register}` isn't supported")),
    })
}

/// The shared address at which the block's own memory starts, in a cluster.
pub(crate) fn own_shared_start(d: &mut Decoder<'_, '_>) -> Value {
    of_block(d, |cx| cx.memory.rank << CLUSTER_RANK_SHIFT)
}

/// A value that is the same throughout the launch.
pub(super) fn of_launch<T: Lane>(
    d: &mut Decoder<'_, '_>,
    read: impl Fn(&Context<'_>) -> T + Send + Sync + 'static,
) -> Value {
    uniform(d, Effect::Pure, read)
}

/// A value that is the same throughout the block.
pub(super) fn of_block<T: Lane>(
    d: &mut Decoder<'_, '_>,
    read: impl Fn(&Context<'_>) -> T + Send + Sync + 'static,
) -> Value {
    d.forbid_packs();
    uniform(d, Effect::Varying, read)
}

fn uniform<T: Lane>(
    d: &mut Decoder<'_, '_>,
    effect: Effect,
    read: impl Fn(&Context<'_>) -> T + Send + Sync + 'static,
) -> Value {
    let handler = scalar(move |cx, operands| {
        cx.lanes.set_uniform(Portable, operands.output(), read(cx).into_raw());
        Ok(())
    });
    d.emit(handler, effect, &[T::CLASS], &[])[0]
}

/// Time is counted in instructions, so that runs repeat. A loop that watches it is a spin, and one that will end.
fn clock<T: Lane>(d: &mut Decoder<'_, '_>, part: fn(u64) -> T) -> Value {
    d.forbid_packs();
    let handler = scalar(move |cx, operands| {
        cx.lanes.set_uniform(
            Portable,
            operands.output(),
            part(cx.warp_instructions * TICKS + cx.slept).into_raw(),
        );
        // Instructions are counted a block at a time, and two reads must differ all the same.
        cx.slept += TICKS;
        cx.memory.progressed.set(true);
        Ok(())
    });
    d.emit(handler, Effect::Varying, &[T::CLASS], &[])[0]
}

struct BlockCoordinate(usize);

impl Operation for BlockCoordinate {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        let (base, y) = (
            <[u32; 3]>::from(cx.block_id)[self.0].into(),
            u64::from(self.0 == 0 && cx.lanes.geometry.is_pack),
        );
        cx.lanes.set_affine::<u32>(simd, operands.output(), Affine { base, x: 0, y });
        Ok(())
    }
}

fn thread_coordinate(d: &mut Decoder<'_, '_>, nth: usize) -> Value {
    let handler = scalar(move |cx, operands| {
        let block = cx.grid.shape.block;
        let steps = match nth {
            0 if block.y * block.z == 1 && !cx.lanes.geometry.is_pack => {
                Some((1, cx.lanes.geometry.width.into()))
            }
            0 => Some((1, 0)),
            _ if <[u32; 3]>::from(block).get(nth).is_none_or(|&size| size == 1) => Some((0, 0)),
            _ => (block.y == 1 || block.z == 1).then_some((0, 1)),
        };
        set_by_thread(cx, operands, steps, &|thread| <[u32; 3]>::from(block.point(thread.into()))[nth]);
        Ok(())
    });
    d.emit(handler, Effect::Pure, &[Class::Narrow], &[])[0]
}

fn of_lane(d: &mut Decoder<'_, '_>, value: fn(u32) -> u32) -> Value {
    of_thread(d, move |thread| value(thread % WARP as u32), |_| None)
}

/// A value that follows from the thread's number, with its steps in `x` and `y` where those make it affine.
fn of_thread(
    d: &mut Decoder<'_, '_>,
    value: impl Fn(u32) -> u32 + Send + Sync + 'static,
    steps: fn(&Geometry) -> Option<(u64, u64)>,
) -> Value {
    let handler = scalar(move |cx, operands| {
        set_by_thread(cx, operands, steps(cx.lanes.geometry), &value);
        Ok(())
    });
    d.emit(handler, Effect::Pure, &[Class::Narrow], &[])[0]
}

fn set_by_thread(
    cx: &Context<'_>,
    operands: &Operands,
    steps: Option<(u64, u64)>,
    value: &dyn Fn(u32) -> u32,
) {
    let first = |warp: Warp| cx.lanes.geometry.thread(warp.index() * WARP).1;
    match steps {
        Some((x, y)) => cx.lanes.set_affine::<u32>(Portable, operands.output(), Affine { base: 0, x, y }),
        None => cx.lanes.write::<u32>(Portable, operands.output(), |warp| {
            std::array::from_fn(|lane| value(first(warp) + lane as u32))
        }),
    }
}
