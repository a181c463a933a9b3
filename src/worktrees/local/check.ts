import { mkdir } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { finished } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { type Ending, type EnvVars, type Mounts, type Sandbox, succeeded } from "../../sandbox/contract.ts";
import { LogTail } from "../../sandbox/log-tail.ts";
import type { Scratch } from "../scratch.ts";
import type { LocalMirror } from "./mirror.ts";
import { withoutRepository } from "./repository.ts";

/** How a shell, or bubblewrap, reports a child that SIGKILL or SIGTERM ended. */
const KILLED = [137, 143];
/** Variables in which `npm run` and `npx` describe the package that started us. */
const OWN_PACKAGE_VARIABLES = /^(npm_(package_|lifecycle_|config_local_prefix$)|INIT_CWD$|(OLD)?PWD$)/;
// This file runs from dist/src/worktrees/local.
const ROOT = resolve(fileURLToPath(new URL("../../../..", import.meta.url)));

/** The user's variables, without those that point at their own repository or at Coppice's packages. */
export function buildUserEnvironment(host: EnvVars): Record<string, string> {
  const ours = [join(ROOT, "node_modules/.bin")];
  if (basename(dirname(ROOT)) === "node_modules") ours.push(join(dirname(ROOT), ".bin"));
  const PATH = host.PATH?.split(":")
    .filter((folder) => !ours.includes(resolve(folder)))
    .join(":");
  return Object.fromEntries(
    Object.entries({ ...withoutRepository(host), PATH }).flatMap(([name, value]) =>
      value === undefined || OWN_PACKAGE_VARIABLES.test(name) ? [] : [[name, value]],
    ),
  );
}

/** No outcome outlives this process, since the user's environment may have changed by the next one. */
export function cacheInMemory<Outcome>() {
  const outcomes = new Map<string, Outcome>();
  return {
    get: async (tree: string) => outcomes.get(tree),
    set: async (tree: string, outcome: Outcome) => void outcomes.set(tree, outcome),
  };
}

export interface LocalCheck {
  local: LocalMirror;
  scratch: Scratch;
  sandbox: Sandbox;
  /** The program and options that take a command as their last argument. */
  shell: string[];
  setup?: string;
  run: string;
  /** Milliseconds, for each command. */
  time: number;
  env(checkout: string): Record<string, string>;
  signal: AbortSignal;
  onOutput?(text: string): void;
}

/** Runs `setup` and `run` in a clean checkout of a commit. Throws when the signal aborts. */
export function checkLocally(check: LocalCheck, commit: string) {
  check.signal.throwIfAborted();
  return check.scratch.use(async (folder) => {
    const mounts = {
      cwd: { source: join(folder, "work"), target: "/workspace", writable: true },
      home: { source: join(folder, "home"), target: "/home/agent", writable: true },
      extra: check.local.objectFolders.map((source) => ({ source, target: source })),
    };
    await mkdir(mounts.home.source);
    await check.local.checkOut(commit, mounts.cwd.source);
    for (const step of ["setup", "run"] as const) {
      const command = check[step];
      if (!command) continue;
      const { ending, log } = await runCommand(check, mounts, command);
      check.signal.throwIfAborted();
      if (succeeded(ending)) continue;
      const note = `The ${step} command ${describeEnding(ending, check.time)}.`;
      const cutShort = ending.kind !== "exit" || KILLED.includes(ending.code);
      return { passed: false, log: `${log.trimEnd()}\n${note}`.replace(/^\n+/, ""), cutShort };
    }
    return { passed: true, log: "", cutShort: false };
  });
}

async function runCommand(check: LocalCheck, mounts: Mounts, command: string) {
  const { sandbox, signal } = check;
  const running = await sandbox.start({
    // One stream keeps output and errors in the order in which they were written.
    command: ["/bin/sh", "-c", 'exec "$@" 2>&1', "coppice", ...check.shell, command],
    mounts,
    limits: { time: check.time },
    env: check.env(sandbox.pathInside(mounts.cwd)),
    // Outside the sandbox, the user's own variables say how the network is reached.
    network: sandbox.confined,
    input: "",
    signal,
  });
  const log = new LogTail();
  const streams = [running.stdout, running.stderr].map((stream) =>
    finished(
      stream.setEncoding("utf8").on("data", (text: string) => {
        log.add(text);
        check.onOutput?.(text);
      }),
    ),
  );
  const [{ ending, refusedHosts }] = await Promise.all([running.ended, ...streams]);
  for (const host of refusedHosts)
    log.add(`\nThe sandbox refused a connection to ${host}. Without --sandbox, any host is in reach.`);
  return { ending, log: log.text };
}

function describeEnding(ending: Ending, time: number): string {
  if (ending.kind === "exit") return `ended with exit code ${ending.code}`;
  if (ending.kind === "killed") return `was killed by ${ending.signal}`;
  return `timed out after ${time / 1000} s`;
}
