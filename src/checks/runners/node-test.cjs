// node:test. The process of each test file reports its own tests, straight from the runner's events: a reporter would
// change which others are used, and would lose the last results before an exit. The process that starts the files
// chooses among them, and reports those that fail as a whole.
const { closeSync, openSync, readSync, realpathSync, statSync } = require("node:fs");
const { findSourceMap } = require("node:module");
const paths = require("node:path");
const { Readable } = require("node:stream");
const { fileURLToPath } = require("node:url");
const { atExit, beforeSpawn, watchMethod } = require("./intercept.cjs");
const report = require("./report.cjs");

/**
 * @typedef {object} TestEvent
 * @property {string} name
 * @property {number} nesting
 * @property {string} [file]
 * @property {number} [line]
 * @property {number} [column]
 * @property {unknown} [skip]
 * @property {unknown} [todo]
 * @property {unknown} [expectFailure]
 * @property {{type?: string, error?: {failureType?: string, cause?: unknown}}} details
 */

const IMPORTS_RUNNER = /^(?:import\b.*|\}\s*from\s*|(?:const|let|var|\}).*\brequire\()["']node:test["']/m;
/** Such a script starts other files, and has no tests of its own. */
const CALLS_RUN = /\brun\b[^;()"']*(require\()?["']node:test|\btest(["']\))?\.run\b/i;
/** Tells a script that checks something from an empty file or a helper, which Node also counts as passing tests. */
const CAN_FAIL = /assert|expect|should|throw|exit(?!\(0?\))/i;
const MAX_ERROR_LENGTH = 4000;

const { attempt, readSource } = report;

/** Node places the test that stands for a whole file at its very start. @param {TestEvent} test */
const isWholeFile = ({ name, file, line, column }) =>
  line === 1 && column === 1 && Boolean(file?.endsWith(name.replace(/^(\.\.?\/)+/, "")));

/** @param {TestEvent} test */
const declaredIn = ({ file = "" }) => (file.startsWith("file:") ? fileURLToPath(file) : file);

/** @param {TestEvent} test */
function findLine(test) {
  const { line, column = 1 } = test;
  const isMapped = `${process.execArgv.join()} ${process.env.NODE_OPTIONS}`.includes("--enable-source-maps");
  const map = line && !isMapped && findSourceMap(test.file ?? "");
  if (!map) return line;
  const entry = map.findEntry(line - 1, column - 1);
  return "originalLine" in entry ? entry.originalLine + 1 : undefined;
}

/**
 * Reports the tests of this process.
 * @param {Readable} events
 * @param {string | undefined} entry The file that runs, unless several share the process.
 * @param {(result: report.TestResult) => void} add
 */
function followTests(events, entry, add) {
  /** The tests that have started and not ended, outermost first. @type {{name: string, children: string[]}[]} */
  const open = [];

  /** @param {TestEvent} test @param {boolean} passed */
  function end(test, passed) {
    const { name, nesting, details } = test;
    const file = entry ?? declaredIn(test);
    const parents = open.slice(0, nesting);
    const started = open.splice(nesting)[0];
    const children = started?.children ?? [];
    const isSkipped = [test.skip, test.todo, test.expectFailure].some(
      (mark) => mark !== undefined && mark !== false,
    );
    const status = isSkipped ? "skipped" : passed ? "passed" : "failed";
    for (const parent of parents) parent.children.push(status);
    if (status === "passed" && (children.length > 0 || details.type === "suite" || isWholeFile(test))) return;
    const { failureType, cause = details.error } = details.error ?? {};
    if (status === "failed" && failureType === "subtestsFailed" && children.includes("failed")) return;
    const message = status === "failed" ? report.describeError(cause) : undefined;
    // A hook of the file fails without having started.
    const isOutside =
      !started || isWholeFile(test) || (details.type === "suite" && failureType === "hookFailed");
    if (status === "failed" && isOutside) return add({ file, name: "", status, message });
    if (status === "failed" && children.includes("failed")) return;
    const line = declaredIn(test) === file ? findLine(test) : undefined;
    add({ file, name: [...parents.map((parent) => parent.name), name].join(" > "), status, line, message });
  }

  events.on("test:start", ({ name, nesting }) => open.splice(nesting, Infinity, { name, children: [] }));
  events.on("test:pass", (test) => attempt(() => end(test, true)));
  events.on("test:fail", (test) => attempt(() => end(test, false)));
}

/** What was reported for a file since the report had a given size. @param {string} file @param {number} offset */
function readResults(file, offset) {
  const mark = `"file":${JSON.stringify(report.fromRoot(file))}`;
  const bytes = Buffer.alloc(statSync(report.resultsPath).size - offset);
  const descriptor = openSync(report.resultsPath, "r");
  readSync(descriptor, bytes, { position: offset });
  closeSync(descriptor);
  return bytes
    .toString()
    .split("\n")
    .filter((line) => line.includes(mark));
}

