//! Branches, and the ways for a thread to stop or pause.

use ptxemu_parser::ir::{Flag, LabelId, LabelTarget, Operand, Type};

use crate::FaultKind;
use crate::execute::scalar;
use crate::lower::{Decoded, Decoder, Effect, Leave, refuse};
use crate::program::Exit;

fn label<'a>(d: &mut Decoder<'_, 'a>) -> Decoded<&'a LabelTarget> {
    let Operand::Label(id) = d.operand()? else { return refuse("its target isn't a label") };
    Ok(target(d, *id))
}

fn target<'a>(d: &Decoder<'_, 'a>, id: LabelId) -> &'a LabelTarget {
    &d.body().labels[id.0 as usize].target
}

fn instruction(target: &LabelTarget) -> Decoded<usize> {
    if let LabelTarget::Instruction(index) = target {
        Ok(*index)
    } else {
        refuse("its target isn't an instruction")
    }
}

/// Compilers write `.uni` where only the active lanes agree, so it promises nothing that is of use.
pub(super) fn bra(d: &mut Decoder<'_, '_>) -> Decoded {
    d.ignore(&[Flag::Uni]);
    let target = instruction(label(d)?)?;
    d.leave(Leave::Jump(target));
    Ok(())
}

pub(super) fn brx(d: &mut Decoder<'_, '_>) -> Decoded {
    d.ignore(&[Flag::Uni, Flag::Idx]);
    let index = d.source(Type::U32)?;
    let LabelTarget::BranchTargets(labels) = label(d)? else {
        return refuse("it lacks a list of `.branchtargets`");
    };
    let targets = labels.iter().map(|&id| instruction(target(d, id))).collect::<Decoded<_>>()?;
    d.leave(Leave::Switch(index, targets));
    Ok(())
}

pub(super) fn exit(d: &mut Decoder<'_, '_>) -> Decoded {
    d.exit(Exit::Finish, &[], &[]);
    Ok(())
}

pub(super) fn trap(d: &mut Decoder<'_, '_>) -> Decoded {
    d.fail(FaultKind::Trap, format!("the thread executed `{}`", d.name()));
    Ok(())
}

/// No time passes on the host, but the guest's clock moves on.
pub(super) fn nanosleep(d: &mut Decoder<'_, '_>) -> Decoded {
    const LONGEST: u64 = 1_000_000;
    let ty = d.type_in(&[Type::U32])?;
    let time = d.source(ty)?;
    let handler = scalar(|cx, operands| {
        let [time] = operands.first();
        cx.slept += cx.lanes.get(time, cx.lanes.active().first()).min(LONGEST);
        cx.poll(cx.lanes.warp_bits());
        Ok(())
    });
    d.may_poll();
    d.emit(handler, Effect::Writes, &[], &[time]);
    Ok(())
}
