//! What each name means in the scopes that are open.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{FunctionId, LabelId, Register, VariableId};

/// Everything declared so far. Labels are apart from variables and functions, which share their names.
pub(super) struct Names {
    /// A serial number for each open scope, the module's first.
    open: Vec<u64>,
    scopes_opened: u64,
    variables: Table<VariableId>,
    /// `%r<8>`, by its prefix: one entry, whatever its count.
    runs: Table<(VariableId, u32)>,
    /// For a prefix, the lowest number that a variable's name adds to it. A later run mustn't reach that.
    lowest_suffix: Table<u32>,
    labels: Table<LabelId>,
    /// Nearly every operand is of one of a few runs. Whatever may change the meaning of their names empties this.
    recent_runs: [Cell<Option<RecentRun>>; 16],
    functions: FxHashMap<Box<str>, FunctionId>,
}

/// The innermost run with a short prefix, where no single variable has that prefix and a number.
#[derive(Clone, Copy)]
struct RecentRun {
    /// The bytes of its prefix.
    key: u64,
    variable: VariableId,
    count: u32,
}

impl Names {
    pub(super) fn new() -> Self {
        Self {
            open: vec![0],
            scopes_opened: 0,
            variables: Table::new(),
            runs: Table::new(),
            lowest_suffix: Table::new(),
            labels: Table::new(),
            recent_runs: Default::default(),
            functions: FxHashMap::default(),
        }
    }

    pub(super) fn open_scope(&mut self) {
        self.scopes_opened += 1;
        self.open.push(self.scopes_opened);
    }

    pub(super) fn close_scope(&mut self) {
        self.open.pop();
        self.recent_runs = Default::default();
    }

    fn depth(&self) -> usize {
        self.open.len() - 1
    }

    /// The variable with that name, in any space. Its index is 0 unless it is one of a run.
    #[inline]
    pub(super) fn variable(&self, name: &str) -> Option<Register> {
        let of_recent_run = split_number(name).and_then(|(prefix, index)| {
            let RecentRun { variable, count, .. } = self.recent_run(prefix)?;
            (index < count).then_some(Register { variable, index })
        });
        of_recent_run.or_else(|| self.find_variable(name).map(|(_, register)| register))
    }

    #[inline]
    fn recent_run(&self, prefix: &str) -> Option<RecentRun> {
        let key =
            (prefix.len() <= 8).then(|| prefix.bytes().fold(0, |key, byte| key << 8 | u64::from(byte)))?;
        // Fibonacci hashing, down to the four bits that pick one of the sixteen.
        let place = &self.recent_runs[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60) as usize];
        place.get().filter(|run| run.key == key).or_else(|| {
            let (_, (variable, count)) = self.runs.visible(prefix, &self.open).next()?;
            let is_alone = self.lowest_suffix.visible(prefix, &self.open).next().is_none();
            place.set(is_alone.then_some(RecentRun { key, variable, count }));
            place.get()
        })
    }

    /// The variable that the innermost scope itself declares with that name.
    pub(super) fn variable_here(&self, name: &str) -> Option<VariableId> {
        let (depth, register) = self.find_variable(name)?;
        (depth == self.depth()).then_some(register.variable)
    }

    pub(super) fn module_variable(&self, name: &str) -> Option<VariableId> {
        self.variables.visible(name, &self.open[..1]).next().map(|(_, variable)| variable)
    }

    fn find_variable(&self, name: &str) -> Option<(usize, Register)> {
        let single = self.variables.visible(name, &self.open).next();
        let single = single.map(|(depth, variable)| (depth, Register { variable, index: 0 }));
        let of_run = split_number(name).and_then(|(prefix, index)| {
            let mut runs = self.runs.visible(prefix, &self.open);
            let (depth, (variable, _)) = runs.find(|&(_, (_, count))| index < count)?;
            // `%r01` is printed as `%r1`, so it mustn't reach past an inner variable of that name.
            let is_padded = matches!(name.as_bytes()[prefix.len()..], [b'0', _, ..]);
            let is_hidden =
                || self.variables.visible(&format!("{prefix}{index}"), &self.open).any(|(at, _)| at > depth);
            (!(is_padded && is_hidden())).then_some((depth, Register { variable, index }))
        });
        single.into_iter().chain(of_run).max_by_key(|&(depth, _)| depth)
    }

    pub(super) fn bind_variable(&mut self, name: &str, variable: VariableId) {
        self.variables.bind(name, variable, &self.open);
        if let Some((prefix, number)) = split_number(name)
            && self.lowest_suffix.here(prefix, &self.open).is_none_or(|lowest| number < lowest)
        {
            self.lowest_suffix.bind(prefix, number, &self.open);
            self.recent_runs = Default::default();
        }
    }

    /// A name of the run `prefix<count>` that the innermost scope has declared already.
    pub(super) fn clash_with_run(&self, prefix: &str, count: u32) -> Option<String> {
        let earlier_run = self.runs.here(prefix, &self.open).map(|_| 0);
        let single = || self.lowest_suffix.here(prefix, &self.open).filter(|&lowest| lowest < count);
        earlier_run.or_else(single).map(|number| format!("{prefix}{number}"))
    }

    pub(super) fn bind_run(&mut self, prefix: &str, count: u32, variable: VariableId) {
        self.runs.bind(prefix, (variable, count), &self.open);
        self.recent_runs = Default::default();
    }

    pub(super) fn function(&self, name: &str) -> Option<FunctionId> {
        self.functions.get(name).copied()
    }

    pub(super) fn bind_function(&mut self, name: &str, function: FunctionId) {
        self.functions.insert(name.into(), function);
    }

    pub(super) fn has_label(&self, name: &str) -> bool {
        self.labels.visible(name, &self.open).next().is_some()
    }

    pub(super) fn has_label_here(&self, name: &str) -> bool {
        self.labels.here(name, &self.open).is_some()
    }

    pub(super) fn bind_label(&mut self, name: &str, label: LabelId) {
        self.labels.bind(name, label, &self.open);
    }

    /// What to add to the error for an undeclared name: the run that stops short of it, or a similar name.
    pub(super) fn hint(&self, name: &str) -> String {
        let numbered = split_number(name);
        if let Some((prefix, number)) = numbered
            && let Some((_, (_, count @ 1..))) = self.runs.visible(prefix, &self.open).next()
            && number >= count
        {
            return format!(": `{prefix}<{count}>` stops at `{prefix}{}`", count - 1);
        }
        let of_runs = numbered
            .into_iter()
            .flat_map(|(_, number)| self.runs.names().map(move |prefix| format!("{prefix}{number}")));
        let variables = self.variables.names().map(String::from).chain(of_runs);
        let functions = self.functions.keys().map(|name| name.to_string());
        let special = crate::ir::SpecialRegister::ALL.iter().filter(|special| special.numbering().is_none());
        let special = special.map(|special| format!("%{special}"));
        did_you_mean(
            name,
            variables.filter(|name| self.variable(name).is_some()).chain(functions).chain(special),
        )
    }
}

