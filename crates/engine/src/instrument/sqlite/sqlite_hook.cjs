// Sees the statements of better-sqlite3 and node:sqlite. Both usually hold a private copy of SQLite, which the
// preloaded library cannot reach.

const { openSync, writeSync } = require("node:fs");
const process = require("node:process");

const events = process.env.EVIDENCE_SQLITE_EVENTS;
const shared = /** @type {any} */ (globalThis);
/** @type {((text: string) => void)[]} The worker helper's `watch` adds to these. */
const listeners = (shared[Symbol.for("evidence.sqlite")] = []);
/** @type {number | undefined} */
let descriptor;

/** Also leaves it where the preloaded library reads it. Empty unless lines were asked for. */
function currentSite() {
  return shared[Symbol.for("evidence.site")]?.() ?? "";
}

/**
 * The format is described in events.rs.
 * @param {string} kind
 * @param {string} text
 */
function log(kind, text) {
  if (!events) return;
  const site = currentSite();
  descriptor ??= openSync(events, "a");
  // With a position it is a pwrite, at which the tracer does not stop. It appends all the same.
  writeSync(descriptor, `${kind} ${process.pid} 1 ${site}\0${text.split("\0")[0]}\0`, 0);
}

/**
 * A script's statements. Semicolons in quotes, comments and a trigger's body end nothing.
 * @param {string} script
 */
function* splitScript(script) {
  const token = /'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--.*|\/\*[^]*?\*\/|\w+|[^]/g;
  let [start, code] = [0, ""];
  for (const { 0: text, index } of script.matchAll(token)) {
    const isOpen = () =>
      /^\s*CREATE\s+(TEMP\w*\s+)?TRIGGER\b/i.test(code) && !/;\s*END\s*$/i.test(code);
    if (text === ";" && !isOpen()) {
      if (code.trim()) yield script.slice(start, index + 1);
      [start, code] = [index + 1, ""];
    } else {
      code += /^(--|\/\*)/.test(text) ? " " : text;
    }
  }
  if (code.trim()) yield script.slice(start);
}

/**
 * @param {any} Database
 * @param {any} Statement
 * @param {string} textProperty
 * @param {(kind: string, text: string) => void} log
 */
function patch(Database, Statement, textProperty, log) {
  const note = (/** @type {string} */ text) => {
    log("S", text);
    for (const listener of listeners) listener(text);
  };
  const { exec, prepare } = Database.prototype;
  for (const method of ["run", "get", "all", "iterate"]) {
    const original = Statement.prototype[method];
    if (!original) continue;
    Statement.prototype[method] = function (/** @type {unknown[]} */ ...values) {
      note(this[textProperty]);
      return original.apply(this, values);
    };
  }
  let isAnnounced = false;
  const announce = () => {
    if (!isAnnounced) log("P", "");
    isAnnounced = true;
  };
  Database.prototype.prepare = function (/** @type {unknown[]} */ ...values) {
    announce();
    return prepare.apply(this, values);
  };
  // One statement at a time, so that those after a failure are not counted.
  Database.prototype.exec = function (/** @type {unknown} */ script) {
    announce();
    if (typeof script !== "string") return exec.call(this, script);
    for (const statement of splitScript(script)) {
      note(statement);
      exec.call(this, statement);
    }
  };
}

process.dlopen = new Proxy(process.dlopen, {
  apply(dlopen, self, values) {
    Reflect.apply(dlopen, self, values);
    const { Database, Statement, StatementIterator } = values[0].exports ?? {};
    if (Database && Statement && StatementIterator) {
      log("P", "");
      patch(Database, Statement, "source", log);
    }
  },
});

// An import of a built-in module cannot be intercepted, so it is loaded now, without its warning.
const { emitWarning } = process;
process.emitWarning = () => {};
const builtIn = /** @type {any} */ (process).getBuiltinModule?.("node:sqlite");
process.emitWarning = emitWarning;
// Some distributions link Node with the system's SQLite, which the preloaded library already logs.
const isPreloaded =
  Reflect.get(process.config.variables, "node_shared_sqlite") &&
  process.env.LD_PRELOAD?.includes("libevidence_sqlite");
if (builtIn) {
  patch(builtIn.DatabaseSync, builtIn.StatementSync, "sourceSQL", isPreloaded ? currentSite : log);
}
