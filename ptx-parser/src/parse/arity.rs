//! How many operands each instruction takes.

use std::ops::RangeInclusive;

use crate::error::{ParseError, Result};
use crate::ir::{Flag, Instruction, Modifier, Opcode};

/// An instruction with an unknown part passes, since a later PTX may give it other operands.
pub(super) fn check(instruction: &Instruction) -> Result<()> {
    let Some(opcode) = instruction.opcode() else { return Ok(()) };
    let (allowed, found) = (operand_counts(opcode, instruction), instruction.operands.len());
    if allowed.contains(&found)
        || instruction.modifiers.iter().any(|each| matches!(each, Modifier::Unknown(_)))
    {
        return Ok(());
    }
    let expected = match allowed.into_inner() {
        (0, 0) => "no operands".to_owned(),
        (1, 1) => "1 operand".to_owned(),
        (least, most) if least == most => format!("{least} operands"),
        (least, most) if least + 1 == most => format!("{least} or {most} operands"),
        (least, most) => format!("{least} to {most} operands"),
    };
    Err(ParseError::new(instruction.span, format!("`{}` takes {expected}, not {found}", instruction.name())))
}

/// For an opcode with many forms, the range covers them all.
fn operand_counts(opcode: Opcode, instruction: &Instruction) -> RangeInclusive<usize> {
    use Opcode::*;
    let exactly = |count| count..=count;
    let one_more_with =
        |count, flags: &[Flag]| exactly(count + usize::from(flags.iter().any(|&flag| instruction.has(flag))));
    match opcode {
        Ret | Exit | Trap | Brkpt | Griddepcontrol => exactly(0),
        Bra | Activemask | Prefetch | Prefetchu | Stacksave | Stackrestore | Nanosleep | Pmevent => {
            exactly(1)
        }
        Setmaxnreg => exactly(1),
        Abs | Neg | Popc | Clz | Bfind | Brev | Not | Cnot | Testp | Rcp | Sqrt | Rsqrt | Sin | Cos | Lg2
        | Ex2 | Tanh | Mov | Ldu | Cvta | Isspacep | Istypep | Getctarank | Applypriority | Discard | Brx
        | Elect | Suld | Sust | Sured | Suq | Ldmatrix | Stmatrix | Movmatrix | Clusterlaunchcontrol => {
            exactly(2)
        }
        Add | Sub | Mul | Mul24 | Div | Rem | Addc | Subc | Copysign | Szext | Bmsk | And | Or | Xor
        | Shl | Shr | Mapa | Match | Redux => exactly(3),
        Mad | Mad24 | Madc | Sad | Fma | Fns | Bfe | Dp4a | Dp2a | Selp | Slct | Shf | Prmt | Vmad => {
            exactly(4)
        }
        Vadd2 | Vsub2 | Vavrg2 | Vabsdiff2 | Vmin2 | Vmax2 | Vset2 => exactly(4),
        Vadd4 | Vsub4 | Vavrg4 | Vabsdiff4 | Vmin4 | Vmax4 | Vset4 => exactly(4),
        Bfi => exactly(5),
        Set | Setp => one_more_with(3, &[Flag::And, Flag::Or, Flag::Xor]),
        Lop3 => one_more_with(5, &[Flag::And, Flag::Or]),
        Vote => one_more_with(2, &[Flag::Sync]),
        Shfl => one_more_with(4, &[Flag::Sync]),
        Membar | Fence => 0..=2,
        Bar | Barrier => 0..=4,
        Call | Mbarrier | Createpolicy => 1..=4,
        Ld | St | Red | Alloca | Txq | Tensormap => 2..=3,
        Cvt | Tld4 | Multimem | Wmma => 2..=4,
        Tex => 2..=6,
        Min | Max | Vadd | Vsub | Vabsdiff | Vmin | Vmax | Vshl | Vshr | Vset => 3..=4,
        Atom => 3..=5,
        Mma => 4..=10,
        Cp | Wgmma | Tcgen05 => 0..=12,
    }
}
