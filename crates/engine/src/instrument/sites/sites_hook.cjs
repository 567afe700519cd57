// Keeps the innermost line of the project's own code in a table that evidence reads.
//
// A driver often sends a query from a callback, with no frame of the project on the stack. So the
// line is also noted whenever the project starts anything asynchronous, and the latest one stands.

const { createHook } = require("node:async_hooks");
const childProcess = require("node:child_process");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { Socket } = require("node:net");
const process = require("node:process");
const { fileURLToPath } = require("node:url");

const [SLOTS, SLOT_BYTES, DEEPEST_STACK] = [16384, 256, 100];
const top = `${process.env.EVIDENCE_TOP}/`;
const table = fs.openSync(process.env.EVIDENCE_SITES ?? "", "r+");
const { writeSync } = fs;
let latest = "";

function stack() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { stackTraceLimit: DEEPEST_STACK });
  Error.prepareStackTrace = (_, frames) => frames;
  const frames = /** @type {NodeJS.CallSite[]} */ (/** @type {unknown} */ (new Error().stack));
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return frames;
}

/** Returns the latest line. */
function publish() {
  for (const frame of stack()) {
    const name = frame.getFileName() ?? "";
    const path = name.startsWith("file:") ? fileURLToPath(name) : name;
    if (path.endsWith("/evidence_lane.mjs")) break;
    if (!path.startsWith(top) || path.includes("/node_modules/", top.length - 1)) continue;
    const site = `${path.slice(top.length)}:${frame.getLineNumber()}`.slice(-SLOT_BYTES / 2);
    if (site !== latest) writeSync(table, `${site}\0`, (process.pid % SLOTS) * SLOT_BYTES);
    return (latest = site);
  }
  return latest;
}

/**
 * @param {any} owner
 * @param {string[]} names
 */
function publishBefore(owner, names) {
  for (const name of names) {
    owner[name] = new Proxy(owner[name], {
      apply(original, self, values) {
        publish();
        return Reflect.apply(original, self, values);
      },
    });
  }
}

for (const owner of [fs, childProcess]) {
  const blocking = Object.keys(owner).filter((name) => name.endsWith("Sync"));
  publishBefore(owner, blocking.filter((name) => Reflect.get(owner, name)));
}
publishBefore(Socket.prototype, ["write"]);
syncBuiltinESMExports();
createHook({ init: () => void publish() }).enable();
Reflect.set(globalThis, Symbol.for("evidence.site"), publish);
