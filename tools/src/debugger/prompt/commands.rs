//! The table of commands, and how a line finds its own.

use super::columns::columns;
use super::stops::Shown;
use super::{code, data, focus, grids, points, warps};
use crate::debugger::engine::Sees;
use crate::debugger::program::Line;
use crate::debugger::{Motion, Order, Target};
use crate::names::unknown;
use crate::{Error, Result};

pub(in crate::debugger) enum Reply {
    Text(String),
    Order(Order),
}

/// What commands remember between one line and the next.
#[derive(Default)]
pub(in crate::debugger) struct Shell {
    /// What an empty line stands for.
    pub(super) again: String,
    /// Where a bare `list` goes on: a module's index, and a line.
    pub(super) listed: Option<(usize, Line)>,
    pub(super) shown: Shown,
}

type Telling = fn(&mut Shell, &mut Target<'_>, &str) -> Result<String>;

enum Action {
    Tells(Telling),
    Moves(fn(Motion, u32) -> Order, Motion),
    Orders(Order),
}

struct Command {
    /// Its name, and then the abbreviations that it wins.
    names: &'static str,
    arguments: &'static str,
    /// The first line is its summary.
    help: &'static str,
    action: Action,
}

use Action::{Moves, Orders, Tells};
use Order::{Backward, Forward};

macro_rules! commands {
    ($($names:literal $arguments:literal $action:expr, $help:literal;)*) => {
        &[$(Command { names: $names, arguments: $arguments, help: $help, action: $action }),*]
    };
}

static COMMANDS: &[Command] = commands! {
    "run r" "" Orders(Order::Run { stops_at_entry: false }), "Run from the start";
    "start" "" Orders(Order::Run { stops_at_entry: true }), "Run from the start, and stop at the first instruction";
    "continue c" "[N]" Moves(Forward, Motion::Continue), "Run on to the next stop, or the Nth";
    "step s" "[N]" Moves(Forward, Motion::Line), "Run until the thread in focus is on another line";
    "next n" "[N]" Moves(Forward, Motion::LineOverCalls), "As step, but not into calls";
    "stepi si" "[N]" Moves(Forward, Motion::Instruction), "Run until the thread in focus is at its next instruction";
    "nexti ni" "[N]" Moves(Forward, Motion::InstructionOverCalls), "As stepi, but not into calls";
    "finish fin" "" Moves(Forward, Motion::OutOfFrame), "Run until the frame in focus has returned";
    "reverse-continue rc" "[N]" Moves(Backward, Motion::Continue), "Go back to the last stop, or to the start";
    "reverse-step rs" "[N]" Moves(Backward, Motion::Line), "Go back to where the thread in focus last began a line";
    "reverse-next rn" "[N]" Moves(Backward, Motion::LineOverCalls), "As reverse-step, but not into calls";
    "reverse-stepi rsi" "[N]" Moves(Backward, Motion::Instruction), "Go back to the last instruction of the thread in focus";
    "break b" "[PLACE] [if CONDITION]" Tells(|_, target, text| points::add_breakpoint(target, text, false)),
        "Stop when lanes come to a place\n\
         A place is FILE:LINE in the source or the PTX, LINE, a function, a label, *PC, or `launch [KERNEL]` for the start\n\
         of each grid. The first lane for which the condition holds gets the focus:\n  \
         break scan.cu:12 if threadIdx.x == 5 && %r3 > 100";
    "tbreak" "[PLACE] [if CONDITION]" Tells(|_, target, text| points::add_breakpoint(target, text, true)), "As break, but only once";
    "watch" "MEMORY [if CONDITION]" Tells(|_, target, text| points::add_watchpoint(target, text, Sees::Changes)),
        "Stop when a value in memory changes\n\
         Shared memory is that of the block in focus, and local memory that of the thread:\n  \
         watch y[3]\n  watch shared[%r2].f32\n  watch 0x100001000040";
    "rwatch" "MEMORY [if CONDITION]" Tells(|_, target, text| points::add_watchpoint(target, text, Sees::Reads)), "Stop when a value in memory is read";
    "awatch" "MEMORY [if CONDITION]" Tells(|_, target, text| points::add_watchpoint(target, text, Sees::Accesses)), "Stop when a value in memory is read or written";
    "condition" "N [CONDITION]" Tells(points::condition), "Change or remove a breakpoint's condition";
    "delete d" "[N]..." Tells(points::delete), "Delete these breakpoints and watchpoints, or all";
    "disable dis" "[N]..." Tells(|_, target, text| points::enable(target, text, false)), "Turn these breakpoints and watchpoints off, or all";
    "enable" "[N]..." Tells(|_, target, text| points::enable(target, text, true)), "Turn these breakpoints and watchpoints on again, or all";
    "focus cuda" "[block B] [warp W] [lane L] [thread T]" Tells(focus::focus),
        "Choose the thread that commands are about\n\
         A block or a thread is a number, or X,Y[,Z]. Blocks run one after another, so to reach a later one:\n  \
         tbreak KERNEL if block == 7";
    "backtrace bt where" "" Tells(focus::backtrace), "Show the calls that the thread is in, inlined ones too";
    "frame f" "[N]" Tells(focus::frame), "Choose a frame of the backtrace";
    "up" "[N]" Tells(|shell, target, text| focus::shift(shell, target, text, 1)), "Choose the caller";
    "down" "[N]" Tells(|shell, target, text| focus::shift(shell, target, text, -1)), "Choose the callee";
    "print p" "[/FORMAT] EXPRESSION" Tells(data::print),
        "Show a value; with /w, in every lane of the warp\n\
         A format is any of w, a type such as f32, s16 or bf16x2, and one of x (hex), d, u, o, t (binary), c and f.\n\
         An expression has C's operators, numbers, and:\n  \
         %r1  %tid.x  %clock      registers and special registers\n  \
         lane warp thread block   the thread's numbers; also threadIdx, blockIdx, blockDim and gridDim\n  \
         y  y[3]  &y[3]  y[3]@8   buffers, variables and parameters\n  \
         [%rd1+4]  shared[%r2]    memory at a generic address, or in global, shared, local, const or param\n  \
         %r1.f32  tile.f16[2]     the same bits as another type";
    "x" "[/FORMAT] MEMORY" Tells(data::examine),
        "Show memory\n\
         A format is a count, then a type or a size (b, h, w, g), and a letter as for print, or s for a string:\n  \
         x/8f32 %rd4\n  x/16xb shared[%r2]\n  x/4 y[100]";
    "set" "[/w] PLACE = EXPRESSION" Tells(data::set),
        "Change a register or memory; with /w, in every lane of the warp\n\
         `set notify event` tells of each launch as it begins, and `set notify deferred` at the next stop.";
    "list l" "[PLACE]" Tells(code::list), "Show the lines round a place, or the next ones";
    "disassemble disas" "[FUNCTION]" Tells(code::disassemble), "Show the instructions round the focus, or all of a function's";
    "info i" "TOPIC" Tells(info), "Show warps, lanes, registers, breakpoints, grids, or one grid";
    "help h" "[COMMAND]" Tells(help), "Show this list, or more about a command";
    "kill k" "" Orders(Order::Kill), "End the run";
    "detach" "" Orders(Order::Detach), "Let a whole program run on unwatched";
    "quit q exit" "" Orders(Order::Quit), "End the run and the debugger";
};

static TOPICS: &[Command] = commands! {
    "warps w threads" "" Tells(warps::warps), "Each running warp's paths: their lanes, where they are, and what they wait for";
    "lanes l" "" Tells(warps::lanes), "Where each lane of the warp in focus is, and what it waits for";
    "registers r locals" "[/FORMAT] [NAME]..." Tells(data::registers), "The parameters and registers of the frame in focus";
    "breakpoints b watchpoints" "" Tells(points::list), "The breakpoints and watchpoints";
    "grids kernels" "" Tells(grids::grids), "Every grid, with its status and its parent";
    "grid" "[ID] [PROPERTY]..." Tells(grids::grid), "A grid's properties, or only these; `image` is its module's PTX";
};

impl Command {
    fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }

    fn takes(&self, arguments: &str) -> Result<()> {
        if self.arguments.is_empty() && !arguments.is_empty() {
            return Err(Error::new(format!("`{}` takes no arguments", self.name())));
        }
        Ok(())
    }

    fn usage(&self) -> String {
        format!("{} {}", self.names.replace(' ', ", "), self.arguments)
    }
}

