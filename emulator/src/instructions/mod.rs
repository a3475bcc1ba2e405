//! What each instruction means. A function here takes an instruction apart with a [`Decoder`], and says what it
//! does: most often as one pure function of one lane.

mod access;
mod addresses;
mod agent;
mod asynchronous;
mod atomic;
mod barrier;
mod basic;
mod bits;
mod call;
mod carry;
mod compare;
mod control;
mod convert;
mod divide;
mod fences;
mod float;
mod hints;
mod integer;
mod logic;
mod matrix;
mod moves;
mod packed;
mod printf;
mod runtime;
mod special;
mod stack;
mod system;
#[cfg(test)]
mod tests;
mod texture;
mod video;
mod warp;

pub(crate) use basic::{add_constant, resize};
pub(crate) use call::{enter_function, leave_function};
pub(crate) use logic::negate_predicate;
use ptxemu_parser::ir::{Flag, Opcode, Type};
pub(crate) use special::{own_shared_start, special_register};

use crate::lower::{Decoded, Decoder, refuse};

pub(crate) fn decode(d: &mut Decoder<'_, '_>) -> Decoded {
    use Opcode::*;
    let Some(opcode) = d.opcode() else { return refuse("there is no such instruction") };
    if d.module().target.iter().any(|option| option == "map_f64_to_f32") && d.name().contains(".f64") {
        return refuse("`map_f64_to_f32` isn't supported");
    }
    let on_floats = d.peek_type().is_some_and(Type::is_float);
    let on_packed = matches!(d.peek_type(), Some(Type::U16x2 | Type::S16x2 | Type::U8x4 | Type::S8x4));
    match opcode {
        Add | Sub | Mul | Mad | Div if on_floats => float::arithmetic(d, opcode),
        Fma | Rcp | Sqrt => float::arithmetic(d, opcode),
        Rsqrt | Sin | Cos | Lg2 | Ex2 | Tanh => float::approximate(d, opcode),
        Abs | Neg if on_floats => float::change_sign(d, opcode),
        Min | Max if on_floats => float::extreme(d, opcode),
        Copysign => float::copysign(d),
        Testp => float::testp(d),

        Add | Sub | Neg | Min | Max if on_packed => packed::arithmetic(d, opcode),
        Dp4a | Dp2a => packed::dot_product(d, opcode),
        Vadd2 | Vsub2 | Vavrg2 | Vabsdiff2 | Vmin2 | Vmax2 | Vset2 => video::simd(d, opcode, 16),
        Vadd4 | Vsub4 | Vavrg4 | Vabsdiff4 | Vmin4 | Vmax4 | Vset4 => video::simd(d, opcode, 8),
        Vadd | Vsub | Vabsdiff | Vmin | Vmax | Vshl | Vshr | Vset => video::scalar(d, opcode),
        Vmad => video::vmad(d),

        Add | Sub | Mad if d.has(Flag::Cc) => carry::chain(d, opcode),
        Addc | Subc | Madc => carry::chain(d, opcode),
        Add => integer::add(d),
        Sub => integer::sub(d),
        Mul => integer::mul(d),
        Mad => integer::mad(d),
        Mul24 | Mad24 => integer::multiply_24(d, opcode),
        Div | Rem => divide::divide(d, opcode),
        Min | Max => integer::extreme(d, opcode),
        Neg => integer::neg(d),
        Abs => integer::abs(d),
        Sad => integer::sad(d),

        Popc | Clz | Brev => bits::unary(d, opcode),
        Bfind => bits::bfind(d),
        Fns => bits::fns(d),
        Bfe => bits::bfe(d),
        Bfi => bits::bfi(d),
        Szext => bits::szext(d),
        Bmsk => bits::bmsk(d),
        Shf => bits::shf(d),
        Lop3 => bits::lop3(d),
        Cnot => logic::cnot(d),
        And | Or | Xor => logic::binary(d, opcode),
        Not => logic::not(d),
        Shl => logic::shl(d),
        Shr => logic::shr(d),

        Set => compare::set(d),
        Slct => compare::slct(d),
        Prmt => moves::prmt(d),
        Setp => compare::setp(d),
        Selp => compare::selp(d),
        Mov => moves::mov(d),
        Cvt => convert::cvt(d),

        St | Red if d.has(Flag::Async) => asynchronous::send(d, opcode),
        St if d.has(Flag::Bulk) => asynchronous::clear(d),
        Ld | Ldu => access::load(d),
        St => access::store(d),
        Atom | Red => atomic::atomic(d, opcode),
        Membar | Fence => fences::fence(d),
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
        Shfl => warp::shfl(d),
        Vote => warp::vote(d),
        Match => warp::match_(d),
        Redux => warp::redux(d),
        Elect => warp::elect(d),
        Activemask => warp::activemask(d),
        Ldmatrix | Stmatrix | Movmatrix | Mma | Wmma | Wgmma | Tcgen05 => matrix::decode(d, opcode),

        Tex => texture::tex(d),
        Tld4 => texture::tld4(d),
        Txq | Suq => texture::query(d, opcode),
        Suld => texture::suld(d),
        Sust => texture::sust(d),
        Sured => texture::sured(d),

        Mbarrier => asynchronous::mbarrier(d),
        Cp => asynchronous::cp(d),
        Tensormap => asynchronous::tensormap(d),
        Prefetch | Prefetchu => hints::prefetch(d),
        Applypriority | Discard => hints::cache_line(d, opcode),
        Createpolicy => hints::createpolicy(d),
        Setmaxnreg => hints::setmaxnreg(d),
        Griddepcontrol => hints::griddepcontrol(d),
        Pmevent => hints::pmevent(d),

        Multimem => refuse("`multimem` reaches the memory of several GPUs, and ptxemu is one"),
        Clusterlaunchcontrol => {
            refuse("`clusterlaunchcontrol` needs a Blackwell GPU, and ptxemu is a Hopper")
        }
        Istypep => refuse("`istypep` tests for texture and surface references, which aren't supported"),
        _ => refuse(format!("`{opcode}` isn't supported")),
    }
}
