//! Sorts the editor's requests into orders for the engine and questions that have an answer.

use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Adapter, variables};
use crate::debugger::{Motion, Order, Target};
use crate::{Error, Result};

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
    /// Answers a message, and gives the order that it comes to, if any.
    pub(super) fn serve(
        &mut self,
        target: &mut Target<'_>,
        message: Result<Value, String>,
        is_running: bool,
    ) -> Option<Order> {
        let request = match message {
            Ok(message) if message["type"] == "request" && message["command"].is_string() => message,
            other => {
                let why = other.err().unwrap_or_else(|| "it isn't a request".to_owned());
                self.outbox.output("stderr", &format!("a message was ignored: {why}\n"));
                return None;
            }
        };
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
        if let Ok(focus) = self.threads.focus(target, arguments) {
            target.state.focus = focus;
        }
        Ok(Some(order))
    }

    fn launch(&mut self, Launch { program, args, cwd, stop_on_entry }: Launch) -> Result<Order> {
        if self.is_loaded {
            return Err(Error::new("this session has been launched already"));
        }
        if let Some(folder) = cwd {
            std::env::set_current_dir(&folder).map_err(|error| Error::reading(folder.as_ref(), error))?;
        }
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
                Ok(capabilities())
            }
            "configurationDone" => {
                self.is_configured = true;
                Ok(json!({}))
            }
            "pause" => {
                self.signals.interrupt.store(is_running, Relaxed);
                Ok(json!({}))
            }
            "terminate" | "setExceptionBreakpoints" => Ok(json!({})),
            "setBreakpoints" | "setFunctionBreakpoints" | "setInstructionBreakpoints" => {
                self.set_breakpoints(target, command, parse(arguments)?)
            }
            "threads" => Ok(self.threads.list(target)),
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
}