/// The command that a line starts with, by one of its names or by a start that no other shares, and its arguments.
fn find<'a>(what: &str, table: &'static [Command], line: &'a str) -> Result<(&'static Command, &'a str)> {
    let (word, rest) =
        line.split_at(line.find(|it: char| it.is_whitespace() || it == '/').unwrap_or(line.len()));
    let named = table.iter().find(|command| command.names.split(' ').any(|name| name == word));
    let begun: Vec<_> =
        table.iter().filter(|command| !word.is_empty() && command.name().starts_with(word)).collect();
    match (named, &begun[..]) {
        (Some(command), _) | (_, &[command]) => Ok((command, rest.trim())),
        (_, []) => Err(unknown(what, word, table.iter().map(Command::name))),
        _ => {
            let names: Vec<_> = begun.iter().map(|command| command.name()).collect();
            Err(Error::new(format!("`{word}` could be any of {}", names.join(", "))))
        }
    }
}

/// A count from 1, or 1 if there is none.
pub(super) fn count(text: &str) -> Result<u32> {
    let count = if text.is_empty() { Some(1) } else { text.parse().ok().filter(|&count| count > 0) };
    count.ok_or_else(|| Error::new(format!("`{text}` isn't a count")))
}

impl Shell {
    /// Whether a line starts with a command's full name, and isn't just a name that an expression might have.
    pub(in crate::debugger) fn is_command(line: &str) -> bool {
        find("command", COMMANDS, line.trim())
            .is_ok_and(|(command, _)| line.trim().starts_with(command.name()) && line.trim().len() > 1)
    }

