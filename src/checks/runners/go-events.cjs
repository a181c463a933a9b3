// Reads the events of `go test -json`, reports the tests, and prints the log that the command asked for.
const { add, attempt } = require("./report.cjs");

/** @typedef {{files: string[], tests: Map<string, {file: string, line: number}>}} Package */
/** @typedef {Partial<Record<"Action" | "Package" | "Test" | "Output" | "ImportPath" | "FailedBuild", string>>} Event */
/**
 * @typedef {object} Test
 * @property {string} name
 * @property {Test} [parent]
 * @property {string} output Without the lines that frame it.
 * @property {string} [heading] The line that says that it failed.
 * @property {string} results The lines that say how it and its subtests ended, which -v prints together.
 * @property {boolean} [hasSubtests]
 * @property {boolean} [isPaused]
 * @property {Test[]} failedSubtests
 */
/**
 * @typedef {object} PackageRun
 * @property {Map<string, Test>} running
 * @property {string} brief What `go test` prints without -v.
 * @property {string} verbose
 * @property {boolean} [hasFailedTest]
 * @property {boolean} [ranToEnd]
 */

const FRAME = /^\s*(=== [A-Z]+ |--- (PASS|SKIP): )/;
const CRASH = /^(panic|fatal error): [^]*/m;

class GoEvents {
  /** @type {Map<string, PackageRun>} */
  #runs = new Map();
  /** @type {Map<string | undefined, string>} */
  #buildErrors = new Map();
  #hasFailures = false;
  #hasOtherFailures = false;
  #packages;
  #style;

  /** @param {Map<string, Package>} packages @param {"json" | "verbose" | "brief"} style */
  constructor(packages, style) {
    this.#packages = packages;
    this.#style = style;
  }

  /** Whether all that failed is in the report. */
  get explainsFailure() {
    return this.#hasFailures && !this.#hasOtherFailures && this.#runs.size === 0;
  }

