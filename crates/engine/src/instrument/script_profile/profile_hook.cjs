// Records a Node process's call tree with V8's sampler, with each node's time inside the regions.

const { readFileSync, writeFileSync } = require("node:fs");
const { Session } = require("node:inspector");
const { join } = require("node:path");
const process = require("node:process");
const { fileURLToPath } = require("node:url");
const { setFlagsFromString } = require("node:v8");
const { threadId } = require("node:worker_threads");

const INTERVAL_MICROSECONDS = 100;
const profiles = process.env.EVIDENCE_PROFILES ?? "";
const isWall = process.env.EVIDENCE_PROFILE_CLOCK === "wall";
const session = new Session();

/** The monotonic times at which regions began and ended, in turns. */
function edgeTimes() {
  return readFileSync(join(__dirname, "edges"), "utf8").split("\n").filter(Boolean).map(Number);
}

/**
 * The nanoseconds that each node had inside the regions, by its id.
 * @param {import("node:inspector").Profiler.Profile} profile
 */
function timesInRegions({ startTime, samples = [], timeDeltas = [] }) {
  const [edges, times] = [edgeTimes(), new Map()];
  let [time, edgesPassed] = [startTime, 0];
  samples.forEach((id, index) => {
    time += timeDeltas[index];
    while (edges[edgesPassed] <= time) edgesPassed++;
    // A long gap between samples means that the machine was busy with something else.
    const microseconds = Math.min(Math.max(timeDeltas[index], 0), 3 * INTERVAL_MICROSECONDS);
    if (edgesPassed % 2 === 1) times.set(id, (times.get(id) ?? 0) + 1000 * microseconds);
  });
  return times;
}

/**
 * A row for each node, after that of its parent.
 * @param {import("node:inspector").Profiler.Profile} profile
 */
function rowsOf(profile) {
  const [times, byId] = [timesInRegions(profile), new Map(profile.nodes.map((it) => [it.id, it]))];
  const pending = [{ node: profile.nodes[0], parent: /** @type {number | null} */ (null) }];
  const rows = [];
  for (const { node, parent } of pending) {
    const { functionName, url, lineNumber } = node.callFrame;
    const name = parent === null ? "" : functionName || "<anonymous>";
    const ns = name === "(idle)" && !isWall ? 0 : (times.get(node.id) ?? 0);
    const file = url.startsWith("file:") ? fileURLToPath(url) : url;
    for (const child of (node.children ?? []).flatMap((id) => byId.get(id) ?? [])) {
      pending.push({ node: child, parent: rows.length });
    }
    rows.push([parent, name, file, Math.max(lineNumber + 1, 0), ns]);
  }
  return rows;
}

// A command's count includes the start of Node itself.
const startUpNs = edgeTimes().length % 2 === 1 ? Math.round(process.uptime() * 1e9) : 0;
// The sampler would charge an inlined function to its caller.
setFlagsFromString("--no-turbo-inlining");
if (!isWall) ["--no-opt", "--no-sparkplug"].forEach(setFlagsFromString);
session.connect();
session.post("Profiler.enable");
session.post("Profiler.setSamplingInterval", { interval: INTERVAL_MICROSECONDS });
session.post("Profiler.start");
process.on("SIGTERM", () => process.exit(143));
process.on("exit", () => {
  session.post("Profiler.stop", (error, result) => {
    const rows = error ? [] : [...rowsOf(result.profile), [null, "", "", 0, startUpNs]];
    writeFileSync(join(profiles, `${process.pid}.${threadId}.json`), JSON.stringify(rows));
  });
});
