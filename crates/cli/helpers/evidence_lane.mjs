// Serves a Node lane to `evidence`. It needs only Node itself.
// `evidence init` wrote this file; there is no need to edit it.

import { Buffer } from "node:buffer";
import { readSync, writeSync } from "node:fs";
import process from "node:process";
import { types } from "node:util";

const PROTOCOL = 1;
const STATEMENTS = "sql.statements";
const now = process.hrtime.bigint;

/**
 * @typedef {object} Case The cell that this process measures.
 * @property {string} variant
 * @property {Record<string, any>} params
 * @property {string} scratch
 * @property {number} seed
 * @property {number} [port]
 * @property {boolean} counting
 * @property {Recorder} recorder
 * @property {(db: any) => void} watch Counts a better-sqlite3 connection's statements.
 */

/**
 * @template Fixture, Input, Output
 * @typedef {object} Lane Only `measure` is timed. Any hook may be async.
 * @property {(cell: Case) => Fixture | Promise<Fixture>} setup
 * @property {(fixture: Fixture, input: Input, recorder: Recorder) => Output | Promise<Output>} measure
 * @property {(fixture: Fixture) => Input[] | Promise<Input[]>} [inputs]
 * @property {(fixture: Fixture) => unknown} [prepare]
 * @property {(fixture: Fixture, output: Output) => unknown} [answer]
 */

/** Throw this when the user's input is at fault. It ends the command with exit 2. */
export class BadInput extends Error {}

/** Collects counters in the counting pass, and stage times while timing. */
export class Recorder {
  counting = false;
  /** @type {Set<string>} */
  declared = new Set();
  /** @type {Record<string, {total: number, labels: Record<string, number>}>} */
  counters = Object.create(null);
  /** @type {Record<string, number>} */
  stages = Object.create(null);
  /** @type {string | undefined} */
  #open;
  #since = 0n;

  /**
   * Counts, optionally under a label that a failed gate will show.
   * @param {string} counter
   * @param {number} [amount]
   * @param {string} [label]
   */
  add(counter, amount = 1, label = undefined) {
    if (!this.counting) return;
    if (!Number.isSafeInteger(amount) || amount < 0) {
      throw new RangeError(`the counter ${counter} takes whole numbers from 0 up, not ${amount}`);
    }
    const count = (this.counters[counter] ??= { total: 0, labels: Object.create(null) });
    count.total += amount;
    if (label !== undefined) count.labels[label] = (count.labels[label] ?? 0) + amount;
  }

  /**
   * Makes a counter read zero, not absent, in a region that never adds to it.
   * @param {string} counter
   */
  declare(counter) {
    this.declared.add(counter);
  }

  /**
   * Times a named part of the region. An inner stage is not charged to the outer one.
   * @template T
   * @param {string} name
   * @param {() => T} work
   * @returns {T}
   */
  stage(name, work) {
    const outer = this.#switchTo(name);
    const close = () => void this.#switchTo(outer);
    let output;
    try {
      output = work();
    } finally {
      if (!isThenable(output)) close();
    }
    return isThenable(output) ? /** @type {T} */ (Promise.resolve(output).finally(close)) : output;
  }

