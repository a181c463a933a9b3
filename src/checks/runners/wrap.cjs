// What the hooks behind a shim share. Each starts the real program, and reads what it prints.
const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { attempt, cleanEnvironment } = require("./report.cjs");

/** How long to wait for more output after the program has ended. A server that a test left running keeps the pipe open. */
const LINGER_MS = 500;

// See shims/leave.sh.
const { COPPICE_NODE_OPTIONS: nodeOptions, NODE_OPTIONS: _, ...env } = process.env;
if (nodeOptions) env.NODE_OPTIONS = nodeOptions;
cleanEnvironment(env);

// As after `| head`.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

/**
 * Runs a program with nothing of ours in its environment, and gives its exit code as a shell would.
 * @param {string[]} command
 * @param {(line: string) => void} [onLine] Takes standard output, in lines with their line breaks.
 * @param {"inherit" | "ignore" | "merge"} [errors] What happens to standard error.
 * @returns {Promise<number>}
 */
function run(command, onLine, errors = "inherit") {
  const script = errors === "merge" ? 'exec "$@" 2>&1' : 'exec "$@"';
  const child = spawn("/bin/sh", ["-c", script, "sh", ...command], {
    env,
    stdio: ["inherit", onLine ? "pipe" : "inherit", errors === "merge" ? "ignore" : errors],
  });
  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => child.kill(signal);
  process.on("SIGTERM", forward).on("SIGINT", forward);

  let rest = "";
  let isQuiet = false;
  child.stdout?.setEncoding("utf8").on("data", (/** @type {string} */ text) => {
    isQuiet = false;
    const end = text.lastIndexOf("\n") + 1;
    if (end) for (const line of (rest + text.slice(0, end)).split(/(?<=\n)/)) attempt(() => onLine?.(line));
    rest = end ? text.slice(end) : rest + text;
  });
  child.on("exit", () => {
    // A full pipe is read in a few turns of the event loop, so the third wait can only be for such a server.
    let waits = 0;
    const timer = setInterval(() => {
      if (isQuiet || ++waits === 3) child.stdout?.destroy();
      isQuiet = true;
    }, LINGER_MS);
    child.on("close", () => clearInterval(timer));
    timer.unref();
  });
  return new Promise((resolve) => {
    child.on("close", (code, signal) => {
      process.off("SIGTERM", forward).off("SIGINT", forward);
      if (rest) attempt(() => onLine?.(rest));
      resolve(signal ? 128 + constants.signals[signal] : (code ?? 1));
    });
  });
}

/**
 * Runs a hook, and ends with its exit code. `prepare` runs no test. If it gives nothing or fails, the program runs as
 * it would without us.
 * @param {string} program
 * @param {(args: string[]) => Promise<(() => Promise<number>) | undefined>} prepare
 */
async function wrap(program, prepare) {
  const args = process.argv.slice(2);
  const runTests = await prepare(args).catch(() => undefined);
  process.exitCode = await (runTests ? runTests() : run([program, ...args]));
}

module.exports = { env, run, wrap };