/// The end of an error message that offers the candidate nearest to `name`; empty if none is near.
pub(super) fn did_you_mean<S: AsRef<str> + Ord>(name: &str, candidates: impl Iterator<Item = S>) -> String {
    // Comparing takes the square of a name's length, and mangled names run to thousands of letters.
    const LONGEST: usize = 100;
    let tolerance = (name.len() / 3).min(3);
    let nearest = candidates
        .filter(|candidate| {
            name.len() <= LONGEST && candidate.as_ref().len().abs_diff(name.len()) <= tolerance
        })
        .map(|candidate| (strsim::osa_distance(name, candidate.as_ref()), candidate))
        .filter(|&(distance, _)| (1..=tolerance).contains(&distance))
        .min();
    nearest.map_or_else(String::new, |(_, nearest)| format!("; did you mean `{}`?", nearest.as_ref()))
}

/// `%r12` as `%r` and 12. As in `ptxas`, every trailing digit belongs to the number.
#[inline]
fn split_number(name: &str) -> Option<(&str, u32)> {
    let digits = name.bytes().rev().take_while(u8::is_ascii_digit).count();
    let (prefix, number) = name.split_at(name.len() - digits);
    let value = number
        .bytes()
        .try_fold(0u32, |all, digit| all.checked_mul(10)?.checked_add((digit - b'0').into()))?;
    (digits != 0).then_some((prefix, value))
}

/// The meanings of names, innermost last. Closing a scope touches nothing here: its bindings go stale, and
/// are dropped when their name is next bound.
struct Table<T>(FxHashMap<Box<str>, SmallVec<[Binding<T>; 1]>>);

struct Binding<T> {
    depth: usize,
    scope: u64,
    value: T,
}

impl<T> Binding<T> {
    fn is_in(&self, open: &[u64]) -> bool {
        open.get(self.depth) == Some(&self.scope)
    }
}

impl<T: Copy> Table<T> {
    fn new() -> Self {
        Self(FxHashMap::default())
    }

    /// Each meaning in an open scope with that scope's depth, innermost first.
    fn visible<'s>(&'s self, name: &str, open: &'s [u64]) -> impl Iterator<Item = (usize, T)> + use<'s, T> {
        let bindings = self.0.get(name).map_or(&[][..], SmallVec::as_slice);
        bindings
            .iter()
            .rev()
            .filter(|binding| binding.is_in(open))
            .map(|binding| (binding.depth, binding.value))
    }

    fn here(&self, name: &str, open: &[u64]) -> Option<T> {
        let (depth, value) = self.visible(name, open).next()?;
        (depth == open.len() - 1).then_some(value)
    }

    /// Replaces any meaning that the innermost scope gave it.
    fn bind(&mut self, name: &str, value: T, open: &[u64]) {
        let depth = open.len() - 1;
        let bindings = self.0.entry(name.into()).or_default();
        while bindings.last().is_some_and(|binding| !binding.is_in(&open[..depth])) {
            bindings.pop();
        }
        bindings.push(Binding { depth, scope: open[depth], value });
    }

    /// Every name ever bound.
    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|name| &**name)
    }
}
