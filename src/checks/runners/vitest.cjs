// Vitest. A reporter on its command line would replace those of the config, so the hook listens where Vitest calls them.
const report = require("./report.cjs");

/**
 * @typedef {{message?: string, VITEST_TEST_PATH?: string}} Failure
 *
 * @typedef {object} Task A file, a suite or a test.
 * @property {string} name
 * @property {string} mode
 * @property {Task[]} [tasks]
 * @property {boolean} [fails]
 * @property {{line: number}} [location]
 * @property {{state: string, errors?: Failure[]}} [result]
 * @property {string} [filepath]
 * @property {string} [projectName]
 *
 * @typedef {object} Config
 * @property {number} [bail]
 * @property {boolean} [includeTaskLocation]
 * @property {boolean} [passWithNoTests]
 * @property {boolean} [dangerouslyIgnoreUnhandledErrors]
 * @property {{thresholds?: unknown}} coverage
 * @property {unknown} [shard]
 * @property {unknown} [mergeReports]
 *
 * @typedef {{moduleId?: string, 1?: string}} Specification Before version 2, a pair of a project and a path.
 * @typedef {{filterTestsBySource(all: Specification[]): Promise<Specification[]>}} Finder
 *
 * @typedef {Finder & VitestParts} Vitest
 * @typedef {object} VitestParts
 * @property {string} [mode]
 * @property {Config} config
 * @property {{config: Config}[]} projects
 * @property {Finder} [specifications]
 * @property {(event: string, ...args: unknown[]) => Promise<void>} report
 * @property {object} state
 * @property {Map<string, Task>} state.idMap
 * @property {() => Task[]} state.getFiles
 * @property {() => Failure[]} state.getUnhandledErrors
 * @property {(...args: unknown[]) => void} state.collectFiles
 */

const { attempt, options } = report;
/** @type {WeakMap<Task, number>} */
const lines = new WeakMap();

/** @param {Task} task */
const hasEnded = ({ result }) => ["pass", "fail", "skip", "todo"].includes(result?.state ?? "");

/** @param {string} file @param {Task} task @param {string[]} titles @returns {report.TestResult[]} */
function listResults(file, task, titles) {
  const { tasks, result, mode, fails } = task;
  const failed = result?.state === "fail";
  const message = (failed && result.errors?.map((error) => error.message).join("\n")) || undefined;
  if (tasks) {
    const inside = tasks.flatMap((child) => listResults(file, child, [...titles, child.name]));
    return failed && result.errors?.length
      ? [...inside, { file, name: "", status: "failed", message }]
      : inside;
  }
  if (!hasEnded(task) && mode !== "skip" && mode !== "todo") return [];
  const status = failed ? "failed" : result?.state === "pass" && !fails ? "passed" : "skipped";
  return [{ file, name: titles.join(" > "), status, line: lines.get(task), message }];
}

/** Reporters print a test's line if it has one, so it is taken away before they see it. @param {Vitest} vitest */
function noteLines({ state, config, projects }) {
  const isAsked = [config, ...projects.map((project) => project.config)].some(
    (each) => each.includeTaskLocation,
  );
  /** @param {Task} task */
  function note(task) {
    if (task.location?.line) lines.set(task, task.location.line);
    if (!isAsked) delete task.location;
    task.tasks?.forEach(note);
  }
  const { collectFiles } = state;
  state.collectFiles = (...args) => {
    attempt(() => args.find((argument) => Array.isArray(argument))?.forEach(note));
    collectFiles.apply(state, args);
  };
  for (const project of projects) project.config.includeTaskLocation = true;
}

/** @param {Vitest} vitest */
function chooseFiles(vitest) {
  const { config, specifications: finder = vitest } = vitest;
  // Fewer files would be split into other shards.
  if (config.shard) return;
  const filter = finder.filterTestsBySource.bind(finder);
  finder.filterTestsBySource = (all) => {
    const wanted = all.filter((each) => report.isWanted(each.moduleId ?? each[1] ?? ""));
    if (wanted.length === 0) config.passWithNoTests = true;
    return filter(wanted);
  };
  // A part of the tests cannot reach the coverage that is asked of all.
  delete config.coverage.thresholds;
}