    pub(in crate::debugger) fn run(&mut self, target: &mut Target<'_>, line: &str) -> Result<Reply> {
        let again = std::mem::take(&mut self.again);
        let line = Some(line.trim()).filter(|line| !line.is_empty()).unwrap_or(&again);
        if line.is_empty() || line.starts_with('#') {
            return Ok(Reply::Text(String::new()));
        }
        let (command, arguments) = find("command", COMMANDS, line)?;
        command.takes(arguments)?;
        let order = match &command.action {
            Tells(tell) => return tell(self, target, arguments).map(Reply::Text),
            Orders(order) => order.clone(),
            Moves(direction, motion) => {
                self.again = line.to_owned();
                direction(*motion, count(arguments)?)
            }
        };
        target.allows(&order).map(|()| Reply::Order(order))
    }
}

fn info(shell: &mut Shell, target: &mut Target<'_>, text: &str) -> Result<String> {
    // As cuda-gdb has it: `info cuda warps`.
    let text = text.strip_prefix("cuda ").map_or(text, str::trim_start);
    match Some(text).filter(|text| !text.is_empty()).map(|text| find("topic", TOPICS, text)).transpose()? {
        Some((topic @ Command { action: Tells(tell), .. }, arguments)) => {
            topic.takes(arguments).and_then(|()| tell(shell, target, arguments))
        }
        _ => Ok(overview(TOPICS, "info ")),
    }
}

fn help(_: &mut Shell, _: &mut Target<'_>, text: &str) -> Result<String> {
    if text.is_empty() {
        return Ok(overview(COMMANDS, "") + "An empty line repeats a step, and Ctrl-C interrupts a run.\n");
    }
    let (command, _) = find("command", COMMANDS, text)?;
    let topics = if command.name() == "info" { overview(TOPICS, "info ") } else { String::new() };
    Ok(format!("{}\n{}\n{topics}", command.usage().trim_end(), command.help))
}

fn overview(table: &[Command], before: &str) -> String {
    let row = |it: &Command| {
        vec![
            format!("{before}{}", it.names.replace(' ', ", ")),
            it.help.lines().next().unwrap_or_default().to_owned(),
        ]
    };
    columns(table.iter().map(row))
}
