// `ptxemu dap`, driven by the client that VS Code's own adapters are tested with. See .ci/run for how to run it.
const assert = require("node:assert/strict");
const path = require("node:path");
const { test } = require("node:test");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

const root = path.resolve(__dirname, "../..");
const ptxemu = process.env.PTXEMU ?? path.join(root, "target/debug/ptxemu");
const calls = { program: "tests/debugger/cases/calls.toml", cwd: root };
const source = { path: path.join(root, "tests/debugger/cases/calls.cu") };

async function connect(context) {
  const client = new DebugClient(ptxemu, "dap", "ptxemu");
  client.defaultTimeout = 60_000;
  await client.start();
  context.after(() => client.stop());
  return client;
}

/** Does something, and gives the stop that it leads to, with its thread's frames. */
async function stop(client, action) {
  const [{ body }] = await Promise.all([client.waitForEvent("stopped"), action()]);
  const frames = (await client.stackTraceRequest({ threadId: body.threadId })).body.stackFrames;
  return { ...body, frames, where: frames.map((frame) => `${frame.name}:${frame.line}`).join(" ") };
}

const start = (client, launch) => stop(client, () => Promise.all([client.configurationSequence(), client.launch(launch)]));
const variables = async (client, variablesReference) => (await client.variablesRequest({ variablesReference })).body.variables;
const evaluate = async (client, expression, more) => (await client.evaluateRequest({ expression, ...more })).body;

test("breakpoints, frames, registers, memory and output", async (context) => {
  const client = await connect(context);
  let printed = "";
  client.on("output", ({ body }) => (printed += body.category === "stdout" ? body.output : ""));
  await client.hitBreakpoint(calls, { ...source, line: 19 });

  const conditional = [{ line: 13, condition: "threadIdx.x == 2 && %r8 == 4" }, { line: 999 }, { line: 13, condition: "(" }];
  const set = await client.setBreakpointsRequest({ source, breakpoints: conditional });
  assert.deepEqual(set.body.breakpoints.map((it) => it.verified), [true, false, false]);
  const hit = await stop(client, () => client.continueRequest({ threadId: 1 }));
  assert.deepEqual([hit.where, hit.hitBreakpointIds], ["triangle:13 triangle:12 calls:19", [set.body.breakpoints[0].id]]);
  assert.deepEqual((await client.threadsRequest()).body.threads, [{ id: 1, name: "block (0,0,0), warp 0, lane 2" }]);
  assert.equal((await evaluate(client, "%r8 * 2", { frameId: hit.frames[1].id })).result, "10");

  const [registers] = (await client.scopesRequest({ frameId: hit.frames[2].id })).body.scopes;
  const odd = (await variables(client, registers.variablesReference)).find((it) => it.name === "%r3");
  assert.equal(odd.value, "5");
  assert.deepEqual((await variables(client, odd.variablesReference)).map((it) => it.value), ["1", "3", "5"]);

  const [own] = (await client.scopesRequest({ frameId: hit.frames[0].id })).body.scopes;
  const changed = await client.setVariableRequest({ variablesReference: own.variablesReference, name: "%r6", value: "100 + 6" });
  assert.equal(changed.body.value, "106");
  await client.setBreakpointsRequest({ source, breakpoints: [{ line: 22 }] });
  await stop(client, () => client.continueRequest({ threadId: 1 }));
  const { memoryReference } = await evaluate(client, "out");
  const { data, unreadableBytes } = (await client.customRequest("readMemory", { memoryReference, offset: 4, count: 12 })).body;
  assert.deepEqual([[...Buffer.from(data, "base64")], unreadableBytes], [[6, 0, 0, 0, 115, 0, 0, 0], 4]);
  assert.match((await evaluate(client, "info lanes", { context: "repl" })).result, /0-2 .* running/);

  const [exited] = await Promise.all([client.waitForEvent("exited"), client.waitForEvent("terminated"), client.continueRequest({ threadId: 1 })]);
  assert.deepEqual([printed, exited.body.exitCode], ["0: 1\n1: 6\n2: 115\n", 1]);
});

test("steps, forwards and backwards", async (context) => {
  const client = await connect(context);
  const thread = { threadId: (await start(client, { ...calls, stopOnEntry: true })).threadId };
  const instruction = { ...thread, granularity: "instruction" };
  const steps = [
    [() => client.nextRequest(thread), "calls:17"],
    [() => client.stepInRequest(thread), "twice:5 calls:18"],
    [() => client.stepOutRequest(thread), "calls:19"],
    [() => client.stepInRequest(instruction), "calls:19"],
    [() => client.stepInRequest(instruction), "triangle:8 calls:19"],
    [() => client.stepBackRequest(instruction), "calls:19"],
    [() => client.nextRequest(thread), "calls:20"],
    [() => client.stepBackRequest(thread), "calls:19"],
    [() => client.reverseContinueRequest(thread), "calls:16"],
  ];
  for (const [step, where] of steps) assert.equal((await stop(client, step)).where, where);

  await client.setFunctionBreakpointsRequest({ breakpoints: [{ name: "triangle" }] });
  const { reason, frames } = await stop(client, () => client.continueRequest(thread));
  const memoryReference = frames[0].instructionPointerReference;
  const { instructions } = (await client.disassembleRequest({ memoryReference, instructionOffset: 1, instructionCount: 1 })).body;
  assert.deepEqual([reason, instructions[0].instruction], ["function breakpoint", "ld.param.u32 %r8, [_Z8trianglej_param_0]"]);
});

test("a fault is an exception in the guilty warp", async (context) => {
  const client = await connect(context);
  const { reason, threadId, where } = await start(client, { program: "ptx-samples/bugs/off_by_one.toml", cwd: root });
  assert.deepEqual([reason, where], ["exception", "off_by_one:5"]);
  assert.equal((await client.exceptionInfoRequest({ threadId })).body.exceptionId, "out-of-bounds");
  const { threads } = (await client.threadsRequest()).body;
  assert.deepEqual([threads.length, threads.find((it) => it.id === threadId).name], [8, "block (3,0,0), warp 7, lane 8"]);
});

test("an endless kernel can be paused, and a bad launch is refused", async (context) => {
  const client = await connect(context);
  await client.initializeRequest();
  await assert.rejects(client.launchRequest({ program: "none.toml" }), /can't read none.toml/);
  await client.launchRequest({ program: "tests/debugger/cases/endless.toml", args: ["--poison"], cwd: root });
  await client.configurationDoneRequest();
  assert.equal((await client.threadsRequest()).body.threads.length, 2);
  const { reason, frames } = await stop(client, () => client.pauseRequest({ threadId: 1 }));
  assert.deepEqual([reason, frames[0].source.name], ["pause", "endless.ptx"]);
});
