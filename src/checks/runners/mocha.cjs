// Mocha. It takes only one reporter, so the hook listens to the runner's events beside it.
const paths = require("node:path");
const { pathToFileURL } = require("node:url");
const { atExit, watchMethod } = require("./intercept.cjs");
const report = require("./report.cjs");

/**
 * @typedef {object} Runnable A test or a hook.
 * @property {string} [type]
 * @property {string} title
 * @property {string} [file]
 * @property {() => string[]} titlePath
 * @property {() => Runnable | undefined} [retriedTest]
 *
 * @typedef {import("node:events") & SuiteParts} Suite
 * @typedef {object} SuiteParts
 * @property {Suite[]} suites
 * @property {(on: boolean) => void} bail
 * @property {(this: Suite, test: Runnable) => Suite} addTest
 *
 * @typedef {object} Mocha
 * @property {string[]} files
 * @property {Suite} suite
 * @property {{file?: string[], ui?: string, bail?: boolean, failZero?: boolean}} options
 * @property {(name?: string) => void} ui
 * @property {{prototype: object}} _runnerClass
 * @property {(this: Mocha, done?: (failures: number) => void) => import("node:events")} run
 */

const DECLARES_TESTS = /^\s*(describe|context|suite|it|specify|test)(\.\w+)?\s*\(/m;
const DECLARES_ROOT_HOOK =
  /^(before|after|beforeEach|afterEach|setup|teardown|suiteSetup|suiteTeardown)\s*\(/m;

const { attempt, options } = report;
/** @type {WeakMap<Runnable, number>} */
const lines = new WeakMap();
/** The file that each test, root hook or error of a worker came from. @type {WeakMap<object, string>} */
const origins = new WeakMap();

/** @param {string} file @param {string} message */
const failFile = (file, message) => report.add({ file, name: "", status: "failed", message });

/** The lists of a suite's tests, suites and hooks. @param {Suite} suite @returns {object[][]} */
const getLists = (suite) => Object.values(suite).filter((value) => Array.isArray(value));

/** All files share one process, so those that prepare it for the others have to stay. @param {Mocha} mocha */
function chooseFiles({ files, options: { file: first = [] } }) {
  if (!files.some((file) => report.isWanted(file))) return [];
  return files.filter((file) => {
    if (report.isWanted(file) || first.some((other) => paths.resolve(other) === paths.resolve(file)))
      return true;
    const source = report.readSource(file);
    return !DECLARES_TESTS.test(source) || DECLARES_ROOT_HOOK.test(source);
  });
}

/** @param {Suite} suite */
function turnOffBail(suite) {
  suite.bail(false);
  suite.suites.forEach(turnOffBail);
}

/** Reports the file that was loading, if Mocha gives up there. */
function followLoading() {
  /** @type {Suite | undefined} */
  let root;
  let loading = "";
  let printed = "";
  let stopListening = () => {};
  const setLoading = (file = "") => {
    stopListening();
    for (const part of root ? getLists(root).flat() : []) if (!origins.has(part)) origins.set(part, loading);
    loading = file;
    if (!file) return;
    // Catching the error would change the stack trace that Mocha prints, so the hook reads it from there.
    const { error } = console;
    /** @param {unknown[]} parts */
    const listen = (...parts) => {
      printed = parts.map(report.describeError).join(" ").trim();
      error(...parts);
    };
    console.error = listen;
    stopListening = () => {
      if (console.error === listen) console.error = error;
    };
  };

  atExit((code, crash) => {
    if (loading && code !== 0) failFile(loading, crash ? report.describeError(crash.error) : printed);
    return false;
  });
  return {
    /** @param {Suite} suite */
    follow(suite) {
      root = suite;
      suite.on("pre-require", (_, file) => attempt(() => setLoading(file)));
      suite.on("post-require", () => attempt(() => setLoading()));
    },
    end: () => setLoading(),
  };
}

/**
 * Loads each file by itself, and takes back what a broken one has declared.
 * @param {Mocha} mocha
 * @param {() => unknown} load Loads `mocha.files`.
 * @param {() => void} onFailure
 */
async function loadEach(mocha, load, onFailure) {
  const { files, suite } = mocha;
  for (const file of files) {
    const before = getLists(suite).map((list) => ({ list, length: list.length }));
    mocha.files = [file];
    try {
      await load();
    } catch (error) {
      failFile(file, report.describeError(error));
      onFailure();
      mocha.options.failZero = false;
      const hasDeclared = before.some(({ list, length }) => list.length > length);
      for (const { list, length } of before) list.length = length;
      // After an error inside `describe`, the interface would put the next files into that suite.
      if (hasDeclared) {
        suite.setMaxListeners(0);
        mocha.ui(mocha.options.ui);
      }
    }
  }
  mocha.files = files;
}

/** @param {import("node:events")} runner @returns {() => number} How many failures were reported. */
function followRunner(runner) {
  const ended = new WeakSet();
  let failures = 0;
  /** @param {Runnable} test @param {report.TestResult["status"]} status @param {unknown} [error] */
  function end(test, status, error) {
    const file = origins.get(test) || test.file || origins.get(Object(error));
    if (!file) return;
    const message = status === "failed" ? report.describeError(error) : undefined;
    if (status === "failed") failures++;
    // A test can still fail after it has passed, as when it calls `done` twice.
    if (test.type !== "test" || ended.has(test)) return failFile(file, `${test.title}: ${message}`);
    ended.add(test);
    const line = lines.get(test.retriedTest?.() ?? test);
    report.add({ file, name: test.titlePath().join(" > "), status, line, message });
  }
  runner.on("pass", (test) => attempt(() => end(test, "passed")));
  runner.on("pending", (test) => attempt(() => end(test, "skipped")));
  runner.on("fail", (test, error) => attempt(() => end(test, "failed", error)));
  return () => failures;
}

/** With `--parallel`, Mocha before version 12 does not say which file could not load. @param {object} prototype */
function noteWorkerErrors(prototype) {
  const stop = watchMethod(
    prototype,
    "_createFileRunner",
    (runner, method) =>
      (/** @type {unknown[]} */ ...args) => {
        stop();
        const runFile = method.apply(runner, args);
        return (/** @type {string} */ file) =>
          runFile(file).catch((/** @type {unknown} */ error) => {
            origins.set(Object(error), file);
            throw error;
          });
      },
  );
}

/** @param {Suite} prototype */
function noteLines(prototype) {
  const { addTest } = prototype;
  prototype.addTest = function (test) {
    attempt(() => {
      // Unlike call sites, the text has been through the project's source maps.
      const { stack = "" } = new Error();
      const file = paths.resolve(test.file ?? "");
      if (test.file) origins.set(test, file);
      const line = parseInt(
        stack.split(`${file}:`)[1] ?? stack.split(`${pathToFileURL(file).href}:`)[1] ?? "",
      );
      if (line) lines.set(test, line);
    });
    return addTest.call(this, test);
  };
}

/** @param {{exports: {prototype: Mocha, Suite: {prototype: Suite}}}} loaded @param {() => void} onStart */
function hook({ exports: { prototype, Suite } }, onStart) {
  /**
   * The instance that is loading or running. Any other that appears meanwhile belongs to a test.
   * @type {Mocha | undefined}
   */
  let current;
  /** @type {ReturnType<typeof followLoading> | undefined} */
  let loading;

  /** @param {Mocha} mocha */
  function claim(mocha) {
    if (current) return current === mocha;
    current = mocha;
    loading?.follow(mocha.suite);
    if (options.only) {
      mocha.files = chooseFiles(mocha);
      mocha.options.failZero = false;
    }
    return true;
  }

  // The constructor calls it.
  watchMethod(prototype, "ui", () => {
    if (loading) return;
    loading = followLoading();
    onStart();
    report.start("mocha");
    noteLines(Suite.prototype);
  });

  watchMethod(prototype, "loadFilesAsync", (mocha, method) => {
    if (!claim(mocha) || !options.keepGoing) return undefined;
    return (/** @type {unknown} */ settings) =>
      loadEach(
        mocha,
        () => method.call(mocha, settings),
        () => loading?.end(),
      );
  });

  const { run } = prototype;
  prototype.run = function (done) {
    if (!attempt(() => claim(this))) return run.call(this, done);
    if (options.keepGoing) {
      this.options.bail = false;
      attempt(() => turnOffBail(this.suite));
    }
    attempt(() => noteWorkerErrors(this._runnerClass.prototype));
    const runner = run.call(this, (failures) => {
      current = undefined;
      done?.(options.keepGoing && failures === countReported?.() ? 0 : failures);
    });
    const countReported = attempt(() => followRunner(runner));
    return runner;
  };
}

module.exports = { hook };
