//! The barriers of a warp, a block and a cluster.

use ptxemu_parser::ir::{Flag, Scope, Type};

use crate::execute::scalar;
use crate::lanes::Class;
use crate::limits;
use crate::lower::{Decoded, Decoder, refuse};
use crate::program::Exit;

pub(super) fn barrier(d: &mut Decoder<'_, '_>) -> Decoded {
    d.ignore(&[Flag::Aligned]);
    if d.flag(Flag::Warp) {
        let members = d.require(&[Flag::Sync]).and_then(|_| d.source(Type::B32))?;
        d.collective(scalar(|_, _| Ok(())), members, &[], &[]);
        return Ok(());
    }
    match d.scope() {
        None | Some(Scope::Cta) => in_block(d),
        Some(Scope::Cluster) => {
            // A cluster's blocks run on one worker, so every ordering holds already.
            let (action, _) = (d.require(&[Flag::Arrive, Flag::Wait])?, d.order());
            d.exit(if action == Flag::Arrive { Exit::ClusterArrive } else { Exit::ClusterWait }, &[], &[]);
            Ok(())
        }
        Some(scope) => refuse(format!("there is no barrier for `.{scope}`")),
    }
}

fn in_block(d: &mut Decoder<'_, '_>) -> Decoded {
    let action = d.require(&[Flag::Sync, Flag::Arrive, Flag::Red])?;
    let destination = if action == Flag::Red { Some(d.operand()?) } else { None };
    let id = d.source(Type::U32)?;
    if d.constant_bits(id) != Some(0) {
        d.forbid_packs();
    }
    let counted = d.operand_count() > if action == Flag::Red { 3 } else { 1 };
    if action == Flag::Arrive && !counted {
        return refuse("an arrival needs a number of threads");
    }
    let threads = if counted { d.source(Type::U32)? } else { d.constant(0u32) };
    let Some(destination) = destination else {
        let plain = action == Flag::Sync
            && !counted
            && d.constant_bits(id).is_some_and(|id| id < limits::BARRIERS.into());
        d.exit(
            if plain { Exit::WholeBlock } else { Exit::Barrier { blocks: action == Flag::Sync } },
            &[],
            &[id, threads],
        );
        return Ok(());
    };
    let (reduction, vote) = (d.require(&[Flag::Popc, Flag::And, Flag::Or])?, d.source(Type::Pred)?);
    let ty = d.type_in(if reduction == Flag::Popc { &[Type::U32] } else { &[Type::Pred] })?;
    // The barrier counts the threads that vote for in the low half, and those against in the high one.
    let votes = [d.exit(Exit::Barrier { blocks: true }, &[Class::Narrow], &[id, threads, vote])[0]];
    let result = match reduction {
        Flag::Popc => d.apply(|votes: u32| votes & 0xffff, votes),
        Flag::And => d.apply(|votes: u32| votes >> 16 == 0, votes),
        _ => d.apply(|votes: u32| votes & 0xffff != 0, votes),
    };
    d.write(destination, ty, result)
}
