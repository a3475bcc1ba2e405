"""Does what Neovim's nvim-dap does with a block of its settings. No package registry has the plugin itself."""

import json
import subprocess
from pathlib import Path
from string import Template

from lupa import LuaRuntime


def stop_at(settings: str, source: Path, line: int, environment: dict[str, str]) -> dict:
    """Opens a source file, sets a breakpoint and continues. Gives the frame in which the kernel stops."""
    dap = LuaRuntime().execute(f"package.loaded.dap = {{adapters = {{}}, configurations = {{}}}}\n{settings}\nreturn dap")
    names = {"fileDirname": source.parent, "fileBasenameNoExtension": source.stem}
    launch = {key: Template(value).substitute(names) for key, value in dap.configurations.cuda[1].items()}
    adapter = dap.adapters[launch["type"]]
    assert adapter.type == "executable"
    command = ["timeout", "60", adapter.command, *adapter.args.values()]
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def send(command: str, **arguments: object) -> None:
            text = json.dumps({"seq": 1, "type": "request", "command": command, "arguments": arguments})
            process.stdin.write(f"Content-Length: {len(text)}\r\n\r\n{text}".encode())
            process.stdin.flush()

        def receive(name: str) -> dict:
            while True:
                length = int(process.stdout.readline().removeprefix(b"Content-Length:"))
                message = json.loads(process.stdout.read(len("\r\n") + length))
                assert message.get("success", True) and message.get("event") != "terminated", message
                if name in (message.get("event"), message.get("command")):
                    return message.get("body")

        send("initialize", adapterID="nvim-dap")
        send(launch["request"], **launch)
        receive("initialized")
        send("setBreakpoints", source={"path": str(source)}, breakpoints=[{"line": line}])
        send("configurationDone")
        send("stackTrace", threadId=receive("stopped")["threadId"])
        frame = receive("stackTrace")["stackFrames"][0]
        send("disconnect")
        receive("disconnect")
    return frame