/**
 * Starts a test file with this hook in it, and reports what the file cannot say itself.
 * @param {import("./intercept.cjs").Spawn} spawn
 * @param {import("node:child_process").ChildProcess} child
 * @param {string} file
 * @param {() => void} onFailure
 */
function followFile(spawn, child, file, onFailure) {
  const offset = statSync(report.resultsPath).size;
  spawn.args.splice(1, 0, `--require=${report.preload}`);
  spawn.envPairs.push(...Object.entries(report.variables).map((pair) => pair.join("=")));
  let errors = "";
  child.once("spawn", () =>
    child.stderr?.on("data", (text) => (errors.length < MAX_ERROR_LENGTH ? (errors += text) : "")),
  );
  child.once("exit", (code, signal) =>
    attempt(() => {
      const results = readResults(file, offset);
      const hasFailure = results.some((line) => line.includes('"status":"failed"'));
      if (code !== 0 || hasFailure) onFailure();
      if (hasFailure) return;
      const source = readSource(file);
      const isScript = results.length === 0 && !source.includes("node:test") && CAN_FAIL.test(source);
      const name = isScript ? report.fromRoot(file) : "";
      const error = errors.slice(Math.max(errors.search(/^\w*Error\b/m), 0)).trim();
      const message = error || `Its process ended with ${signal ?? `exit code ${code}`}.`;
      if (code !== 0) report.add({ file, name, status: "failed", message });
      else if (isScript) report.add({ file, name, status: "passed" });
    }),
  );
}

/** Calls back with the runner's stream of events, before it tells of a test. @param {(events: Readable) => void} found */
function findEvents(found) {
  const stop = watchMethod(Readable.prototype, "push", (stream) => {
    if (stream.constructor.name !== "TestsStream") return;
    stop();
    found(stream);
  });
  return stop;
}

/** In the process of one file under `node --test`. @param {string} entry */
function hookFile(entry) {
  report.cleanEnvironment(process.env);
  process.execArgv = process.execArgv.filter((option) => option !== `--require=${report.preload}`);
  findEvents((events) => followTests(events, entry, report.add));
}

/**
 * In any other process, which may turn out to run test files, to be one, or neither.
 * @param {string} entry Empty if it has none.
 * @param {() => void} onStart
 * @returns {() => void} Stops looking.
 */
function hookMain(entry, onStart) {
  const hasFlag = process.execArgv.includes("--test");
  const source = hasFlag ? "" : readSource(entry);
  const isTestFile = IMPORTS_RUNNER.test(source) && !CALLS_RUN.test(source);
  let hasStarted = false;
  let startsFiles = false;
  let hasFailure = false;
  let lacksCoverage = false;

  function start() {
    if (hasStarted) return;
    hasStarted = true;
    onStart();
    report.start("node:test");
    atExit((code, crash) => {
      if (code !== 0 && !hasFailure && entry && !hasFlag && !startsFiles) {
        const message = crash
          ? report.describeError(crash.error)
          : `Its process ended with exit code ${code}.`;
        report.add({ file: entry, name: "", status: "failed", message });
        hasFailure = true;
      }
      const { keepGoing = false, only } = report.options;
      // A part of the tests cannot reach the coverage that is asked of all.
      if ((crash && startsFiles) || (lacksCoverage && !only)) return false;
      return hasFailure ? keepGoing : lacksCoverage;
    });
  }

  if (hasFlag || isTestFile) start();
  if (isTestFile && !report.isWanted(entry)) process.exit(0);

  return findEvents((events) => {
    start();
    /** The files that the runner is about to start. @type {Set<string>} */
    const files = new Set();
    events.on("test:dequeue", (test) => attempt(() => isWholeFile(test) && files.add(test.name)));
    events.on("test:diagnostic", ({ message, file }) => {
      lacksCoverage ||= !file && /^(Error|Warning): .*coverage/.test(message);
    });
    followTests(events, (!hasFlag && entry) || undefined, (result) => {
      if (startsFiles) return;
      hasFailure ||= result.status === "failed";
      report.add(result);
    });
    beforeSpawn((spawn, child) => {
      const path = spawn.args.findLast((argument) => files.has(argument));
      if (!path || !spawn.envPairs.some((pair) => pair.startsWith("NODE_TEST_CONTEXT="))) return;
      startsFiles = true;
      const file = realpathSync(paths.resolve(spawn.cwd ?? "", path));
      if (report.isWanted(file)) followFile(spawn, child, file, () => (hasFailure = true));
      else Object.assign(spawn, { file: "/bin/sh", args: ["sh", "-c", ""] });
    });
  });
}

module.exports = { hookFile, hookMain };