  /** @param {string} line */
  read(line) {
    /** @type {Event | undefined} */
    const event = line.startsWith("{") ? attempt(() => JSON.parse(line)) : undefined;
    if (this.#style === "json" || !event?.Action) process.stdout.write(line);
    if (event?.Action === "build-output") {
      this.#buildErrors.set(event.ImportPath, (this.#buildErrors.get(event.ImportPath) ?? "") + event.Output);
      if (this.#style !== "json") process.stderr.write(event.Output ?? "");
    } else if (event?.Package) this.#readEvent(event.Package, event);
    else {
      // Before Go 1.24, this is no event.
      const path = /^FAIL\s+(\S+) \[\w+ failed\]/.exec(line)?.[1];
      if (path) this.#failPackage(path, line);
    }
  }

  /** @param {number} code */
  end(code) {
    if (this.#style === "json") return;
    for (const run of this.#runs.values()) process.stdout.write(run[this.#style]);
    if (code === 1 && this.#hasFailures) process.stdout.write("FAIL\n");
  }

  /** @param {string} path @param {Event} event */
  #readEvent(path, { Action: action = "", Test: name, Output: output = "", FailedBuild: build }) {
    /** @type {PackageRun} */
    const run = this.#runs.get(path) ?? { running: new Map(), brief: "", verbose: "" };
    this.#runs.set(path, run);
    const test = run.running.get(name ?? "");
    const isEnd = /^(pass|fail|skip)$/.test(action);
    if (action === "run" && name) startTest(run, name);
    else if (action === "output") addOutput(run, test, output);
    else if (test && isEnd) this.#endTest(path, run, test, action);
    else if (test && /^(pause|cont)$/.test(action)) test.isPaused = action === "pause";
    else if (!name && isEnd) this.#endPackage(path, run, action === "fail", build);
    // Go holds back the output of a package only if there are others.
    if (this.#style === "verbose" && this.#packages.size === 1 && this.#runs.has(path)) {
      process.stdout.write(run.verbose);
      run.verbose = "";
    }
  }

  /** @param {string} path @param {PackageRun} run @param {Test} test @param {string} action */
  #endTest(path, run, test, action) {
    run.running.delete(test.name);
    if (test.parent) test.parent.results += indent(test.results);
    else run.verbose += test.results;
    if (action === "skip") this.#add(path, test.name, "skipped");
    else if (action === "pass" && !test.hasSubtests) this.#add(path, test.name, "passed");
    if (action !== "fail") return;
    run.hasFailedTest = true;
    // A subtest waits for its parent, since that is where its panic is printed.
    if (test.parent) return void test.parent.failedSubtests.push(test);
    const crash = CRASH.exec(test.output)?.[0] ?? "";
    run.brief += formatFailure({ ...test, output: test.output.replace(CRASH, "") }) + crash;
    this.#addFailed(path, test, "");
  }

  /** @param {string} path @param {Test} test @param {string} outer What its parent printed. */
  #addFailed(path, { name, output, failedSubtests }, outer) {
    const message = output.replaceAll(/^ {4}/gm, "").trim() || outer;
    if (failedSubtests.length === 0) this.#add(path, name, "failed", message);
    for (const subtest of failedSubtests) this.#addFailed(path, subtest, message);
  }

  /** @param {string} path @param {PackageRun} run @param {boolean} hasFailed @param {string} [build] */
  #endPackage(path, run, hasFailed, build) {
    const summary = run.brief.slice(run.brief.lastIndexOf("\n", run.brief.length - 2) + 1);
    if (hasFailed) {
      run.brief = run.brief.slice(0, run.brief.length - summary.length);
      // These were cut off by a timeout or an exit. Those that only waited for their turn are not to blame.
      for (const test of [...run.running.values()].toReversed()) {
        const onlyWaited =
          test.isPaused || (test.hasSubtests && test.parent && test.failedSubtests.length === 0);
        if (!onlyWaited && !run.ranToEnd) this.#endTest(path, run, test, "fail");
      }
      run.brief += summary;
      this.#hasFailures = true;
      if (!run.hasFailedTest) this.#failPackage(path, this.#buildErrors.get(build) ?? run.brief);
      // The tests after a crash have not run.
      else if (!run.ranToEnd) this.#hasOtherFailures = true;
    }
    this.#runs.delete(path);
    if (this.#style === "verbose") process.stdout.write(run.verbose);
    if (this.#style === "brief") process.stdout.write(hasFailed ? run.brief : summary);
  }

  /** @param {string} path @param {string} message */
  #failPackage(path, message) {
    const files = this.#packages.get(path)?.files ?? [];
    for (const file of files) add({ file, name: "", status: "failed", message });
    this.#hasFailures = true;
    this.#hasOtherFailures ||= files.length === 0;
  }

  /** @param {string} path @param {string} name @param {"passed" | "failed" | "skipped"} status @param {string} [message] */
  #add(path, name, status, message) {
    const place = this.#packages.get(path)?.tests.get(name.split("/")[0] ?? "");
    add({ file: "", ...place, name, status, message });
  }
}

/** @param {PackageRun} run @param {string} name */
function startTest({ running }, name) {
  // A subtest's own name may hold slashes.
  let parent;
  for (let end = name.lastIndexOf("/"); end > 0 && !parent; end = name.lastIndexOf("/", end - 1))
    parent = running.get(name.slice(0, end));
  if (parent) parent.hasSubtests = true;
  running.set(name, { name, parent, output: "", results: "", failedSubtests: [] });
}

/** @param {PackageRun} run @param {Test | undefined} test @param {string} output */
function addOutput(run, test, output) {
  if (test?.parent && /^--- [A-Z]{4}: /.test(output)) test.results = output + test.results;
  else run.verbose += output;
  if (FRAME.test(output)) return;
  if (!test) run.brief += output;
  else if (output.trimStart().startsWith(`--- FAIL: ${test.name} `)) test.heading = output.trimStart();
  else test.output += output;
  if (!test && output === "FAIL\n") run.ranToEnd = true;
}

/** @param {string} text */
const indent = (text) => text.replaceAll(/^(?=.)/gm, "    ");

/** @param {Test} test @returns {string} */
function formatFailure({ name, heading = `--- FAIL: ${name}\n`, output, failedSubtests }) {
  const subtests = failedSubtests.map(formatFailure).join("");
  return heading + output.replace(/[^\n]$/, "$&\n") + indent(subtests);
}

module.exports = { GoEvents };
