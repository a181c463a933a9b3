// Runs `cargo test`. This file decides what is run, and cargo-output.cjs reads the results.
const { CargoOutput } = require("./cargo-output.cjs");
const { add, append, fromRoot, options } = require("./report.cjs");
const { env, run, wrap } = require("./wrap.cjs");

/** With these, it does something else than to run tests, or another program reads its output. */
const OTHER_PURPOSE = /^(--no-run|--list|--help|-h|--message-format|--format(?!=(terse|pretty)))/;
const QUIET = /^(-q|--quiet|--format=terse)$/;
const TAKES_VALUE =
  /^(-[pFjZ]|--(package|exclude|features|jobs|target|profile|manifest-path|color|test-threads|skip))$/;
const TESTS_FAILED = 101;
/** macOS allows 1 MB for all arguments. */
const MAX_NAMES_LENGTH = 200_000;

/**
 * The arguments after `--` that choose the wanted tests, or nothing if none of them is here. It may add to `own`.
 * @param {string[]} own
 * @param {string[]} passedOn
 * @param {import("../verdict.ts").Test[]} only
 */
async function narrow(own, passedOn, only) {
  if (!only.some(({ file }) => /\.(rs|md)$/.test(file))) return undefined;
  const output = new CargoOutput(() => {});
  const code = await run(
    ["cargo", ...own, "--", ...passedOn, "--list"],
    (line) => output.read(line),
    "merge",
  );
  // It does not build, or has a harness of its own. The real run will show which.
  if (code !== 0) return passedOn;
  const keys = new Set(only.map(({ file, name }) => `${file}\n${name}`));
  const wanted = output.listed.filter(
    ({ file, name }) => keys.has(`${fromRoot(file)}\n${name}`) || keys.has(`${fromRoot(file)}\n`),
  );
  if (wanted.length === 0) return undefined;
  const filters = [...new Set(wanted.map(({ filter }) => filter))];
  if (filters.join().length > MAX_NAMES_LENGTH) return passedOn;
  // With --exact, the command's own filters choose nothing more than before.
  if (!wanted.some(({ isDocTest }) => isDocTest)) return [...withFlag(passedOn, "--exact"), ...filters];
  if (wanted.every(({ isDocTest }) => isDocTest) && !own.includes("--doc")) own.push("--doc");
  // rustdoc splits a filter at its spaces, so a doc test is only found by a part of its name.
  const words = [...own.slice(own.findIndex((word) => /^t(est)?$/.test(word)) + 1), ...passedOn];
  const hasFilter = words.some((word, at) => !word.startsWith("-") && !TAKES_VALUE.test(words[at - 1] ?? ""));
  return hasFilter || passedOn.includes("--exact") ? passedOn : [...passedOn, ...filters];
}

/** A flag that is given twice is an error. @param {string[]} words @param {string} flag */
const withFlag = (words, flag) => (words.includes(flag) ? words : [...words, flag]);

void wrap("cargo", async (given) => {
  const args = given.flatMap((word, at) =>
    given[at - 1] === "--format" ? [] : word === "--format" ? `--format=${given[at + 1]}` : word,
  );
  if (args.some((word) => OTHER_PURPOSE.test(word))) return undefined;
  append({ runner: "cargo" });

  // A quiet run names no test, so it is made quiet afterwards.
  const isQuiet = args.some((word) => QUIET.test(word)) || env.CARGO_TERM_QUIET === "true";
  delete env.CARGO_TERM_QUIET;
  const loud = args.filter((word) => !QUIET.test(word));
  const end = loud.includes("--") ? loud.indexOf("--") : loud.length;
  // This adds a line for each test program, which says where its source is.
  const own = [...loud.slice(0, end), "--message-format=json-render-diagnostics"];
  const passedOn = options.only ? await narrow(own, loud.slice(end + 1), options.only) : loud.slice(end + 1);
  if (!passedOn) return async () => 0;
  // A filter may choose more than is wanted, and a failure there must not keep the wanted tests from running.
  const command = [
    "cargo",
    ...(options.keepGoing || options.only ? withFlag(own, "--no-fail-fast") : own),
    "--",
    ...passedOn,
  ];

  return async () => {
    const output = new CargoOutput(add);
    /** @param {string} line */
    const print = (line) => {
      const kind = output.read(line);
      if (kind === "test" && isQuiet) process.stdout.write(".");
      else if (kind === "test" || kind === "output") process.stdout.write(line);
      else if (kind === "error" || (kind === "status" && !isQuiet)) process.stderr.write(line);
    };
    // Only in one stream is it clear which program printed what.
    const code = await run(command, print, "merge");
    output.endSuite();
    return options.keepGoing && code === TESTS_FAILED && output.explainsFailure ? 0 : code;
  };
});
