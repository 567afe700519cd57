// Serves a Node lane to `evidence`. It needs only Node itself.
// `evidence init` wrote this file; there is no need to edit it.

import { createHook, executionAsyncResource } from "node:async_hooks";
import { Buffer } from "node:buffer";
import { readSync, writeSync } from "node:fs";
import process from "node:process";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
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
 * @property {(db: any) => void} watch Counts SQLite's statements, though no gate names them.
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

/** The region left some of its work to be done where it is neither counted nor timed. */
class UnfinishedWork extends Error {}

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

/** The counting pass's recorder, which also tells of additions outside the region. */
class CheckingRecorder extends Recorder {
  /** @param {(counter: string) => void} onAdd */
  constructor(onAdd) {
    super();
    this.onAdd = onAdd;
  }

  /**
   * @param {string} counter
   * @param {number} [amount]
   * @param {string} [label]
   */
  add(counter, amount = 1, label = undefined) {
    if (amount) this.onAdd(counter);
    super.add(counter, amount, label);
  }
}

/** @param {any} value */
function isThenable(value) {
  return typeof value?.then === "function";
}

/**
 * Passes the statements of every connection to the recorder, once `db` has shown that its driver's
 * statements are heard.
 * @param {any} db
 * @param {Recorder} recorder
 */
function watch(db, recorder) {
  /** @type {((text: string) => void)[] | undefined} */
  const listeners = Reflect.get(globalThis, Symbol.for("evidence.sqlite"));
  if (!listeners) {
    throw new Error("watch needs the hook that evidence 0.2 or later loads through NODE_OPTIONS");
  }
  let isHeard = false;
  listeners.push(() => (isHeard = true));
  db.prepare?.("SELECT 1").get();
  listeners.pop();
  if (!isHeard) throw new TypeError("watch needs a database of better-sqlite3 or node:sqlite");
  recorder.declare(STATEMENTS);
  if (listeners.length === 0) listeners.push((text) => recorder.add(STATEMENTS, 1, text));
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

/** In milliseconds. A timer that is due sooner defers work; a later one is a timeout. */
const SHORT_DELAY = 100;
/** How long the worker waits, before it exits, to see what its regions' leftovers do. */
const PATIENCE = 1000;
/** The CPU time that libraries may take to tidy up after a region, or a quarter of its own. */
const TIDYING_TIME = 5;
/** The kinds of async resource that stand for one operation, unlike a socket that stays open. */
const REQUESTS = /^(FSREQ|GET\w+REQWRAP|QUERYWRAP|\w+CONNECTWRAP|PROCESSWRAP|ZLIB|\w+REQUEST$)/;
/** The kinds whose only callback says that a file has closed or a thread has exited. */
const ENDINGS = new Set(["FILEHANDLECLOSEREQ", "WORKER"]);
/** The requests that Node does not list as active ones, so that they must be followed here. */
const JOBS = /^(QUERYWRAP|PROCESSWRAP|ZLIB|\w+REQUEST)$/;
const CALLBACKS = new Set(["PROMISE", "Timeout", "Immediate", "TickObject", "Microtask"]);
const [ORIGIN, SETTLED] = [Symbol("origin"), Symbol("settled")];

/**
 * @typedef {object} Region One call of `measure` in the counting pass.
 * @property {boolean} isWarmUp
 * @property {boolean} isOpen
 * @property {boolean} isAsync
 * @property {boolean} [hasTimers]
 * @property {boolean} [hasBlocked] Whether it waited for a thread with `Atomics.wait`.
 * @property {number} unsettled How many of its promises are pending.
 * @property {number} allowance The CPU time left for tidying up, in milliseconds.
 */

/**
 * @typedef {object} Origin Kept on each async resource that a region made.
 * @property {Region} region
 * @property {string} kind
 * @property {number} [delay] A timer's.
 * @property {string} [source] A timer's code, if the region left it pending.
 * @property {boolean} [hasFired]
 * @property {boolean} [isTidying] Whether it only releases something whose work is done.
 */

function cpuTime() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Whether the request being made closes a file. All have one kind, so only the stack tells. */
function isClosingFile() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.prepareStackTrace = (_, frames) => frames;
  Error.stackTraceLimit = 8;
  const frames = /** @type {NodeJS.CallSite[]} */ (/** @type {unknown} */ (new Error().stack));
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  const caller = frames.find((it) => /^node:(internal\/)?fs\b/.test(it.getFileName() ?? ""));
  return caller?.getFunctionName() === "close";
}

