// What every hook that runs in Node shares: the options of the run, and the report. See ../collect.ts.
// All is read when this file loads, since tests change the environment and replace the functions of `fs`.
const { openSync, readFileSync, writeSync } = require("node:fs");
const paths = { ...require("node:path") };
const { stripVTControlCharacters } = require("node:util");

/** @typedef {import("../contract.ts").TestResult} TestResult */

const MAX_MESSAGE_LENGTH = 4000;
const {
  COPPICE_REPORT: folder = "",
  COPPICE_ROOT: root = "",
  COPPICE_HOOKS: hooks = __dirname,
} = process.env;
const { stringify } = JSON;

/** The variables that a hook in another process needs. */
const variables = { COPPICE_REPORT: folder, COPPICE_ROOT: root, COPPICE_HOOKS: hooks };
const preload = paths.join(hooks, "preload.cjs");
/** What enter.sh adds to NODE_OPTIONS. */
const preloadOption = `--require "${preload}"`;
const resultsPath = paths.join(folder, "results.jsonl");

/** @type {import("../contract.ts").RunOptions} */
const options =
  (folder && attempt(() => JSON.parse(readFileSync(paths.join(folder, "options.json"), "utf8")))) || {};
const wanted = options.only && new Set(options.only.map(({ file }) => file));

/** @type {number | undefined} */
let descriptor;
let unwritten = "";
/** A file fails as a whole only once. */
const failedFiles = new Set();

/**
 * A fault in a hook must not change what the runner does.
 * @template T
 * @param {() => T} action
 */
function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** @param {TestResult | {runner: string}} line */
function append(line) {
  if (!folder) return;
  // While a test fakes the whole file system, lines wait for the next write.
  unwritten += `${stringify(line)}\n`;
  flush();
}

function flush() {
  attempt(() => {
    if (unwritten) writeSync((descriptor ??= openSync(resultsPath, "a")), unwritten);
    unwritten = "";
  });
}

/** @param {string} file Absolute, or from the working directory. */
const fromRoot = (file) => paths.relative(root, paths.resolve(file));

/** Whether `options.only` lets a file run. @param {string} file */
const isWanted = (file) => !wanted || wanted.has(fromRoot(file));

/** @param {string} file */
const readSource = (file) => attempt(() => readFileSync(file, "utf8")) ?? "";

/** @param {TestResult} result Its `file` is absolute, or from the working directory. */
function add({ file, message, ...rest }) {
  if (rest.name === "" && failedFiles.has(file)) return;
  if (rest.name === "") failedFiles.add(file);
  append({
    ...rest,
    file: file && fromRoot(file),
    // The cut is at the end of a line, so that it leaves no part of a secret that could not be recognised.
    message: message && cut(stripVTControlCharacters(message)),
  });
}

/** @param {string} text */
function cut(text) {
  const end = text.indexOf("\n", MAX_MESSAGE_LENGTH);
  return end < 0 ? text : text.slice(0, end);
}

/** Takes all that enter.sh added out of an environment. @param {NodeJS.ProcessEnv} env */
function cleanEnvironment(env) {
  for (const name of Object.keys(variables)) delete env[name];
  for (const [name, value] of Object.entries(env)) {
    if (!value?.includes(hooks)) continue;
    const rest =
      name === "NODE_OPTIONS"
        ? value.replaceAll(` ${preloadOption}`, "").replaceAll(preloadOption, "")
        : value
            .split(paths.delimiter)
            .filter((entry) => !entry.startsWith(hooks))
            .join(paths.delimiter);
    if (rest) env[name] = rest;
    else delete env[name];
  }
}

/** Says that a runner starts. From here on, what this process starts is a part of a test. @param {string} runner */
function start(runner) {
  append({ runner });
  cleanEnvironment(process.env);
  process.on("exit", flush);
}

/** @param {unknown} error @returns {string} */
function describeError(error) {
  const hasMessage = typeof error === "object" && error && "message" in error;
  return attempt(() => String(hasMessage ? error.message : error)) ?? "";
}

module.exports = {
  isOn: Boolean(folder),
  options,
  variables,
  preload,
  preloadOption,
  resultsPath,
  attempt,
  append,
  add,
  fromRoot,
  isWanted,
  readSource,
  start,
  cleanEnvironment,
  describeError,
};
