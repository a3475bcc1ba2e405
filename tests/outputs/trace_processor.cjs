// Runs Perfetto's trace processor, in the WebAssembly build that its viewer uses: node trace_processor.cjs FOLDER
// Standard input is a TraceProcessorRpcStream of requests, and standard output one of replies.
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

// By default Node would print the line that threw, which is the whole bundle.
process.on("uncaughtException", error => {
  console.error(error.message);
  process.exit(1);
});
const read = name => fs.readFileSync(path.join(process.argv[2], name));
const requests = fs.readFileSync(0);

// The bundle expects to be a web worker.
const worker = {
  WorkerGlobalScope: class {},
  location: { href: "worker:/engine_bundle.js" },
  XMLHttpRequest: class {
    open(_method, name) { this.response = read(name); }
    send() {}
  },
  console: new console.Console(process.stderr),
  WebAssembly, TypeError, Uint8Array, TextDecoder, URL, performance, setTimeout, clearTimeout, crypto,
};
worker.self = worker;
vm.runInNewContext(read("engine_bundle.js").toString(), worker);

setImmediate(() => {
  const port = { postMessage: reply => process.stdout.write(reply) };
  worker.onmessage({ data: port });
  port.onmessage({ data: requests });
});
