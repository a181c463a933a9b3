import { spawn } from "node:child_process";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const MAIN = fileURLToPath(new URL("../../dist/src/cli/main.js", import.meta.url));

/** These processes end before V8's optimising compiler, its helper threads and a small young heap would pay off. */
const SHORT_LIVED_FLAGS = ["--no-opt", "--single-threaded", "--min-semi-space-size=16"];

/** Node and the system's programs, and nothing else from this machine's PATH. */
export const PATH = `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin`;

/** Runs the built command with only the given variables. `flags` are for Node. An installed `bin` is executed as a shell would. */
export function runCoppice(args, { env, cwd, flags = SHORT_LIVED_FLAGS, bin }) {
  const child = spawn(bin ?? process.execPath, bin ? args : [...flags, MAIN, ...args], {
    cwd,
    env: { PATH, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const records = [];
  let parsedLines = 0;
  const running = {
    pid: child.pid,
    args,
    lines: [],
    stderr: "",
    code: undefined,
    ended: new Promise((resolve) =>
      child.on("close", (code, signal) => resolve((running.code = code ?? signal))),
    ),
    /** The lines that are JSON, parsed. Tests poll this, so each line is parsed only once. */
    get log() {
      while (parsedLines < running.lines.length) {
        const line = running.lines[parsedLines++];
        if (line.startsWith("{")) records.push(JSON.parse(line));
      }
      return [...records];
    },
    signal: (name) => void child.kill(name),
    stop(signal = "SIGTERM") {
      child.kill(signal);
      return running.ended;
    },
  };
  createInterface({ input: child.stdout }).on("line", (line) => running.lines.push(line));
  child.on("error", (error) => (running.stderr += error.message));
  child.stderr.on("data", (text) => (running.stderr += text));
  return running;
}
