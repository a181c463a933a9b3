// Ways to get between Node and a runner that leave no trace in what either prints.
const { ChildProcess } = require("node:child_process");
const Module = require("node:module");
const { attempt } = require("./report.cjs");

/**
 * Calls `onRead` when an object looks up a method of its prototype. What that returns, if anything, stands in for the
 * method. Unlike a wrapper, this adds no line to the stack traces of all other callers.
 * @template {object} T
 * @param {T} prototype
 * @param {string} name
 * @param {(object: T, method: Function) => Function | void} onRead
 * @returns {() => void} Undoes it.
 */
function watchMethod(prototype, name, onRead) {
  const earlier = Object.getOwnPropertyDescriptor(prototype, name);
  if (!earlier) return () => {};
  /** @type {Function} */
  let method = earlier.value;
  /** @param {object} object @param {unknown} value */
  const define = (object, value) =>
    void Object.defineProperty(object, name, { value, configurable: true, enumerable: true, writable: true });
  Object.defineProperty(prototype, name, {
    get() {
      const next = earlier.get?.call(this) ?? method;
      return (this !== prototype && attempt(() => onRead(this, next))) || next;
    },
    set(value) {
      if (this !== prototype) define(this, value);
      else if (earlier.set) earlier.set.call(this, value);
      else method = value;
    },
  });
  return () =>
    earlier.get ? void Object.defineProperty(prototype, name, earlier) : define(prototype, method);
}

/** @typedef {{file: string, args: string[], cwd?: string, envPairs: string[]}} Spawn */

/**
 * Lets `change` edit how each child process starts.
 * @param {(spawn: Spawn, child: ChildProcess) => void} change
 */
function beforeSpawn(change) {
  return watchMethod(ChildProcess.prototype, "spawn", (child, method) => (/** @type {Spawn} */ spawn) => {
    attempt(() => change(spawn, child));
    return method.call(child, spawn);
  });
}

/**
 * Calls back when a CommonJS module whose path fits has run, before anyone gets its exports.
 * @param {[RegExp, (loaded: Module) => void][]} hooks
 */
function afterLoad(hooks) {
  return watchMethod(Module.prototype, "load", (loaded, method) => {
    const hook = hooks.find(([path]) => path.test(loaded.id))?.[1];
    if (!hook) return undefined;
    return (/** @type {string} */ path) => {
      method.call(loaded, path);
      attempt(() => hook(loaded));
    };
  });
}

/**
 * Makes the process exit with 0 if, after all its listeners for `exit` have run, `isExcused` says so.
 * @param {(code: number, crash: {error: unknown} | undefined) => boolean} isExcused
 */
function atExit(isExcused) {
  /** @type {{error: unknown} | undefined} */
  let crash;
  process.on("uncaughtExceptionMonitor", (error) => (crash ??= { error }));
  const last = (/** @type {number} */ code) => {
    // A test may emit the event itself.
    if (!Reflect.get(process, "_exiting")) return;
    if (attempt(() => isExcused(Number(process.exitCode ?? code), crash))) process.exitCode = 0;
  };
  // Tests may replace these with fakes, and count the calls.
  const [on, off, soon] = [process.on.bind(process), process.off.bind(process), queueMicrotask];
  on("exit", last);
  // Runners set their exit code in listeners of their own, so this one has to stay behind them.
  process.on("newListener", (event, listener) => {
    if (event === "exit" && listener !== last) soon(() => off("exit", last) && on("exit", last));
  });
}

module.exports = { watchMethod, beforeSpawn, afterLoad, atExit };
