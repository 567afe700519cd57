// Each variant is one way for a region to end. The names of the faulty ones start with `bad`.

import { execFile, spawn } from "node:child_process";
import { pbkdf2, pbkdf2Sync, scrypt } from "node:crypto";
import { createSocket } from "node:dgram";
import { Resolver } from "node:dns/promises";
import { once } from "node:events";
import { close, createReadStream, createWriteStream, openSync, read } from "node:fs";
import { open, readFile, stat } from "node:fs/promises";
import { createServer, get } from "node:http";
import { createInterface } from "node:readline";
import { clearTimeout, setTimeout } from "node:timers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import { gzip, gzipSync } from "node:zlib";
import { serve } from "./evidence_lane.mjs";

/** @type {import("./evidence_lane.mjs").Recorder} */
let recorder;
/** @type {NodeJS.Timeout | undefined} */
let timeout;
let url = "";
let scratchFile = "";
const resolver = new Resolver();

const query = () => sleep(5).then(() => recorder.add("steps"));
const download = async (path = "") => (await globalThis.fetch(url + path)).text();
const step = () => recorder.add("steps");
const lookUp = () => resolver.resolve4("lane.test").catch(() => 0);
const startThread = () =>
  new Worker("require('worker_threads').parentPort.postMessage(1)", { eval: true });

/** @param {AsyncIterable<string>} lines */
async function readAll(lines) {
  for await (const line of lines) recorder.add("steps", line.length);
}

/** A name server that is slow to say that it knows no such name. */
async function startNameServer() {
  const server = createSocket("udp4").on("message", (message, { port, address }) => {
    message.writeUInt16BE(0x8183, 2);
    setTimeout(() => server.send(message, port, address), 200);
  });
  await once(server.bind(0, "127.0.0.1"), "listening");
  resolver.setServers([`127.0.0.1:${server.address().port}`]);
}

class Page {
  get rows() {
    step();
    return 1;
  }
}

class Report {
  *[Symbol.iterator]() {
    yield recorder.add("steps");
  }
}

/** @type {Record<string, () => unknown>} */
const regions = {
  bad_iterator: () => ({ rows: [1, 2].values() }),
  bad_promises: () => [query(), query()],
  bad_iterable: () => new Report(),
  bad_response: () => globalThis.fetch(url),
  bad_for_each: async () => [1, 2].forEach(query),
  bad_microtask: () => void Promise.resolve().then(() => 1),
  bad_timer: () => void setTimeout(() => 1, 10),
  bad_slow_timer: () => void setTimeout(() => recorder.add("steps"), 300).unref(),
  bad_file: async () => void stat("."),
  bad_fetch: async () => void download("slow"),
  bad_scrypt: () => void scrypt("a", "b", 32, step),
  bad_pbkdf2: () => void promisify(pbkdf2)("a", "b", 200_000, 32, "sha1"),
  bad_gzip: () => gzip(new Uint8Array(20_000_000), step),
  bad_dns: async () => void lookUp(),
  bad_process: () => void execFile("sleep", ["0.2"], step),
  bad_slow_process: () => void spawn("sleep", ["3"], { stdio: "ignore" }),
  bad_thread: () => void startThread().on("message", step),
  bad_read: () => read(openSync("lane.toml", "r"), () => 1),
  bad_read_stream: async () => void createReadStream("lane.toml").resume(),
  bad_write_stream: async () => void createWriteStream(scratchFile).end("x"),
  bad_after_close: () => close(openSync("lane.toml", "r"), step),
  bad_getter: () => Object.defineProperty({}, "rows", { get: step, configurable: true }),
  bad_class_getter: () => new Page(),
  bad_frozen_getter: () =>
    Object.freeze({
      get total() {
        return new Page().rows;
      },
    }),
  getter: () => ({
    get rows() {
      return 1;
    },
  }),
  unread_getter: () => [new Page()],
  pool: () => Promise.all([promisify(scrypt)("a", "b", 32), promisify(gzip)("text")]),
  sync_pool: () => [pbkdf2Sync("a", "b", 1, 32, "sha1"), gzipSync("text")],
  dns: lookUp,
  process: () => promisify(execFile)("true"),
  process_output: () => once(spawn("echo").stdout.resume(), "end"),
  killed_process: () => spawn("sleep", ["3"]).kill(),
  thread: () => once(startThread(), "message"),
  async stopped_thread() {
    const thread = startThread();
    await once(thread, "message");
    void thread.terminate();
  },
  lines: () => readAll(createInterface({ input: createReadStream("lane.toml") })),
  handle_lines: async () => readAll((await open("lane.toml")).readLines()),
  read_stream: () => once(createReadStream("lane.toml").resume(), "end"),
  write_stream: () => new Promise((done) => createWriteStream(scratchFile).end("x", () => done(1))),
  close: () => close(openSync("lane.toml", "r")),
  settled: async () => {
    const queries = [query(), query()];
    await Promise.all(queries);
    return [queries, new Map([[1, new Uint8Array(2)]])];
  },
  race: () => Promise.race([query(), sleep(60_000)]),
  idle_timer: () => void setTimeout(() => 1, 200).unref(),
  cleared_later() {
    clearTimeout(timeout);
    timeout = setTimeout(() => Promise.reject(new Error("too slow")), 50);
  },
  file: () => readFile("lane.toml", "utf8"),
  fetch: () => download(),
  fetch_and_close: () => download("close"),
  http: () => new Promise((done) => get(url, (reply) => reply.resume().on("end", done))),
};

serve({
  async setup(cell) {
    recorder = cell.recorder;
    recorder.declare("steps");
    const server = createServer((request, reply) => {
      if (request.url === "/close") reply.setHeader("connection", "close");
      setTimeout(() => reply.end("text"), request.url === "/slow" ? 200 : 0);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}/`;
    scratchFile = `${cell.scratch}/output`;
    await startNameServer();
    return regions[cell.variant];
  },
  measure: (region) => region(),
  answer(_, /** @type {any} */ output) {
    if (output instanceof Report) return [...output].length;
    if (Object.hasOwn(output ?? {}, "total")) return output;
    // The new page stands for a reference value, which is not the output's work.
    return query().then(() => [output?.rows ?? 0, new Page().rows]);
  },
});
