// Jest. Its scheduler gets one more reporter, so those that the project chose, or Jest's default ones, stay.
const report = require("./report.cjs");

/**
 * @typedef {object} Case
 * @property {string} title
 * @property {string[]} ancestorTitles
 * @property {string} status
 * @property {string[]} failureMessages
 * @property {boolean} [failing]
 * @property {{line: number} | null} [location]
 *
 * @typedef {{testResults: Case[], testExecError?: {message?: string}, failureMessage?: string}} FileResult
 * @typedef {{path: string, context: {config: {testLocationInResults?: boolean}}}} TestFile
 * @typedef {{success: boolean, numFailedTests: number, numRuntimeErrorTestSuites: number}} Summary
 *
 * @typedef {object} Scheduler
 * @property {(reporter: object) => void} addReporter
 * @property {(this: Scheduler, files: TestFile[], watcher: unknown) => Promise<Summary>} scheduleTests
 * @property {{bail: number, coverageThreshold?: Record<string, unknown>}} _globalConfig
 * @property {{hasErrors(): boolean}} _dispatcher
 *
 * @typedef {object} Core
 * @property {(...args: unknown[]) => unknown} runCLI
 * @property {(config: object, ...contexts: object[]) => Promise<Scheduler>} createTestScheduler
 */

const { attempt, options } = report;

/** @param {Case} test */
const getName = ({ ancestorTitles, title }) => [...ancestorTitles, title].join(" > ");

/** @param {string} file @param {Case[]} cases */
function addCases(file, cases) {
  /** @type {string[] | undefined} */
  let lines;
  for (const test of cases) {
    const line = test.location?.line || undefined;
    // Before version 30, only the source tells that a test is expected to fail.
    const isExpectedToFail =
      test.failing ??
      /^\s*(it|test)(\.\w+)*\.failing\b/.test(
        (lines ??= report.readSource(file).split("\n"))[(line ?? 0) - 1] ?? "",
      );
    const passed = test.status === "passed" && !isExpectedToFail;
    const status = test.status === "failed" ? "failed" : passed ? "passed" : "skipped";
    const message = status === "failed" ? test.failureMessages.join("\n") : undefined;
    report.add({ file, name: getName(test), status, line, message });
  }
}

/** @param {TestFile[]} files */
function createReporter(files) {
  /** A file is reported when it ends, since only then are retries over. These are for one that never does. */
  const unfinished = /** @type {Map<string, Map<string, Case>>} */ (new Map());
  /** Projects that share a file end in any order, so the last of them reports for all. */
  const byPath = /** @type {Map<string, {file: TestFile, result?: FileResult}[]>} */ (new Map());
  for (const file of files) byPath.set(file.path, [...(byPath.get(file.path) ?? []), { file }]);
  const addUnfinished = (/** @type {string} */ path) =>
    addCases(path, [...(unfinished.get(path)?.values() ?? [])]);
  process.on("exit", () => attempt(() => [...unfinished.keys()].forEach(addUnfinished)));

  /** @param {TestFile} file @param {FileResult} result */
  function end({ path, context }, result) {
    const runs = byPath.get(path) ?? [];
    const waiting = runs.filter((run) => !run.result);
    const run = waiting.find(({ file }) => file.context === context) ?? waiting[0];
    if (run) run.result = { ...result, testResults: result.testResults.map((test) => ({ ...test })) };
    if (locatedForUs.has(context)) for (const test of result.testResults) test.location = null;
    if (waiting.length > 1) return;
    const getKey = (/** @type {{file: TestFile}} */ { file }) => JSON.stringify(file.context.config);
    for (const { result: each } of runs.sort((one, other) => getKey(one).localeCompare(getKey(other)))) {
      if (each?.testResults.length) addCases(path, each.testResults);
      else addUnfinished(path);
      const message = each?.failureMessage || each?.testExecError?.message;
      if (each?.testExecError) report.add({ file: path, name: "", status: "failed", message });
      unfinished.delete(path);
    }
  }

  return {
    /** @param {TestFile} file @param {Case} test */
    onTestCaseResult({ path }, test) {
      attempt(() => {
        const key = `${test.location?.line} ${getName(test)}`;
        unfinished.set(path, (unfinished.get(path) ?? new Map()).set(key, test));
      });
    },
    /** @param {TestFile} file @param {FileResult} result */
    onTestFileResult: (file, result) => attempt(() => end(file, result)),
    getLastError() {},
  };
}

/** The projects that did not ask for the line of each test, and so must not print it. @type {WeakSet<object>} */
const locatedForUs = new WeakSet();

/** @param {Scheduler} scheduler @param {TestFile[]} all */
function prepare(scheduler, all) {
  const files = all.filter(({ path }) => report.isWanted(path));
  scheduler.addReporter(createReporter(files));
  for (const { context } of files.filter((file) => !file.context.config.testLocationInResults)) {
    context.config = Object.freeze({ ...context.config, testLocationInResults: true });
    locatedForUs.add(context);
  }
  if (options.keepGoing) scheduler._globalConfig = { ...scheduler._globalConfig, bail: 0 };
  // A part of the tests cannot reach the coverage that is asked of all.
  const thresholds = (options.only && scheduler._globalConfig.coverageThreshold) || {};
  for (const key of Object.keys(thresholds)) delete thresholds[key];
  return files;
}

/** @param {Scheduler} prototype */
function hookScheduler(prototype) {
  const { scheduleTests } = prototype;
  let isRunning = false;
  prototype.scheduleTests = function (all, watcher) {
    if (isRunning) return scheduleTests.call(this, all, watcher);
    isRunning = true;
    return scheduleTests.call(this, attempt(() => prepare(this, all)) ?? all, watcher).then((summary) => {
      isRunning = false;
      const hasFailure = summary.numFailedTests + summary.numRuntimeErrorTestSuites > 0;
      if (options.keepGoing && hasFailure && attempt(() => !this._dispatcher.hasErrors()))
        summary.success = true;
      return summary;
    });
  };
}

/** @param {{exports: Core}} loaded The module `@jest/core`. @param {() => void} onStart */
function hook(loaded, onStart) {
  const core = loaded.exports;
  let hasStarted = false;
  /** @type {Core["runCLI"]} */
  const runCLI = (...args) => {
    attempt(() => {
      if (hasStarted) return;
      hasStarted = true;
      onStart();
      report.start("jest");
      // The class is not exported, so an idle scheduler leads to it.
      core
        .createTestScheduler({ reporters: [] }, {}, {})
        .then((scheduler) => hookScheduler(Object.getPrototypeOf(scheduler)))
        .catch(() => {});
    });
    return core.runCLI.apply(undefined, args);
  };
  // Its exports cannot be changed in place.
  const descriptors = {
    ...Object.getOwnPropertyDescriptors(core),
    runCLI: { value: runCLI, enumerable: true },
  };
  loaded.exports = Object.create(Object.prototype, descriptors);
}

module.exports = { hook };
