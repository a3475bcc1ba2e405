//! The front for editors: the Debug Adapter Protocol. A warp is a thread, and speaks through one of its lanes.

mod breakpoints;
mod code;
mod events;
mod variables;
mod wire;

use std::io::{BufReader, Read, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use wire::Outbox;

use super::prompt::Shell;
use super::target::{Focus, WARP};
use super::{Front, Motion, Order, Reason, Signals, Target};
use crate::trace::Dim3;
use crate::{Error, Result};

pub(crate) struct Adapter {
    inbox: Receiver<Result<Value, String>>,
    outbox: Outbox,
    signals: Signals,
    /// The number that the editor gives the first line.
    first_line: u32,
    takes_invalidation: bool,
    /// The `launch` request, until it has been answered.
    launching: Option<Value>,
    /// The run begins once it is known both how, and that the editor has set its breakpoints.
    start: Option<Order>,
    is_configured: bool,
    is_loaded: bool,
    /// The warps that have been given ids, which count from 1.
    threads: Vec<(Dim3, u32)>,
    breakpoints: breakpoints::Sets,
    /// What the ids of frames and variables stand for, until the next stop.
    handles: Vec<variables::Handle>,
    problem: Option<Error>,
    shell: Shell,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Launch {
    program: String,
    #[serde(default)]
    args: Vec<String>,
    cwd: Option<String>,
    #[serde(default)]
    stop_on_entry: bool,
}

fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    T::deserialize(arguments)
        .map_err(|error| Error::new(format!("the request's arguments are wrong: {error}")))
}

/// An error without the word that labels it in a terminal.
fn brief(error: &Error) -> String {
    let text = error.to_string();
    text.strip_prefix("error: ").unwrap_or(&text).to_owned()
}

fn capabilities() -> Value {
    let supported = [
        "ConfigurationDoneRequest",
        "ConditionalBreakpoints",
        "FunctionBreakpoints",
        "InstructionBreakpoints",
        "SteppingGranularity",
        "StepBack",
        "RestartRequest",
        "TerminateRequest",
        "SetVariable",
        "EvaluateForHovers",
        "ValueFormattingOptions",
        "ReadMemoryRequest",
        "DisassembleRequest",
        "ExceptionInfoRequest",
    ];
    supported.into_iter().map(|name| (format!("supports{name}"), Value::from(true))).collect()
}

impl Adapter {
    /// A thread reads the input until it ends, so that a request can reach a launch that is running.
    pub(crate) fn new(input: impl Read + Send + 'static, output: impl Write + Send + 'static) -> Self {
        let ((sender, inbox), signals) = (mpsc::channel(), Signals::default());
        let attention = signals.attention.clone();
        std::thread::spawn(move || {
            let mut input = BufReader::new(input);
            while wire::read(&mut input).is_some_and(|message| sender.send(message).is_ok()) {
                attention.store(true, Relaxed);
            }
            drop(sender);
            attention.store(true, Relaxed);
        });
        let (launching, start, threads, breakpoints, handles, problem, shell) = Default::default();
        let (outbox, first_line, is_configured, is_loaded) = (Outbox::new(output), 1, false, false);
        Self {
            inbox,
            outbox,
            signals,
            first_line,
            takes_invalidation: false,
            launching,
            start,
            is_configured,
            is_loaded,
            threads,
            breakpoints,
            handles,
            problem,
            shell,
        }
    }

    /// Answers a message, and gives the order that it comes to, if any.
    fn serve(
        &mut self,
        target: &mut Target<'_>,
        message: Result<Value, String>,
        is_running: bool,
    ) -> Option<Order> {
        let is_request = |message: &Value| message["type"] == "request" && message["command"].is_string();
        let message = message
            .and_then(|it| if is_request(&it) { Ok(it) } else { Err("it isn't a request".to_owned()) });
        let request = message
            .inspect_err(|why| self.outbox.output("stderr", &format!("a message was ignored: {why}\n")))
            .ok()?;
        let (command, arguments) = (request["command"].as_str()?, &request["arguments"]);
        let (order, outcome) = match self.order(target, command, arguments, is_running) {
            Ok(Some(order @ Order::Load(_))) => {
                self.launching = Some(request);
                return Some(order);
            }
            Ok(Some(order)) => (Some(order), Ok(json!({ "allThreadsContinued": true }))),
            Ok(None) => (None, self.answer(target, command, arguments, is_running)),
            Err(error) => (None, Err(error)),
        };
        self.outbox.respond(&request, outcome);
        match command {
            "initialize" => self.outbox.event("initialized", json!({})),
            "terminate" => self.outbox.event("terminated", json!({})),
            "evaluate" if Self::is_command(arguments) => self.invalidate(),
            "setVariable" => self.invalidate(),
            _ => {}
        }
        order
    }

    /// The order that a request is, if it is one.
    fn order(
        &mut self,
        target: &mut Target<'_>,
        command: &str,
        arguments: &Value,
        is_running: bool,
    ) -> Result<Option<Order>> {
        let by_instruction = arguments["granularity"] == "instruction";
        let either = |instruction, line| if by_instruction { instruction } else { line };
        let order = match command {
            "launch" => return self.launch(parse(arguments)?).map(Some),
            "disconnect" => return Ok(Some(Order::Quit)),
            "terminate" if target.stopped.is_some() => return Ok(Some(Order::Kill)),
            "restart" if self.is_loaded => return Ok(self.start.clone()),
            "continue" => Order::Forward(Motion::Continue, 1),
            "next" => Order::Forward(either(Motion::InstructionOverCalls, Motion::LineOverCalls), 1),
            "stepIn" => Order::Forward(either(Motion::Instruction, Motion::Line), 1),
            "stepOut" => Order::Forward(Motion::OutOfFrame, 1),
            "stepBack" => Order::Backward(either(Motion::Instruction, Motion::LineOverCalls), 1),
            "reverseContinue" => Order::Backward(Motion::Continue, 1),
            _ => return Ok(None),
        };
        if is_running {
            return Err(Error::new("the kernel is running"));
        }
        target.allows(&order)?;
        if let Ok(focus) = self.focus_of(target, arguments) {
            target.state.focus = focus;
        }
        Ok(Some(order))
    }

    fn launch(&mut self, Launch { program, args, cwd, stop_on_entry }: Launch) -> Result<Order> {
        if self.is_loaded {
            return Err(Error::new("this session has been launched already"));
        }
        cwd.iter().try_for_each(|folder| {
            std::env::set_current_dir(folder).map_err(|error| Error::reading(folder.as_ref(), error))
        })?;
        self.start = Some(Order::Run { stops_at_entry: stop_on_entry });
        Ok(Order::Load(args.into_iter().chain(["--".to_owned(), program]).collect()))
    }

    fn answer(
        &mut self,
        target: &mut Target<'_>,
        command: &str,
        arguments: &Value,
        is_running: bool,
    ) -> Result<Value> {
        match command {
            "initialize" => {
                self.first_line = u32::from(arguments["linesStartAt1"] != false);
                self.takes_invalidation = arguments["supportsInvalidatedEvent"] == true;
            }
            "configurationDone" => self.is_configured = true,
            "pause" => self.signals.interrupt.store(is_running, Relaxed),
            _ => {}
        }
        match command {
            "initialize" => Ok(capabilities()),
            "configurationDone" | "pause" | "terminate" | "setExceptionBreakpoints" => Ok(json!({})),
            "setBreakpoints" | "setFunctionBreakpoints" | "setInstructionBreakpoints" => {
                self.set_breakpoints(target, command, parse(arguments)?)
            }
            "threads" => Ok(self.threads(target)),
            "source" => self.source(target, arguments),
            "attach" => Err(Error::new("there is nothing to attach to").help("use a `launch` request")),
            "stackTrace" | "scopes" | "variables" | "setVariable" | "evaluate" | "readMemory"
                if is_running =>
            {
                Err(Error::new("the kernel is running"))
            }
            "stackTrace" => self.stack_trace(target, arguments),
            "disassemble" => self.disassemble(target, parse(arguments)?),
            "scopes" => self.scopes(arguments),
            "variables" => self.variables(target, arguments),
            "setVariable" => self.set_variable(target, arguments),
            "evaluate" => self.evaluate(target, arguments),
            "readMemory" => variables::read_memory(target, parse(arguments)?),
            "exceptionInfo" => self.exception_info(),
            _ => Err(Error::new(format!("`{command}` isn't supported"))),
        }
    }

    fn thread_id(&mut self, block: Dim3, warp: u32) -> usize {
        1 + self.threads.iter().rposition(|&it| it == (block, warp)).unwrap_or_else(|| {
            self.threads.push((block, warp));
            self.threads.len() - 1
        })
    }

    /// The lane that speaks for the thread that a request names.
    fn focus_of(&self, target: &Target<'_>, arguments: &Value) -> Result<Focus> {
        let warp =
            arguments["threadId"].as_u64().and_then(|id| self.threads.get((id as usize).checked_sub(1)?));
        let &(block, warp) = warp.ok_or_else(|| Error::new("there is no such thread"))?;
        let thread = target.speaker(block, warp);
        target.path_of(thread)?;
        Ok(if thread == target.state.focus.thread { target.state.focus } else { Focus::on(thread) })
    }

    fn threads(&mut self, target: &Target<'_>) -> Value {
        let mut threads = Vec::new();
        if let (Ok(stopped), Ok(warps)) = (target.stopped(), target.warps_per_block()) {
            for (block, warp) in stopped.blocks().flat_map(|block| (0..warps).map(move |warp| (block, warp)))
            {
                if !stopped.paths(block, warp).is_empty() {
                    let name = format!(
                        "block {block}, warp {warp}, lane {}",
                        target.speaker(block, warp).number % WARP
                    );
                    threads.push(json!({ "id": self.thread_id(block, warp), "name": name }));
                }
            }
        }
        json!({ "threads": threads })
    }
}

impl Front for Adapter {
    fn signals(&self) -> Signals {
        self.signals.clone()
    }

    fn printed(&mut self, text: &[u8]) {
        self.outbox.output("stdout", &String::from_utf8_lossy(text));
    }

    fn note(&mut self, line: &str) {
        self.outbox.output("console", &format!("{line}\n"));
    }

    fn ask(&mut self, target: &mut Target<'_>, reasons: &[Reason]) -> Order {
        self.report(target, reasons);
        loop {
            if let Some(start) =
                self.start.clone().filter(|_| self.is_loaded && std::mem::take(&mut self.is_configured))
            {
                return start;
            }
            let Ok(message) = self.inbox.recv() else { return Order::Quit };
            if let Some(order) = self.serve(target, message, false) {
                return order;
            }
        }
    }

    fn attend(&mut self, target: &mut Target<'_>) -> Option<Order> {
        while !self.signals.interrupt.load(Relaxed) {
            let order = match self.inbox.try_recv() {
                Ok(message) => self.serve(target, message, true),
                Err(mpsc::TryRecvError::Empty) => return None,
                Err(mpsc::TryRecvError::Disconnected) => Some(Order::Quit),
            };
            if order.is_some() {
                return order;
            }
        }
        None
    }
}
