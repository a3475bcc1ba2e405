//! `ptxemu dap`, given what no editor sends.

use serde_json::{Value, json};

use crate::piped;

fn framed(body: impl ToString) -> String {
    format!("Content-Length: {}\r\n\r\n{}", body.to_string().len(), body.to_string())
}

fn messages(input: &str) -> Vec<Value> {
    let (text, status) = piped("dap", input);
    assert_eq!(status, Some(0), "{text}");
    let body = |message: &str| serde_json::from_str(message.split_once("\r\n\r\n").unwrap().1).unwrap();
    text.split("Content-Length: ").skip(1).map(body).collect()
}

#[test]
fn malformed_messages_are_told_of_and_passed_over() {
    let bad = [
        framed("{"),
        framed("[]"),
        framed(json!({ "type": "request" })),
        "Content-Length: x\r\n\r\n".into(),
        "Content-Length: 99999999999\r\n\r\n".into(),
    ];
    let good = framed(json!({ "seq": 1, "type": "request", "command": "threads" }));
    let answers = messages(&format!("{}{good}Content-Length: 50\r\n\r\n{{", bad.concat()));
    assert!(
        answers[..5]
            .iter()
            .all(|it| it["body"]["output"].as_str().unwrap().starts_with("a message was ignored"))
    );
    assert_eq!((answers.len(), &answers[5]["body"]), (6, &json!({ "threads": [] })));
}

#[test]
fn every_request_is_answered_whatever_its_arguments() {
    let commands = "initialize attach setBreakpoints setFunctionBreakpoints setInstructionBreakpoints continue next stepIn stepOut stepBack \
        reverseContinue restart terminate pause threads stackTrace scopes variables setVariable evaluate readMemory disassemble source \
        exceptionInfo nonsense launch";
    let arguments = [
        json!(null),
        json!(7),
        json!({ "threadId": -1, "breakpoints": [{ "line": 0 }], "variablesReference": 1e30, "program": "" }),
    ];
    let pairs =
        commands.split(' ').flat_map(|command| arguments.iter().map(move |arguments| (command, arguments)));
    let requests: Vec<_> = (1..).zip(pairs).map(|(seq, (command, arguments))| json!({ "seq": seq, "type": "request", "command": command, "arguments": arguments })).collect();
    let answers = messages(&requests.iter().map(framed).collect::<String>());
    let answered: Vec<_> =
        answers.iter().filter(|it| it["type"] == "response").map(|it| &it["request_seq"]).collect();
    assert_eq!(answered, requests.iter().map(|it| &it["seq"]).collect::<Vec<_>>());
}
