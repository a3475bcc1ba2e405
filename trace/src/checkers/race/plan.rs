//! What each instruction means to the race checker.

use ptxemu_parser::ir::{Flag, Instruction, MemoryOrder, Modifier, Opcode, Scope, StateSpace};

use super::record::{Agent, Reach};
use crate::checkers::CallStacks;
use crate::checkers::meetings::{Meeting, Mentions};
use crate::{Site, Subscription, WantedOperands, heap};

#[derive(Clone, Copy, Debug)]
pub(super) struct Order {
    pub reach: Reach,
    pub acquires: bool,
    pub releases: bool,
}

impl Order {
    fn of(instruction: &Instruction, default: MemoryOrder) -> Self {
        let (mut order, mut reach) = (default, Reach::Device);
        for modifier in &instruction.modifiers {
            match modifier {
                Modifier::Order(given) => order = *given,
                Modifier::Scope(Scope::Cta) => reach = Reach::Block,
                Modifier::Scope(Scope::Cluster) => reach = Reach::Cluster,
                _ => {}
            }
        }
        use MemoryOrder::*;
        Self {
            reach: if order == Weak { Reach::Thread } else { reach },
            acquires: matches!(order, Acquire | AcqRel | Sc),
            releases: matches!(order, Release | AcqRel | Sc),
        }
    }
}

