// Has `bun test` write JUnit XML, and reads it. All its files share one process, so they all run every time.
const { stripVTControlCharacters } = require("node:util");
const { chooseReportPath, readCases } = require("./own-report.cjs");
const { add, append, options } = require("./report.cjs");
const { run, wrap } = require("./wrap.cjs");

/** The command has a reporter of its own, or does not end with a result. */
const LEAVE_ALONE = /^(--reporter|--watch|--hot|--help|-h$)/;
const FILE_HEADING = /^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$/;
/** What Bun calls a file that cannot load, and a hook such as `beforeAll`. */
const NOT_A_TEST = /^\((unnamed|unhandled error)\)$/;

/** @param {import("./own-report.cjs").Case} found @returns {import("../contract.ts").TestResult} */
function toResult({ attributes: { name = "", file = "", line }, suites, inside }) {
  const failure = inside.get("failure");
  const names = [...suites.slice(1).map((suite) => suite.name), name];
  return {
    file,
    name: failure && NOT_A_TEST.test(name) ? "" : names.join(" > "),
    status: failure ? "failed" : inside.has("skipped") ? "skipped" : "passed",
    line: Number(line) || undefined,
    message: failure?.message,
  };
}

void wrap("bun", async ([, ...args]) => {
  if (args.some((word) => LEAVE_ALONE.test(word))) return undefined;
  return async () => {
    if (options.only?.every(({ file }) => !/\.[cm]?[jt]sx?$/.test(file))) {
      append({ runner: "bun" });
      return 0;
    }
    const report = chooseReportPath();
    const own = args.filter((word) => !options.keepGoing || !/^--bail(=|$)/.test(word));
    // The report of an older Bun leaves out a file that cannot load. Only the log names it.
    const unloaded = new Set();
    let file = "";
    /** @param {string} raw */
    const read = (raw) => {
      process.stdout.write(raw);
      const line = stripVTControlCharacters(raw).trimEnd();
      file = FILE_HEADING.exec(line)?.[1] ?? file;
      if (line === "# Unhandled error between tests") unloaded.add(file);
    };
    const code = await run(
      ["bun", "test", "--reporter=junit", `--reporter-outfile=${report}`, ...own],
      read,
      "merge",
    );

    const results = readCases(report).map(toResult);
    if (results.length === 0) return code;
    append({ runner: "bun" });
    for (const each of unloaded) results.push({ file: each, name: "", status: "failed" });
    for (const result of results) add(result);
    return options.keepGoing && code === 1 && results.some(({ status }) => status === "failed") ? 0 : code;
  };
});
