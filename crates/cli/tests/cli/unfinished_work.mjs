// Each variant is one way for a region to end. The names of the faulty ones start with `bad`.

import { once } from "node:events";
import { readFile, stat } from "node:fs/promises";
import { createServer, get } from "node:http";
import { clearTimeout, setTimeout } from "node:timers";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "./evidence_lane.mjs";

/** @type {import("./evidence_lane.mjs").Recorder} */
let recorder;
/** @type {NodeJS.Timeout | undefined} */
let timeout;
let url = "";

const query = () => sleep(5).then(() => recorder.add("steps"));
const download = async (path = "") => (await globalThis.fetch(url + path)).text();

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
    return regions[cell.variant];
  },
  measure: (region) => region(),
  answer: (_, output) => (output instanceof Report ? [...output].length : query().then(() => 0)),
});
