//! Where each register's value comes from, as far as a kernel's text tells. That settles nearly every pointer; only
//! the rest are followed as the kernel runs.

use std::sync::Arc;

use ptxemu_parser::ir::{Instruction, Opcode, StateSpace};

use super::arrays::Arrays;
use crate::checkers::flow::{Agenda, Attention, Flow, Holder, Piece, Step};
use crate::{KernelCode, LaunchInfo, Space, WantedOperands};

/// What a value is to the checker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Tag {
    /// It owes nothing to any array's address.
    #[default]
    Plain,
    /// It was made from addresses by more than adding to one, so it may rightly point anywhere.
    Murky,
    /// A pointer that belongs to an array, with the base of the frame that holds a local one.
    Array(u32, u32),
}

/// What the text tells of a cell's tag. A fixed local array is one of the function's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Known {
    Unwritten,
    Fixed(Tag),
    Varies,
}

/// How an instruction's tag comes from those of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Fixed(Tag),
    /// Element for element from the first source.
    Copy,
    /// The operand with this index is added to the others.
    Offset(usize),
    Add,
    Select,
    Scramble,
    Load,
    Store,
    Call,
}

pub(super) struct Plan {
    code: Arc<KernelCode>,
    shared_bytes: u32,
    pub flow: Flow,
    pub arrays: Arrays,
    pub actions: Vec<Action>,
    pub known: Vec<Known>,
    /// Whether any pointer is stored in shared or local memory.
    pub spills: bool,
    /// Whether the text settles every pointer.
    pub is_static: bool,
    pub wanted: Vec<WantedOperands>,
    pub agenda: Agenda,
}

impl Action {
    fn of(instruction: &Instruction, step: &Step) -> Self {
        use Opcode::*;
        let may_spill =
            !matches!(instruction.space(), Some(StateSpace::Global | StateSpace::Const | StateSpace::Param))
                && instruction.types().any(|ty| matches!(ty.bits(), 32 | 64) && !ty.is_float());
        match instruction.opcode() {
            _ if step.moves_parameter => Self::Copy,
            Some(Mov | Cvta | Cvt | Mapa) if step.results.len() == step.source(1).len() => Self::Copy,
            Some(Add) => Self::Add,
            Some(Sub) => Self::Offset(1),
            Some(Mad) => Self::Offset(3),
            Some(Selp) => Self::Select,
            Some(Ld) if may_spill => Self::Load,
            Some(St) if may_spill => Self::Store,
            Some(Call) => Self::Call,
            Some(Setp | Isspacep) => Self::Fixed(Tag::Plain),
            _ if !step.addresses.is_empty() => Self::Fixed(Tag::Plain),
            _ => Self::Scramble,
        }
    }

    /// The tag of a result that is worked out from these operands, each with its index.
    pub(super) fn combine(self, operands: impl Iterator<Item = (usize, Tag)>) -> Tag {
        let mut marked = operands.filter(|&(_, tag)| tag != Tag::Plain);
        match (self, marked.next(), marked.next()) {
            (_, None, _) => Tag::Plain,
            (Self::Add, Some((_, tag)), None) => tag,
            (Self::Offset(base), Some((operand, tag)), None) if operand == base => tag,
            _ => Tag::Murky,
        }
    }
}

impl Known {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unwritten, known) | (known, Self::Unwritten) => known,
            _ if self == other => self,
            _ => Self::Varies,
        }
    }

    /// As another function, or a reader of memory, must take it.
    fn abroad(self) -> Self {
        if self.may_be_marked() { Self::Varies } else { self }
    }

    fn may_be_marked(self) -> bool {
        !matches!(self, Self::Unwritten | Self::Fixed(Tag::Plain))
    }
}

impl Plan {
    pub(super) fn new(launch: &LaunchInfo) -> Self {
        let (code, flow) = (&*launch.code, Flow::new(&launch.code));
        let arrays = Arrays::new(launch, &flow);
        let action = |site: crate::Site<'_>| match arrays.of_step.get(&site.pc) {
            Some(&array) => Action::Fixed(Tag::Array(array, 0)),
            None => Action::of(site.instruction, &flow.steps[site.pc]),
        };
        let actions: Vec<_> = code.sites().map(action).collect();
        let mut known = solve(&flow, &arrays, &actions, false);
        let stores = flow.steps.iter().zip(&actions).filter(|&(_, &action)| action == Action::Store);
        let spills = stores
            .flat_map(|(step, _)| step.source(1))
            .any(|it| of(it.holder, &known, &arrays).may_be_marked());
        if spills {
            known = solve(&flow, &arrays, &actions, true);
        }