/**
 * The stream or child process that a native handle works for.
 * @param {any} handle
 */
function ownerOf(handle) {
  const key = Object.getOwnPropertySymbols(handle).find((it) => it.description === "owner_symbol");
  return key && handle[key];
}

/** @param {any} job A worker thread, or a resource of one of the kinds in `JOBS`. */
function isRunning(job) {
  const { kind, hasFired } = job[ORIGIN];
  if (kind === "WORKER") return job.threadId !== -1;
  // One handle serves a whole stream, and holds a buffer while it works on one.
  if (kind === "ZLIB") return Boolean(job.buffer) && !ownerOf(job)?.destroyed;
  if (kind === "PROCESSWRAP") return !hasFired && Boolean(job.pid);
  // A synchronous call makes a request too, but gives it no callback.
  return !hasFired && Boolean(job.ondone ?? job.oncomplete);
}

/**
 * Follows the promises, timers and requests that regions start and do not wait for. Being left is
 * no fault, since pools leave idle timers and sockets. It is one if work is then done. The first
 * region is the warm-up, so it may start whatever lives on.
 */
class Leftovers {
  /** @type {Region[]} */
  regions = [];
  /** @type {Region | undefined} The region whose `measure` is on the stack. */
  #entered;
  /** @type {Set<any>} */
  #timers = new Set();
  #pruneAt = 64;
  /** @type {Set<any>} Thread-pool jobs, DNS queries, child processes and worker threads. */
  #jobs = new Set();
  #pruneJobsAt = 64;
  /** @type {Set<string | undefined>} The code of timers that a later hook cleared. */
  #timeouts = new Set();
  /** @type {{region: Region, cpu: number, wall: bigint} | undefined} */
  #lateCallback;
  /** @type {string | undefined} */
  #fault;

  /** The hooks slow promises down, so only the counting pass has them. */
  async start() {
    const { promiseHooks } = await import("node:v8");
    promiseHooks.onSettled((promise) => this.#onSettled(promise));
    createHook({
      init: (_id, kind, _trigger, resource) => this.#onCreated(kind, resource),
      before: () => this.#beforeCallback(),
      after: () => this.#afterCallback(),
    }).enable();
    process.on("worker", (thread) => this.#onThread(thread));
    Atomics.wait = new Proxy(Atomics.wait, {
      apply: (wait, self, values) => {
        const region = this.#entered ?? this.#running()?.region;
        if (region) region.hasBlocked = true;
        return Reflect.apply(wait, self, values);
      },
    });
  }

  /** @returns {Origin | undefined} */
  #running() {
    return /** @type {any} */ (executionAsyncResource())[ORIGIN];
  }

  /** @param {Origin | undefined} origin */
  #isLate(origin) {
    return origin !== undefined && !origin.region.isOpen && !origin.region.isWarmUp;
  }

