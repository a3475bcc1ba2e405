//! What each instruction means. A function here takes an instruction apart with a [`Decoder`], and says what it
//! does: most often as one pure function of one lane.

mod access;
mod addresses;
mod asynchronous;
mod atomic;
mod barrier;
mod basic;
mod call;
mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod logic;
mod matrix;
mod moves;
mod parameter;
mod printf;
mod special;
mod stack;
mod system;
mod warp;

pub(crate) use basic::{add_constant, resize};
pub(crate) use call::{enter_function, leave_function};
pub(crate) use logic::negate_predicate;
use ptxemu_parser::ir::{Opcode, Type};
pub(crate) use special::{own_shared_start, special_register};

use crate::lower::{Decoded, Decoder, refuse};

pub(crate) fn decode(d: &mut Decoder<'_, '_>) -> Decoded {
    use Opcode::*;
    let Some(opcode) = d.opcode() else { return refuse("there is no such instruction") };
    let on_floats = d.peek_type().is_some_and(Type::is_float);
    match opcode {
        Add | Sub | Mul | Mad | Fma | Neg | Rsqrt if on_floats => float::arithmetic(d, opcode),
        Add => integer::add(d),
        Sub => integer::sub(d),
        Mul => integer::mul(d),
        Mad => integer::mad(d),
        Div | Rem => integer::divide(d, opcode),
        Min | Max => integer::extreme(d, opcode),
        Neg => integer::neg(d),
        And | Or | Xor => logic::binary(d, opcode),
        Not => logic::not(d),
        Shl => logic::shl(d),
        Shr => logic::shr(d),
        Setp => compare::setp(d),
        Selp => compare::selp(d),
        Mov => moves::mov(d),
        Cvt => convert::cvt(d),

        Ld | Ldu => access::load(d),
        St => access::store(d),
        Atom | Red => atomic::atomic(d, opcode),
        Membar | Fence => access::fence(d),
        Cvta => addresses::cvta(d),
        Isspacep => addresses::isspacep(d),
        Mapa => addresses::mapa(d),
        Getctarank => addresses::getctarank(d),
        Alloca => stack::alloca(d),
        Stacksave => stack::save(d),
        Stackrestore => stack::restore(d),

        Bra => control::bra(d),
        Brx => control::brx(d),
        Call => call::call(d),
        Ret => call::leave_function(d),
        Exit => control::exit(d),
        Trap | Brkpt => control::trap(d),
        Nanosleep => control::nanosleep(d),

        Bar | Barrier => barrier::barrier(d),
        Mbarrier => asynchronous::mbarrier(d),
        Cp => asynchronous::cp(d),
        Shfl => warp::shfl(d),
        Vote => warp::vote(d),
        Match => warp::match_(d),
        Redux => warp::redux(d),
        Elect => warp::elect(d),
        Activemask => warp::activemask(d),
        Ldmatrix | Stmatrix | Movmatrix | Mma | Wmma | Wgmma | Tcgen05 => matrix::decode(d, opcode),

        _ => refuse(format!("`{opcode}` isn't supported")),
    }
}
