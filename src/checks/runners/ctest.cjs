// Has ctest write JUnit XML, and reads it. A test of ctest is a whole program, so it is often one source file.
const paths = require("node:path");
const { chooseReportPath, readCases } = require("./own-report.cjs");
const { add, append, options, variables } = require("./report.cjs");
const { run, wrap } = require("./wrap.cjs");

/** The command has a report of its own, or does something else than to run tests. */
const LEAVE_ALONE =
  /^(--output-junit|--show-only|--build-and-test|--script|--dashboard|--help|--version|--list|--print|-[NSDMTh])/;
const TESTS_FAILED = 8;
/** ctest fails for a test whose program is missing, though its report calls that test skipped. */
const IS_SKIPPED = /^SKIP_/;

/** `--output-junit` came with 3.21. */
async function writesReports() {
  let text = "";
  await run(["ctest", "--version"], (line) => (text += line), "ignore");
  const [, major = 0, minor = 0] = /(\d+)\.(\d+)/.exec(text) ?? [];
  return Number(major) * 1000 + Number(minor) >= 3021;
}

/** Gives the one file among the tests' sources that has a test's name, or "". */
async function indexSources() {
  /** @type {Map<string, string>} */
  const sources = new Map();
  /** @param {string} line */
  const note = (line) => {
    const [path, name] =
      /^(?=.*\btests?(?:\b|_)|.*_tests?\.)(?:.*\/)?([^/]+)\.(?:c|cc|cpp|cxx|sh|py)$/i.exec(line.trimEnd()) ??
      [];
    if (path && name) sources.set(name, sources.has(name) ? "" : paths.join(variables.COPPICE_ROOT, path));
  };
  await run(["git", "-C", variables.COPPICE_ROOT, "ls-files"], note, "ignore");
  return (/** @type {string} */ name) =>
    sources.get(name) ?? sources.get(`test_${name}`) ?? sources.get(`${name}_test`) ?? "";
}

void wrap("ctest", async (args) => {
  if (args.some((word) => LEAVE_ALONE.test(word)) || !(await writesReports())) return undefined;
  const findSource = await indexSources();
  return async () => {
    append({ runner: "ctest" });
    if (options.only?.length === 0) return 0;
    const report = chooseReportPath();
    const own = args.filter((word) => !options.keepGoing || word !== "--stop-on-failure");
    const code = await run(["ctest", "--output-junit", report, ...own]);
    let hasFailed = false;
    for (const { attributes, inside } of readCases(report)) {
      const { name = "", status: stated } = attributes;
      const isSkipped = stated === "disabled" || IS_SKIPPED.test(inside.get("skipped")?.message ?? "");
      const status = stated === "run" ? "passed" : isSkipped ? "skipped" : "failed";
      hasFailed ||= status === "failed";
      add({
        file: findSource(name),
        name,
        status,
        message: status === "failed" ? inside.get("system-out")?.text : undefined,
      });
    }
    return options.keepGoing && code === TESTS_FAILED && hasFailed ? 0 : code;
  };
});
