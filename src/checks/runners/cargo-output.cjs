// Reads what `cargo test` prints, since stable Rust has no report for machines.
const paths = require("node:path");
const { stripVTControlCharacters } = require("node:util");
const { locateTest } = require("./cargo-source.cjs");
const { attempt } = require("./report.cjs");

/** @typedef {import("./cargo-source.cjs").Target} Target */
/**
 * @typedef {object} Suite One run of a test program, from "running 3 tests" to "test result".
 * @property {number} size
 * @property {Set<string>} open Tests that failed, or whose result is mixed up with what tests printed.
 * @property {Set<string>} failed
 * @property {Map<string, string>} messages
 * @property {string} [section] The name of the test whose output follows. Set once all tests have run.
 * @property {number} depth How many suites that a test started are printing.
 */

const STATUS =
  /^ *(Compiling|Finished|Running|Doc-tests|Updating|Locking|Adding|Download(ing|ed)|Blocking|Fresh) /;
const TEST = /test (\S+|\S+ - .*?\(line \d+\))(?: - [a-z ]+)? \.\.\.(?: |$)(ok$|FAILED$|ignored(?=$|, ))?/g;
const SUMMARY = /^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured/;

class CargoOutput {
  /** What `--list` has named. @type {ReturnType<typeof locateTest>[]} */
  listed = [];
  /** By the name of a test program's file, or of a library. @type {Map<string, Target>} */
  #targets = new Map();
  /** @type {Target | undefined} */
  #target;
  /** @type {Suite | undefined} */
  #suite;
  /** Whether each target that failed did so for its failed tests alone. @type {Map<Target, boolean>} */
  #failedTargets = new Map();
  /** As cargo counts them. */
  #failedCount = 0;
  #isBuilt = false;
  #add;

  /** @param {(result: import("../contract.ts").TestResult) => void} add */
  constructor(add) {
    this.#add = add;
  }

  /** Whether all that failed is in the report. */
  get explainsFailure() {
    const explained = [...this.#failedTargets.values()].filter(Boolean);
    return this.#failedCount > 0 && explained.length === this.#failedCount;
  }

  /** Gives what kind of line it is. @param {string} raw */
  read(raw) {
    return attempt(() => this.#read(stripVTControlCharacters(raw).trimEnd())) ?? "output";
  }

  /** @param {string} line @returns {"hidden" | "status" | "error" | "test" | "output"} */
  #read(line) {
    if (!this.#isBuilt && line.startsWith('{"reason":')) return this.#readBuild(JSON.parse(line));
    // What a failed test printed is shown here, and may look like anything.
    if (this.#suite?.section !== undefined) return this.#readSuite(this.#suite, line);
    const target = this.#findTarget(line);
    if (target) {
      this.endSuite();
      this.#target = target;
      return "status";
    }
    if (this.#suite && !/^error: (doc)?test failed, to rerun/.test(line))
      return this.#readSuite(this.#suite, line);
    this.endSuite();
    if (STATUS.test(line)) return "status";
    this.#failedCount = Number(/^error: (\d+) targets? failed/.exec(line)?.[1] ?? this.#failedCount);
    if (!this.#target || this.#failedCount > 0 || line.startsWith("error: ")) return "error";
    if (line.endsWith(": test")) this.listed.push(locateTest(this.#target, line.slice(0, -": test".length)));
    const size = /^running (\d+) tests?$/.exec(line)?.[1];
    if (size)
      this.#suite = { size: Number(size), open: new Set(), failed: new Set(), messages: new Map(), depth: 0 };
    return "output";
  }

  /**
   * @param {{reason: string, executable?: string, target?: {name: string, kind: string[], src_path: string, doctest: boolean}}} message
   * @returns {"hidden"}
   */
  #readBuild({ reason, executable, target }) {
    this.#isBuilt = reason === "build-finished";
    if (!target) return "hidden";
    const root = target.src_path;
    if (executable)
      this.#targets.set(paths.basename(executable), {
        root,
        kind: target.kind.includes("test") ? "test" : "unit",
      });
    if (target.doctest) this.#targets.set(`doc ${target.name.replaceAll("-", "_")}`, { root, kind: "doc" });
    return "hidden";
  }

  /** @param {string} line */
  #findTarget(line) {
    const library = /^ +Doc-tests (\S+)$/.exec(line)?.[1];
    if (library) return this.#targets.get(`doc ${library.replaceAll("-", "_")}`);
    if (!this.#isBuilt || !/^ +Running /.test(line)) return undefined;
    return line
      .match(/[\w-]+-[\da-f]{16}/g)
      ?.map((name) => this.#targets.get(name))
      .find(Boolean);
  }

  /** @param {Suite} suite @param {string} line @returns {"test" | "output"} */
  #readSuite(suite, line) {
    const counts = SUMMARY.exec(line)?.slice(1).map(Number);
    if (counts && suite.depth > 0) suite.depth--;
    else if (counts?.reduce((sum, count) => sum + count) === suite.size) this.endSuite(counts[1]);
    else if (suite.section !== undefined) readDetails(suite, suite.section, line);
    else if (/^running \d+ tests?$/.test(line)) suite.depth++;
    else if (suite.depth > 0) return "output";
    else if (/^(failures|successes):$/.test(line)) suite.section = "";
    else {
      for (const [text, name = "", result] of line.matchAll(TEST)) {
        if (result === "FAILED") suite.failed.add(name);
        if (!result || result === "FAILED") suite.open.add(name);
        else this.#report(name, result === "ok" ? "passed" : "skipped");
        if (text === line && result === "ok") return "test";
      }
    }
    return "output";
  }

  /** @param {number} [failures] As its summary counts them. There is none after a crash. */
  endSuite(failures) {
    const [suite, target] = [this.#suite, this.#target];
    if (!suite || !target) return;
    this.#suite = undefined;
    const isWhole = failures === suite.failed.size;
    for (const name of new Set([...suite.open, ...suite.failed])) {
      const message = suite.messages.get(name)?.split(/^(?:stack backtrace:|note: run with)/m)[0];
      if (suite.failed.has(name)) this.#report(name, "failed", message?.trim());
      else if (isWhole) this.#report(name, "passed");
    }
    if (failures !== 0) this.#failedTargets.set(target, isWhole && this.#failedTargets.get(target) !== false);
  }

  /** @param {string} printed @param {"passed" | "failed" | "skipped"} status @param {string} [message] */
  #report(printed, status, message) {
    if (!this.#target) return;
    const { file, name, line } = locateTest(this.#target, printed);
    this.#add({ file, name, line, status, message, inline: this.#target.kind !== "test" || undefined });
  }
}

/** Reads what follows the tests: the output of each that failed, and then their names. @param {Suite} suite @param {string} section @param {string} line */
function readDetails(suite, section, line) {
  const name = /^---- (.+) stdout ----$/.exec(line)?.[1];
  if (name) suite.section = name;
  else if (line === "successes:") suite.section = "successes";
  else if (line === "failures:") {
    suite.section = "";
    // Only the last list is the suite's own.
    suite.failed.clear();
  } else if (section) suite.messages.set(section, `${suite.messages.get(section) ?? ""}${line}\n`);
  else if (line.startsWith("    ")) suite.failed.add(line.trim());
}

module.exports = { CargoOutput };
