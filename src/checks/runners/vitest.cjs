// Vitest. A reporter on its command line would replace those of the config, so the hook listens where Vitest calls them.
const { readdirSync } = require("node:fs");
const paths = require("node:path");
const { pathToFileURL } = require("node:url");
const { watchMethod } = require("./intercept.cjs");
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
  const message =
    (failed && [...new Set(result.errors?.map((error) => error.message))].join("\n")) || undefined;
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
    return tell(event, ...args).then(() => {
      if (hasErrors) process.exitCode = 0;
    });
  };
}

/** Up to version 4, the instance is found through a property that its logger assigns, since 1 and 2 export no class. */
function waitForLogger() {
  const name = "errorStream";
  Object.defineProperty(Object.prototype, name, {
    configurable: true,
    /** @this {{ctx?: Vitest}} */
    set(value) {
      Reflect.defineProperty(this, name, { value, configurable: true, enumerable: true, writable: true });
      const vitest = this.ctx;
      if (typeof vitest?.report !== "function") return;
      Reflect.deleteProperty(Object.prototype, name);
      attempt(() => follow(vitest));
    },
  });
}

/** From version 5 on, it is found through its class, in a file that the command loads anyway. @param {string} folder */
async function waitForInstance(folder) {
  const chunks = paths.join(folder, "dist", "chunks");
  const name = readdirSync(chunks).find((each) => each.startsWith("cli-api."));
  /** @type {Record<string, {name?: string, prototype: Vitest} | undefined>} */
  const exported = await import(pathToFileURL(paths.join(chunks, name ?? "")).href);
  const prototype = Object.values(exported).find((value) => value?.name === "Vitest")?.prototype;
  if (!prototype) return;
  const stop = watchMethod(prototype, "report", (vitest) => {
    stop();
    follow(vitest);
    return vitest.report;
  });
}

/** @param {string} folder Of the package. */
function hook(folder) {
  if (parseInt(JSON.parse(report.readSource(paths.join(folder, "package.json"))).version) <= 4)
    waitForLogger();
  else setImmediate(() => void waitForInstance(folder).catch(() => {}));
}

module.exports = { hook };