/** @param {Vitest} vitest */
function follow(vitest) {
  const reported = new WeakSet();
  let isActive = false;
  let hasFailure = false;

  /** @param {Task} file */
  function addFile(file) {
    if (!file.filepath || reported.has(file)) return;
    reported.add(file);
    for (const result of listResults(file.filepath, file, [])) {
      hasFailure ||= result.status === "failed";
      report.add(result);
    }
  }

  function addRest() {
    const getProject = (/** @type {Task} */ file) => file.projectName ?? "";
    const files = [...vitest.state.getFiles()];
    files.sort((one, other) => getProject(one).localeCompare(getProject(other))).forEach(addFile);
  }

  function start() {
    if (isActive || vitest.mode === "benchmark" || vitest.config.mergeReports) return;
    isActive = true;
    report.start("vitest");
    process.on("exit", () => attempt(addRest));
    if (options.only) chooseFiles(vitest);
    if (options.keepGoing) for (const { config } of [vitest, ...vitest.projects]) config.bail = 0;
    noteLines(vitest);
  }

  /** @returns {boolean} Whether all that failed is in the report. */
  function end() {
    addRest();
    const errors = vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : vitest.state.getUnhandledErrors();
    for (const { VITEST_TEST_PATH: file, message } of errors)
      if (file) report.add({ file, name: "", status: "failed", message });
    return (hasFailure || errors.length > 0) && errors.every((error) => error.VITEST_TEST_PATH);
  }

  /** @param {unknown} updates */
  function update(updates) {
    // Projects that share a file end in any order, so theirs wait for the end.
    if (!Array.isArray(updates) || vitest.projects.length > 1) return;
    for (const [id] of updates) {
      const task = vitest.state.idMap.get(id);
      if (task && hasEnded(task)) addFile(task);
    }
  }

  const tell = vitest.report.bind(vitest);
  vitest.report = (event, ...args) => {
    if (event === "onInit") attempt(start);
    if (isActive && event === "onTaskUpdate") attempt(() => update(args[0]));
    const isEnd = isActive && (event === "onFinished" || event === "onTestRunEnd");
    if (!isEnd || !attempt(end) || !options.keepGoing) return tell(event, ...args);
    // What fails later, such as coverage, sets it again. Old versions set it for unhandled errors as they print them.
    process.exitCode = 0;
    const hasErrors = vitest.state.getUnhandledErrors().length > 0;
    return tell(event, ...args).then(() => void (hasErrors && (process.exitCode = 0)));
  };
}

/**
 * Vitest is made of ES modules, which cannot be changed from outside, and its instance is never global. So the hook waits
 * for a property that only Vitest assigns as it starts: one of its logger up to version 4, and one of its own from 3 on.
 */
function hook() {
  /** @type {Record<string, (owner: Vitest & {ctx?: Vitest}) => Vitest | undefined>} */
  const traps = { errorStream: (logger) => logger.ctx, _testRun: (vitest) => vitest };
  for (const [name, find] of Object.entries(traps)) {
    // oxlint-disable-next-line no-extend-native -- Removed before any test runs.
    Object.defineProperty(Object.prototype, name, {
      configurable: true,
      /** @this {Vitest} */
      set(value) {
        Reflect.defineProperty(this, name, { value, configurable: true, enumerable: true, writable: true });
        attempt(() => {
          const vitest = find(this);
          if (typeof vitest?.report !== "function") return;
          for (const trap of Object.keys(traps)) Reflect.deleteProperty(Object.prototype, trap);
          follow(vitest);
        });
      },
    });
  }
}

module.exports = { hook };
