//! The kind of hardware that an instruction keeps busy, and the floating-point work that it does.

use ptxemu_parser::ir::{Flag, Instruction, Modifier, Opcode, StateSpace, Type};

use crate::touches::may_touch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Integer,
    Half,
    Single,
    Double,
    Special,
    Conversion,
    Move,
    Tensor,
    Memory,
    Warp,
    Synchronization,
    Control,
}

impl Unit {
    /// The metric of each, in the order of the variants.
    pub(super) const METRICS: [&str; 12] = [
        "integer_instructions",
        "f16_instructions",
        "f32_instructions",
        "f64_instructions",
        "special_instructions",
        "conversion_instructions",
        "move_instructions",
        "tensor_instructions",
        "memory_instructions",
        "exchange_instructions",
        "sync_instructions",
        "control_instructions",
    ];

    pub(super) fn of(instruction: &Instruction) -> Self {
        use Opcode::*;
        use StateSpace::{Param, ParamEntry, ParamFunc};
        let Some(opcode) = instruction.opcode() else { return Self::Control };
        match opcode {
            Bra | Brx | Call | Ret | Exit | Trap | Brkpt | Nanosleep | Pmevent | Setmaxnreg => Self::Control,
            Bar | Barrier | Membar | Fence | Mbarrier | Griddepcontrol | Clusterlaunchcontrol => {
                Self::Synchronization
            }
            Shfl | Vote | Match | Activemask | Redux | Elect | Movmatrix => Self::Warp,
            Mma | Wgmma | Tcgen05 => Self::Tensor,
            Wmma if instruction.has(Flag::Mma) => Self::Tensor,
            Prefetch | Prefetchu | Applypriority | Discard | Tex | Tld4 | Suld | Sust | Sured => Self::Memory,
            // Parameters become registers or constant operands.
            Ld | St if matches!(instruction.space(), Some(Param | ParamEntry | ParamFunc)) => Self::Move,
            _ if may_touch(instruction) => Self::Memory,
            Mov | Selp | Slct | Cvta | Mapa => Self::Move,
            Cvt => Self::Conversion,
            Rcp | Sqrt | Rsqrt | Sin | Cos | Lg2 | Ex2 | Tanh => Self::Special,
            _ => instruction.types().last().map_or(Self::Integer, |ty| Self::of_type(ty).0),
        }
    }

    /// With how many numbers the type holds.
    fn of_type(ty: Type) -> (Self, u64) {
        match ty {
            Type::F16 | Type::Bf16 => (Self::Half, 1),
            Type::F16x2 | Type::Bf16x2 => (Self::Half, 2),
            Type::F32 => (Self::Single, 1),
            Type::F32x2 => (Self::Single, 2),
            Type::F64 => (Self::Double, 1),
            _ => (Self::Integer, 1),
        }
    }
}

/// The floating-point operations of one active lane: of 16, 32 and 64 bits, and in matrix products.
pub(super) fn flops(instruction: &Instruction) -> [u64; 4] {
    use Opcode::*;
    let Some((opcode, ty)) = instruction.opcode().zip(instruction.types().next()) else { return [0; 4] };
    let operations = match opcode {
        Fma | Mad => 2,
        Add | Sub | Mul | Div | Rcp | Sqrt | Rsqrt | Sin | Cos | Lg2 | Ex2 | Tanh => 1,
        Atom | Red if instruction.has(Flag::Add) => {
            instruction.modifiers.iter().fold(1, |count, each| match each {
                Modifier::Vector(length) => u64::from(*length),
                _ => count,
            })
        }
        _ if Unit::of(instruction) == Unit::Tensor && ty.is_float() => {
            return [0, 0, 0, product_flops(instruction)];
        }
        _ => 0,
    };
    let (unit, numbers) = Unit::of_type(ty);
    [Unit::Half, Unit::Single, Unit::Double, Unit::Tensor]
        .map(|each| u64::from(each == unit) * operations * numbers)
}

/// A lane's share of a matrix product.
fn product_flops(instruction: &Instruction) -> u64 {
    let Some([m, n, k]) = instruction.modifiers.iter().find_map(|each| match each {
        Modifier::Shape(shape) => Some([shape.m, shape.n, shape.k].map(u64::from)),
        _ => None,
    }) else {
        return 0;
    };
    let lanes = match instruction.opcode() {
        Some(Opcode::Wgmma) => 128,
        // A warp makes four such products at once.
        _ if [m, n, k] == [8, 8, 4] && instruction.types().any(|ty| ty == Type::F16) => 8,
        _ => 32,
    };
    2 * m * n * k / lanes
}