  /** @param {string | undefined} name */
  #switchTo(name) {
    const [current, time] = [this.#open, now()];
    if (current !== undefined) {
      this.stages[current] = (this.stages[current] ?? 0) + Number(time - this.#since);
    }
    [this.#open, this.#since] = [name, time];
    return current;
  }
}

/** @param {any} value */
function isThenable(value) {
  return typeof value?.then === "function";
}

/**
 * A script's statements. Semicolons in quotes, comments and a trigger's body end nothing.
 * @param {string} script
 */
function splitScript(script) {
  const token = /'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--.*|\/\*[^]*?\*\/|\w+|[^]/g;
  const statements = [""];
  for (const [text] of script.matchAll(token)) {
    const current = statements[statements.length - 1];
    const isOpen = () =>
      /^\s*CREATE\s+(TEMP\w*\s+)?TRIGGER\b/i.test(current) && !/;\s*END\s*$/i.test(current);
    if (text === ";" && !isOpen()) statements.push("");
    else statements[statements.length - 1] += /^(--|\/\*)/.test(text) ? " " : text;
  }
  return statements.filter((statement) => statement.trim());
}

/**
 * Wraps the methods that run statements, which also covers those prepared earlier.
 * @param {any} db
 * @param {Recorder} recorder
 */
function watch(db, recorder) {
  recorder.declare(STATEMENTS);
  const prototype = Object.getPrototypeOf(db.prepare("SELECT 1"));
  for (const method of ["run", "get", "all", "iterate"]) {
    const original = prototype[method];
    prototype[method] = function (/** @type {unknown[]} */ ...values) {
      if (this.database === db) recorder.add(STATEMENTS, 1, this.source);
      return original.apply(this, values);
    };
  }
  const exec = db.exec;
  db.exec = (/** @type {string} */ script) => {
    if (recorder.counting) splitScript(script).forEach((text) => recorder.add(STATEMENTS, 1, text));
    return exec.call(db, script);
  };
}

/** @param {any} data */
function checkJson(data) {
  if (data === null || ["string", "boolean"].includes(typeof data) || Number.isFinite(data)) return;
  if (Array.isArray(data)) {
    for (const item of data) checkJson(item);
  } else if (data && [Object.prototype, null].includes(Object.getPrototypeOf(data))) {
    Object.values(data).forEach(checkJson);
  } else {
    const kind = typeof data === "number" ? data : (data?.constructor?.name ?? typeof data);
    throw new TypeError(
      `an answer must be bytes, text or JSON data, not ${kind}; convert it in \`answer\``,
    );
  }
}

/** @param {unknown} answer */
function encode(answer = null) {
  if (answer instanceof Uint8Array) return { base64: Buffer.from(answer).toString("base64") };
  if (typeof answer === "string") return { text: answer };
  checkJson(answer);
  return { json: answer };
}

/** Blocking reads and writes, so that an idle worker runs nothing. */
class Engine {
  #chunk = Buffer.alloc(1 << 16);

  /** @param {number} descriptor */
  constructor(descriptor) {
    this.descriptor = descriptor;
  }

  /** The engine sends one line and then waits, so a read never runs past a line's end. */
  receive() {
    const parts = [];
    do {
      const length = readSync(this.descriptor, this.#chunk);
      if (length === 0) return undefined;
      parts.push(Buffer.from(this.#chunk.subarray(0, length)));
    } while (parts.at(-1)?.at(-1) !== 0x0a);
    return JSON.parse(Buffer.concat(parts).toString());
  }

  /**
   * @param {string} reply
   * @param {object} [fields]
   */
  send(reply, fields) {
    const line = Buffer.from(`${JSON.stringify({ reply, ...fields })}\n`);
    for (let sent = 0; sent < line.length; ) sent += writeSync(this.descriptor, line, sent);
  }
}

class Worker {
  recorder = new Recorder();
  /** @type {unknown} */
  fixture;
  /** @type {unknown[]} */
  inputs = [null];
  hasAnswer = true;

  /**
   * @param {Lane<any, any, any>} lane
   * @param {Engine} engine
   */
  constructor(lane, engine) {
    this.lane = lane;
    this.engine = engine;
  }

  /** @param {unknown} output */
  async answer(output) {
    if (!this.hasAnswer) return null;
    return encode(this.lane.answer ? await this.lane.answer(this.fixture, output) : output);
  }

  /** @param {Omit<Case, "recorder" | "watch"> & {no_answer?: boolean}} fields */
  async setup(fields) {
    const { recorder, lane } = this;
    this.hasAnswer = !fields.no_answer;
    const watched = new Set();
    const watchOnce = (/** @type {unknown} */ db) => {
      if (fields.counting && !watched.has(db)) watch(db, recorder);
      watched.add(db);
    };
    this.fixture = await lane.setup({ ...fields, recorder, watch: watchOnce });
    if (lane.inputs) this.inputs = [...(await lane.inputs(this.fixture))];
    this.engine.send("ready", { inputs: this.inputs.length });
  }

  /** @param {unknown} input */
  async count(input) {
    const { recorder, lane, engine, fixture } = this;
    await lane.prepare?.(fixture);
    engine.send("begin");
    engine.receive();
    [recorder.counting, recorder.counters] = [true, Object.create(null)];
    recorder.declared.forEach((counter) => recorder.add(counter, 0));
    const output = await lane.measure(fixture, input, recorder);
    recorder.counting = false;
    if (types.isGeneratorObject(output)) {
      throw new TypeError("`measure` returned a lazy value, so its work is not done; return an array");
    }
    engine.send("end");
    engine.receive();
    engine.send("counted", { counters: recorder.counters, answer: await this.answer(output) });
  }

  /** @param {{inputs: number[], batch: number, prove: boolean}} request */
  async time({ inputs, batch, prove }) {
    const { recorder, lane, fixture } = this;
    const [samples, stages] = /** @type {[number[], object[]]} */ ([[], []]);
    let output;
    for (const input of inputs.map((index) => this.inputs[index])) {
      if (lane.prepare) await lane.prepare(fixture);
      stages.push((recorder.stages = Object.create(null)));
      const start = now();
      for (let turn = 0; turn < batch; turn++) {
        output = lane.measure(fixture, input, recorder);
        if (isThenable(output)) output = await output;
      }
      samples.push(Number(now() - start));
    }
    const answer = prove ? await this.answer(output) : null;
    this.engine.send("timed", { samples_ns: samples, stages, prepared: !!lane.prepare, answer });
  }
}

/**
 * Serves the lane until `evidence` is done, then ends the process.
 * @template Fixture, Input, Output
 * @param {Lane<Fixture, Input, Output>} lane
 * @returns {Promise<never>}
 */
export async function serve(lane) {
  if (!process.env.EVIDENCE_FD) {
    writeSync(2, "This program is a lane's worker. Start it with `evidence run`.\n");
    process.exit(2);
  }
  const engine = new Engine(Number(process.env.EVIDENCE_FD));
  delete process.env.EVIDENCE_FD;
  const worker = new Worker(lane, engine);
  try {
    for (let request; (request = engine.receive()); ) {
      if (request.op === "describe") engine.send("described", { protocol: PROTOCOL });
      else if (request.op === "setup") await worker.setup(request.case);
      else if (request.op === "count") await worker.count(worker.inputs[request.input]);
      else await worker.time(request);
    }
  } catch (error) {
    if (!(error instanceof BadInput)) throw error;
    engine.send("failed", { message: error.message, bad_input: true });
  }
  // An open pool or timer would otherwise keep the process alive.
  process.exit(0);
}