        let (any_varies, has_locals) =
            (known.contains(&Known::Varies), arrays.list.iter().any(|it| it.space == Space::Local));
        let attention = |pc: usize| {
            let (step, action) = (&flow.steps[pc], actions[pc]);
            let is_checked = |&base: &Holder| {
                matches!(of(base, &known, &arrays), Known::Varies | Known::Fixed(Tag::Array(..)))
            };
            let crosses_frames = action == Action::Call || step.returns.is_some();
            if step.addresses.iter().any(is_checked)
                || crosses_frames && any_varies
                || spills && matches!(action, Action::Load | Action::Store)
            {
                Attention::Event
            } else if !step.outputs().any(|cell| known[cell] == Known::Varies) {
                Attention::None
            } else if step.guard.is_some() || action == Action::Select {
                Attention::Event
            } else {
                Attention::Later
            }
        };
        let agenda = Agenda::new(code, attention);
        let wanted = (0..code.len()).map(|pc| {
            let mut wanted = match actions[pc] {
                _ if !agenda.has_event(pc) => return WantedOperands::NONE,
                Action::Select => WantedOperands::sources([3]),
                _ => WantedOperands::NONE,
            };
            wanted.stack = has_locals;
            wanted
        });
        let wanted = wanted.collect();
        let (code, shared_bytes) = (Arc::clone(&launch.code), launch.shared_bytes);
        let is_static = !any_varies && !spills;
        Self { code, shared_bytes, flow, arrays, actions, known, spills, is_static, wanted, agenda }
    }

    /// Whether it holds for another launch too.
    pub(super) fn serves(&self, launch: &LaunchInfo) -> bool {
        Arc::ptr_eq(&self.code, &launch.code) && self.shared_bytes == launch.shared_bytes
    }

    #[inline]
    pub(super) fn known(&self, holder: Holder) -> Known {
        of(holder, &self.known, &self.arrays)
    }
}

#[inline]
fn of(holder: Holder, known: &[Known], arrays: &Arrays) -> Known {
    match holder {
        Holder::Cell(cell) => known[cell],
        Holder::Variable(id) => {
            Known::Fixed(arrays.of_variable.get(&id).map_or(Tag::Plain, |&it| Tag::Array(it, 0)))
        }
        _ => Known::Fixed(Tag::Plain),
    }
}

fn solve(flow: &Flow, arrays: &Arrays, actions: &[Action], spills: bool) -> Vec<Known> {
    let mut known = vec![Known::Unwritten; flow.cell_count];
    if arrays.list.is_empty() {
        return known;
    }
    flow.settle(|pc, changed| {
        let (step, action) = (&flow.steps[pc], actions[pc]);
        let read = |piece: &Piece| of(piece.holder, &known, arrays);
        let result = |nth: usize| match action {
            Action::Fixed(tag) => Known::Fixed(tag),
            Action::Copy if step.moves_parameter => {
                step.source(1).get(nth).map_or(Known::Unwritten, read).abroad()
            }
            Action::Copy => step.source(1).get(nth).map_or(Known::Unwritten, read),
            Action::Select => {
                step.source(1).iter().chain(step.source(2)).map(read).fold(Known::Unwritten, Known::join)
            }
            Action::Load if spills => Known::Varies,
            Action::Load | Action::Store | Action::Call => Known::Fixed(Tag::Plain),
            Action::Add | Action::Offset(_) | Action::Scramble => {
                let operands =
                    step.sources.iter().enumerate().flat_map(|(nth, it)| it.iter().map(move |it| (nth, it)));
                let tags = operands.map(|(nth, piece)| match read(piece) {
                    Known::Fixed(tag) => Ok((nth, tag)),
                    unsettled => Err(unsettled),
                });
                match tags.clone().filter_map(Result::err).reduce(Known::join) {
                    Some(unsettled) => unsettled,
                    None => Known::Fixed(action.combine(tags.flatten())),
                }
            }
        };
        let passed = step.arguments.iter().chain(&step.answers).map(|(from, to)| (to, read(from).abroad()));
        let writes: Vec<_> =
            step.results.iter().enumerate().map(|(nth, to)| (to, result(nth))).chain(passed).collect();
        for (cell, new) in writes.into_iter().filter_map(|(to, new)| Some((to.cell()?, new))) {
            let joined = known[cell].join(new);
            changed.extend((std::mem::replace(&mut known[cell], joined) != joined).then_some(cell));
        }
    });
    known
}