  /**
   * @param {string} kind
   * @param {any} resource
   */
  #onCreated(kind, resource) {
    const region = this.#entered ?? this.#running()?.region;
    if (!region || !(CALLBACKS.has(kind) || ENDINGS.has(kind) || REQUESTS.test(kind))) return;
    resource[ORIGIN] = { region, kind, delay: resource._idleTimeout };
    if (kind === "PROMISE") region.unsettled++;
    else if (ENDINGS.has(kind)) resource[ORIGIN].isTidying = true;
    else if (kind === "FSREQCALLBACK") resource[ORIGIN].isTidying = isClosingFile();
    else if (JOBS.test(kind)) this.#follow(resource);
    if (kind !== "Timeout") return;
    region.hasTimers = true;
    if (this.#timers.add(resource).size > this.#pruneAt) {
      this.#pruneAt = 2 * this.#pendingTimers().length + 64;
    }
  }

  /** @param {object} job */
  #follow(job) {
    // Pruning comes first, because a new job does not look busy until Node has set it up.
    if (this.#jobs.size > this.#pruneJobsAt) {
      this.#pruneJobsAt = 2 * this.#runningJobs().length + 64;
    }
    this.#jobs.add(job);
  }

  /** Forgets the jobs that are over. */
  #runningJobs() {
    for (const job of this.#jobs) if (!isRunning(job)) this.#jobs.delete(job);
    return [...this.#jobs];
  }

  /**
   * A thread exits a little after it has handed over its result, so a late exit alone proves
   * nothing. A region that ended before it heard from the thread cannot have waited for it.
   * @param {import("node:worker_threads").Worker} thread
   */
  #onThread(thread) {
    const region = this.#running()?.region;
    if (!region || region.hasBlocked) return;
    const origin = { region, kind: "WORKER" };
    this.#follow(Object.assign(thread, { [ORIGIN]: origin }));
    let [wasHeard, isOnline] = [false, false];
    // A listener for messages would keep the thread's port open, so `emit` is watched instead.
    thread.emit = new Proxy(thread.emit, {
      apply: (emit, self, values) => {
        const [event, code] = values;
        isOnline ||= event === "online";
        wasHeard ||= region.isOpen && (event === "online" || event === "message");
        if (wasHeard || region.hasBlocked) this.#jobs.delete(thread);
        // A thread that is terminated once it is online exits with 1.
        else if (event === "exit" && code === 0 && isOnline && !region.isWarmUp) {
          this.#blame("a worker thread");
        }
        return Reflect.apply(emit, self, values);
      },
    });
  }

  /** @param {Region} region One that has just ended. */
  #reviewJobs(region) {
    for (const job of this.#runningJobs()) {
      const origin = job[ORIGIN];
      if (origin.region !== region) continue;
      // A process whose output was read to the end has only to exit.
      if (origin.kind === "PROCESSWRAP") origin.isTidying = ownerOf(job)?.stdout?.readableEnded;
      // A job in the thread pool is sure to run, however long after the last region that is.
      const isInPool = job.ondone || (origin.kind === "ZLIB" && !origin.hasFired);
      if (isInPool && !region.isWarmUp) this.#blame(`a job in the thread pool (${origin.kind})`);
    }
  }

  /** A process or a thread may live on as a pool's, but not if each region leaves another. */
  #reviewSurvivors() {
    const jobs = this.#runningJobs().filter((it) => !it[ORIGIN].isTidying && !ownerOf(it)?.killed);
    const names = { PROCESSWRAP: "a process", WORKER: "a worker thread", QUERYWRAP: "a DNS query" };
    for (const [kind, name] of Object.entries(names)) {
      const origins = jobs.map((it) => it[ORIGIN]).filter((it) => it.kind === kind);
      if (new Set(origins.map((it) => it.region)).size === this.regions.length) this.#blame(name);
    }
  }

  /** @param {any} promise */
  #onSettled(promise) {
    const origin = promise[ORIGIN];
    if (!origin) return;
    promise[SETTLED] = true;
    origin.region.unsettled--;
    if (!this.#isLate(origin)) return;
    // What settles it is not the region's own code, so it waited for a reply from outside.
    const resource = executionAsyncResource();
    const isTimer = "_onTimeout" in resource;
    if (!this.#running() && !isTimer && !types.isPromise(resource)) this.#blame("a promise");
  }

  #beforeCallback() {
    const origin = this.#running();
    if (!origin) return;
    origin.hasFired = true;
    if (!this.#isLate(origin)) return;
    const { region, kind, delay = 0, source } = origin;
    if (kind === "Timeout") {
      this.#pendingTimers();
      if (this.#timeouts.has(source)) return;
      const timer = /** @type {NodeJS.Timeout} */ (executionAsyncResource());
      if (source && delay < SHORT_DELAY && timer.hasRef()) this.#blame("a timer");
    } else if (kind === "PROCESSWRAP") {
      if (!origin.isTidying && !ownerOf(executionAsyncResource())?.killed) this.#blame("a process");
    } else if (!CALLBACKS.has(kind)) {
      if (!origin.isTidying) this.#blame(`input or output (${kind})`);
    } else if (!region.isAsync && kind !== "TickObject" && !region.hasTimers) {
      // Timed samples of a synchronous `measure` never give these a turn.
      this.#blame(kind === "PROMISE" ? "a promise" : "a callback");
    }
    this.#lateCallback = { region, cpu: cpuTime(), wall: now() };
  }

  #afterCallback() {
    if (!this.#lateCallback) return;
    const { region, cpu, wall } = this.#lateCallback;
    this.#lateCallback = undefined;
    // CPU time includes the compiler's threads, and wall time includes other programs.
    region.allowance -= Math.min(cpuTime() - cpu, Number(now() - wall) / 1e6);
    if (region.allowance < 0) this.#blame("a callback");
  }

  /** @param {string} counter */
  onAdd(counter) {
    if (!this.#entered && this.#isLate(this.#running())) {
      this.#blame(`work that later added to \`${counter}\``);
    }
  }

  /** @param {string} what */
  #blame(what) {
    this.#fault ??= what;
  }

  /** Forgets the timers that are over, and learns which were timeouts. */
  #pendingTimers() {
    for (const timer of this.#timers) {
      if (!timer._destroyed) continue;
      const { source, hasFired } = timer[ORIGIN];
      if (source && !hasFired) this.#timeouts.add(source);
      this.#timers.delete(timer);
    }
    return [...this.#timers];
  }

  /**
   * Runs one region, and calls `onEnd` before anything that it left gets a turn.
   * @param {() => unknown} measure
   * @param {(output: unknown) => void} onEnd
   */
  async run(measure, onEnd) {
    const isWarmUp = this.regions.length === 0;
    const region = { isWarmUp, isOpen: true, isAsync: false, unsettled: 0, allowance: 0 };
    const start = cpuTime();
    this.regions.push((this.#entered = region));
    let output;
    try {
      output = measure();
      region.isAsync = isThenable(output);
      if (region.isAsync) output = Promise.resolve(output);
    } finally {
      this.#entered = undefined;
    }
    if (region.isAsync) output = await output;
    region.isOpen = false;
    region.allowance = Math.max(TIDYING_TIME, (cpuTime() - start) / 4);
    for (const timer of this.#pendingTimers()) timer[ORIGIN].source ??= String(timer._onTimeout);
    this.#reviewJobs(region);
    onEnd(output);
  }

  ensureNoFault() {
    if (!this.#fault) return;
    throw new UnfinishedWork(
      `\`measure\` returned without waiting for ${this.#fault}, which is then neither counted nor ` +
        "timed; await it in `measure`, or start it in `setup` if it is not the region's work",
    );
  }

  /** Gives what was left its chance to run. */
  async drain() {
    if (this.regions.length < 2) return;
    // A timeout that no hook got to clear may throw now, which says nothing about the region.
    process.on("uncaughtException", () => {});
    const start = now();
    for (let waited = 0; waited < PATIENCE; waited = Number(now() - start) / 1e6) {
      await nextTurn();
      this.ensureNoFault();
      const active = process.getActiveResourcesInfo();
      const isUnsettled = this.regions.some((it) => !it.isWarmUp && it.unsettled > 0);
      const mayGetReply = active.some((it) => /^(TCPSocket|Process|MessagePort)/.test(it));
      const isDue = (/** @type {any} */ timer) =>
        this.#isLate(timer[ORIGIN]) && timer[ORIGIN].delay <= PATIENCE && !timer[ORIGIN].hasFired;
      const isBusy =
        active.some((it) => /Req|^Connect/.test(it)) ||
        this.#pendingTimers().some(isDue) ||
        this.#runningJobs().some((job) => this.#isLate(job[ORIGIN])) ||
        (isUnsettled && (mayGetReply || waited < SHORT_DELAY));
      if (!isBusy) return;
      await sleep(5);
    }
    this.#reviewSurvivors();
    this.ensureNoFault();
  }
}

/** @param {any} value An object. */
function isLazy(value) {
  if (types.isPromise(value)) return ORIGIN in value && !(SETTLED in value);
  if (isThenable(value)) return true;
  if (value.bodyUsed === false) return Boolean(value.body);
  if (Symbol.asyncIterator in value) return !value.readableEnded && !value.destroyed;
  const isPlain = Object.getPrototypeOf(value) === Object.prototype;
  return Symbol.iterator in value && (isPlain || typeof value.next === "function");
}

/**
 * @param {any} value
 * @param {string} [kind]
 */
function lazyResult(value, kind = value[Symbol.toStringTag] ?? value.constructor?.name) {
  return new UnfinishedWork(
    `\`measure\` returned a lazy value (${kind}), so its work is not done; read or await it ` +
      "there, and return an array",
  );
}

/**
 * Tells when a getter of the output is running. It calls none itself, since a getter may have
 * effects, and one that nobody reads is no part of the result.
 */
class Getters {
  /** @type {{part: object, name: string} | undefined} The one that is running. */
  running;
  /** @type {WeakSet<object>} */
  #parts = new WeakSet();
  /** @type {Map<object, boolean>} Whether each prototype has or inherits a getter. */
  #prototypes = new Map();
  /** @type {(() => void)[]} */
  #undo = [];

  /**
   * @param {object} part
   * @param {PropertyDescriptorMap} fields Its own.
   */
  watch(part, fields) {
    const inherits = this.#watchPrototype(Object.getPrototypeOf(part));
    if (this.#wrap(part, fields) || inherits) this.#parts.add(part);
  }

  /**
   * @param {object | null} prototype
   * @returns {boolean}
   */
  #watchPrototype(prototype) {
    if (prototype === null || prototype === Object.prototype) return false;
    if (!this.#prototypes.has(prototype)) {
      const inherits = this.#watchPrototype(Object.getPrototypeOf(prototype));
      const fields = Object.getOwnPropertyDescriptors(prototype);
      this.#prototypes.set(prototype, this.#wrap(prototype, fields) || inherits);
    }
    return Boolean(this.#prototypes.get(prototype));
  }

  /**
   * Returns whether there was a getter to wrap.
   * @param {object} holder
   * @param {PropertyDescriptorMap} fields
   */
  #wrap(holder, fields) {
    const [getters, before] = [this, this.#undo.length];
    for (const name in fields) {
      const original = fields[name].get;
      if (!original) continue;
      /** @this {object} */
      const get = function () {
        const outer = getters.running;
        if (getters.#parts.has(this)) getters.running = { part: this, name };
        try {
          return original.call(this);
        } finally {
          getters.running = outer;
        }
      };
      if (!Reflect.defineProperty(holder, name, { get })) continue;
      this.#undo.push(() => {
        // A getter that caches its value may have replaced itself.
        if (Object.getOwnPropertyDescriptor(holder, name)?.get !== get) return;
        Reflect.defineProperty(holder, name, { get: original });
      });
    }
    return this.#undo.length > before;
  }

  restore() {
    this.#undo.reverse().forEach((undo) => undo());
  }
}

/**
 * Refuses an output that holds work which is done only when somebody reads it. Returns an iterable
 * of the lane's own class, if it holds one: only reading that shows whether it is lazy.
 * @param {unknown} output
 * @param {unknown} fixture
 * @param {Getters} [getters] Is given the output's objects to watch.
 * @returns {unknown}
 */
function refuseLazy(output, fixture, getters) {
  const isObject = (/** @type {unknown} */ it) => typeof it === "object" && it !== null;
  const [seen, pending] = [new Set([fixture]), /** @type {any[]} */ ([output].filter(isObject))];
  let iterable;
  while (pending.length > 0) {
    const value = pending.pop();
    if (seen.has(value) || ArrayBuffer.isView(value) || types.isProxy(value)) continue;
    let parts;
    if (Array.isArray(value)) parts = value.filter(isObject);
    else if (types.isMap(value) || types.isSet(value)) parts = [...value.values()].filter(isObject);
    else if (isLazy(value)) throw lazyResult(value);
    else {
      const descriptors = Object.getOwnPropertyDescriptors(value);
      const fields = Object.values(descriptors).map((it) => it.value);
      getters?.watch(value, descriptors);
      // A class may keep promises and streams for its own use.
      const isPlain = [Object.prototype, null].includes(Object.getPrototypeOf(value));
      parts = fields.filter(isPlain ? isObject : types.isGeneratorObject);
      if (Symbol.iterator in value) iterable = value;
    }
    // Rows of plain values are not remembered, which keeps peak memory as it was.
    if (parts.length > 0) seen.add(value);
    for (const part of parts) pending.push(part);
  }
  return iterable;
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
  isBare = false;
  leftovers = new Leftovers();
  /** @type {unknown} An iterable in the output, while `answer` runs in the counting pass. */
  iterable;
  /** @type {Getters | undefined} The output's, while `answer` runs in the counting pass. */
  getters;
  /** Whether the output itself is being encoded, which runs no code but its own. */
  isEncodingOutput = false;
  /** @type {Error | undefined} */
  refusal;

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
    const answer = this.lane.answer ? await this.lane.answer(this.fixture, output) : output;
    this.isEncodingOutput = answer === output;
    const encoded = encode(answer);
    this.isEncodingOutput = false;
    return encoded;
  }

  /** @param {Omit<Case, "recorder" | "watch"> & {no_answer?: boolean, bare?: boolean}} fields */
  async setup(fields) {
    this.isBare = Boolean(fields.bare);
    fields.counting &&= !this.isBare;
    if (fields.counting) {
      this.recorder = new CheckingRecorder((counter) => this.onAdd(counter));
      await this.leftovers.start();
    }
    const { recorder, lane } = this;
    this.hasAnswer = !fields.no_answer;
    const watchIfCounting = (/** @type {unknown} */ db) => {
      if (fields.counting) watch(db, recorder);
    };
    this.fixture = await lane.setup({ ...fields, recorder, watch: watchIfCounting });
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
    let output;
    await this.leftovers.run(
      () => lane.measure(fixture, input, recorder),
      (result) => {
        [recorder.counting, output] = [false, result];
        engine.send("end");
        engine.receive();
        // The warm-up may fill a cache through a getter, since its counts are discarded.
        if (this.leftovers.regions.length > 1) this.getters = new Getters();
        this.iterable = refuseLazy(output, fixture, this.getters);
      },
    );
    const answer = await this.answer(output);
    this.getters?.restore();
    this.iterable = this.getters = undefined;
    if (this.refusal) throw this.refusal;
    this.leftovers.ensureNoFault();
    engine.send("counted", { counters: recorder.counters, answer });
  }

  /**
   * The region with nothing of ours in it, since its instructions are being counted.
   * @param {unknown} input
   */
  async runBare(input) {
    const { recorder, lane, engine, fixture } = this;
    const [end, go] = [Buffer.from('{"reply": "end"}\n'), Buffer.alloc(64)];
    await lane.prepare?.(fixture);
    // Whether a collection falls in the region must not depend on what was allocated before it.
    globalThis.gc?.();
    engine.send("begin");
    readSync(engine.descriptor, go);
    const output = lane.measure(fixture, input, recorder);
    if (isThenable(output)) await output;
    writeSync(engine.descriptor, end);
    readSync(engine.descriptor, go);
    engine.send("counted", { counters: {}, answer: null });
  }

  /** @param {string} counter */
  onAdd(counter) {
    this.leftovers.onAdd(counter);
    if (this.iterable && new Error().stack?.includes("[Symbol.iterator]")) {
      this.refusal = lazyResult(this.iterable);
    } else if (this.getters?.running) {
      const { part, name } = this.getters.running;
      if (!this.isInFixture(part)) this.refusal ??= lazyResult(part, `the getter \`${name}\``);
    } else if (this.getters && this.isEncodingOutput) {
      // The getters of a frozen object or a proxy cannot be wrapped.
      this.refusal ??= lazyResult(null, "a getter");
    }
  }

  /**
   * A store that `setup` made is not the region's result, even if `measure` returns it. Reading it
   * is how `answer` checks a write.
   * @param {object} value
   */
  isInFixture(value) {
    const fields = Object.getOwnPropertyDescriptors(this.fixture ?? {});
    return Object.values(fields).some((it) => it.value === value);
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
      if (request.op === "describe") engine.send("described", { protocol: PROTOCOL, hooks: true });
      else if (request.op === "setup") await worker.setup(request.case);
      else if (request.op === "time") await worker.time(request);
      else if (worker.isBare) await worker.runBare(worker.inputs[request.input]);
      else await worker.count(worker.inputs[request.input]);
    }
  } catch (error) {
    if (!(error instanceof BadInput || error instanceof UnfinishedWork)) throw error;
    engine.send("failed", { message: error.message, bad_input: error instanceof BadInput });
    process.exit(1);
  }
  await worker.leftovers.drain().catch((error) => {
    writeSync(2, `${error.message}\n`);
    process.exit(1);
  });
  // An open pool or timer would otherwise keep the process alive.
  process.exit(0);
}