/// What a thread does to an mbarrier. The numbers are indices of operands.
#[derive(Clone, Copy, Debug)]
pub(super) enum Signal {
    Init,
    Invalidate,
    /// Announces bytes or, with a negative sign, delivers them.
    Bytes {
        sign: i64,
    },
    Arrive {
        count: Option<usize>,
        bytes: Option<usize>,
        drops: bool,
        releases: bool,
    },
    /// `cp.async.mbarrier.arrive`
    AfterCopies {
        counts: bool,
    },
    Wait {
        acquires: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Ignore,
    Call,
    /// A call of `malloc` or `free`.
    Heap,
    Exit,
    /// `observes` says whether what the thread does next depends on the value that it reads.
    Access {
        order: Order,
        observes: bool,
    },
    /// A matrix load or store, which the whole warp makes as one.
    WarpAccess,
    Meet(Meeting, Order),
    Fence(Order),
    Mbarrier(Signal),
    /// Work whose bytes are in the event's transfers. `releases` says that its mbarrier learns what the thread knows.
    Transfer {
        reads: Agent,
        writes: Agent,
        releases: bool,
    },
    Commit(&'static [Agent]),
    /// With `commits`, it closes a group first, and spares none.
    WaitGroup {
        agents: &'static [Agent],
        commits: bool,
    },
}

impl Action {
    pub(super) fn of(site: &Site<'_>, mentions: &Mentions) -> Self {
        use Opcode::*;
        use StateSpace::{Global, Shared, SharedCluster, SharedCta};
        let instruction = site.instruction;
        let (has, order) = (|flag| instruction.has(flag), |default| Order::of(instruction, default));
        let by = |agent, releases| Self::Transfer { reads: agent, writes: agent, releases };
        if let Some(meeting) = Meeting::of(site) {
            return Self::Meet(meeting, order(MemoryOrder::AcqRel));
        } else if heap::uses_heap(site) {
            return Self::Heap;
        } else if CallStacks::wants(site) {
            return Self::Call;
        }
        let Some(opcode) = instruction.opcode() else { return Self::Ignore };
        match opcode {
            Exit => Self::Exit,
            Ret if site.function.is_kernel => Self::Exit,
            St | Red if has(Flag::Async) => by(Agent::Delivery, true),
            St if has(Flag::Bulk) => by(Agent::Thread, false),
            Tex | Tld4 | Suld | Sust | Sured => by(Agent::Thread, false),
            Ld | Ldu | St | Atom | Red
                if matches!(
                    instruction.space(),
                    None | Some(Global | Shared | SharedCta | SharedCluster)
                ) =>
            {
                let default =
                    if matches!(opcode, Atom | Red) { MemoryOrder::Relaxed } else { MemoryOrder::Weak };
                let observes = matches!(opcode, Ld | Atom) && mentions.result_is_used(site);
                Self::Access { order: order(default), observes }
            }
            Ldmatrix | Stmatrix => Self::WarpAccess,
            Wmma if has(Flag::Load) || has(Flag::Store) => Self::WarpAccess,
            Fence | Membar if !has(Flag::Proxy) => Self::Fence(order(MemoryOrder::AcqRel)),
            Mbarrier => {
                signal(instruction, mentions.result_is_used(site)).map_or(Self::Ignore, Self::Mbarrier)
            }
            Cp if has(Flag::Mbarrier) => Self::Mbarrier(Signal::AfterCopies { counts: has(Flag::Noinc) }),
            Cp | Wgmma => Self::asynchronous(instruction),
            _ => Self::Ignore,
        }
    }

    /// A copy or a product that runs beside its thread, or an instruction that groups or awaits those.
    fn asynchronous(instruction: &Instruction) -> Self {
        let has = |flag| instruction.has(flag);
        let agents: &[_] = match (instruction.opcode(), has(Flag::Bulk), has(Flag::Read)) {
            (Some(Opcode::Wgmma), ..) => &[Agent::Matrix],
            (_, false, _) => &[Agent::Copy],
            (_, true, true) => &[Agent::BulkRead],
            (_, true, false) => &[Agent::BulkRead, Agent::BulkWrite],
        };
        if has(Flag::CommitGroup) {
            Self::Commit(agents)
        } else if has(Flag::WaitGroup) || has(Flag::WaitAll) {
            Self::WaitGroup { agents, commits: has(Flag::WaitAll) }
        } else if has(Flag::Prefetch) || has(Flag::Fence) {
            Self::Ignore
        } else if has(Flag::MbarrierCompleteTxBytes) {
            Self::Transfer { reads: Agent::Delivery, writes: Agent::Delivery, releases: false }
        } else {
            Self::Transfer { reads: agents[0], writes: agents[agents.len() - 1], releases: false }
        }
    }

    /// What waits for other lanes takes effect after the wait.
    pub(super) fn subscription(self) -> Subscription {
        match self {
            Self::Ignore => Subscription::NONE,
            Self::Heap
            | Self::WarpAccess
            | Self::Transfer { reads: Agent::Matrix, .. }
            | Self::Meet(Meeting::ClusterWait, _)
            | Self::Mbarrier(Signal::Wait { .. }) => Subscription::AFTER,
            _ => Subscription::BEFORE,
        }
    }

    pub(super) fn operands(self, site: &Site<'_>) -> WantedOperands {
        match self {
            Self::Heap => heap::operands(site),
            Self::Access { order, .. }
                if order.reach == Reach::Thread && site.instruction.opcode() == Some(Opcode::St) =>
            {
                WantedOperands::sources([1])
            }
            Self::Meet(meeting, _) => WantedOperands::sources(meeting.operands()),
            Self::Mbarrier(Signal::Init | Signal::Bytes { .. }) => WantedOperands::sources([1]),
            Self::Mbarrier(Signal::Arrive { count, bytes, .. }) => WantedOperands::sources(count.or(bytes)),
            Self::Mbarrier(Signal::Wait { .. }) => WantedOperands::NONE.with_results([0]),
            _ => WantedOperands::NONE,
        }
    }

    /// Whether a thread can pass something on through memory.
    pub(super) fn releases(self) -> bool {
        matches!(self, Self::Access { order, .. } | Self::Fence(order) if order.releases)
    }

    /// Whether it can order some of a warp's or a block's threads and not the others.
    pub(super) fn is_selective(self) -> bool {
        match self {
            Self::Meet(Meeting::Barrier { threads, .. }, _) => threads.is_some(),
            Self::Meet(Meeting::ClusterArrive, _) | Self::Mbarrier(_) | Self::Transfer { .. } => true,
            _ => self.releases(),
        }
    }
}

/// A wait whose answer the thread never looks at orders nothing.
fn signal(instruction: &Instruction, result_is_used: bool) -> Option<Signal> {
    let (has, order) = (|flag| instruction.has(flag), Order::of(instruction, MemoryOrder::AcqRel));
    let operand = (instruction.operands.len() > 2).then_some(2);
    Some(match () {
        () if has(Flag::Arrive) || has(Flag::ArriveDrop) => Signal::Arrive {
            count: operand.filter(|_| !has(Flag::ExpectTx)),
            bytes: operand.filter(|_| has(Flag::ExpectTx)),
            drops: has(Flag::ArriveDrop),
            releases: order.releases,
        },
        () if has(Flag::Init) => Signal::Init,
        () if has(Flag::Inval) => Signal::Invalidate,
        () if has(Flag::ExpectTx) => Signal::Bytes { sign: 1 },
        () if has(Flag::CompleteTx) => Signal::Bytes { sign: -1 },
        () if result_is_used && !has(Flag::PendingCount) => Signal::Wait { acquires: order.acquires },
        () => return None,
    })
}
