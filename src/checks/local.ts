import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { expandBraces } from "../config/schema/globs.ts";
import type { ProvidedEnvironment } from "../environment/provide.ts";
import { addMounts, type Ending, type Mounts, type Sandbox, succeeded } from "../sandbox/contract.ts";
import { LogTail } from "../sandbox/log-tail.ts";
import type { LocalMirror } from "../worktrees/local/mirror.ts";
import type { Scratch } from "../worktrees/scratch.ts";
import type { Checkout, CheckSettings, CommandOptions, CommandResult } from "./contract.ts";
import type { Step } from "./verdict.ts";

/** How a shell, or bubblewrap, reports a child that SIGKILL or SIGTERM ended. */
const KILLED = [137, 143];

/** How the command line and the Action run commands. */
export interface LocalSettings {
  local: Pick<LocalMirror, "mirror" | "checkOut">;
  scratch: Scratch;
  sandbox: Sandbox;
  /** The program and options that take a command as their last argument. By default, `sh -c`. */
  shell?: string[];
  setupShell?: string[];
  setup?: string;
  verify: string[];
  /** `test-reports` of the config. */
  reports?: string[];
  environment?: ProvidedEnvironment;
  fromCi?: CheckSettings["fromCi"];
  leftToCi?: CheckSettings["leftToCi"];
  /** Milliseconds, for each command. */
  time: number;
  env(checkout: string): Record<string, string>;
  signal: AbortSignal;
  redact?(this: void, text: string): string;
  onOutput?(text: string): void;
  /** Called before each checkout, with a phrase such as "the base". */
  onCheckout?(purpose: string): void;
}

/** No result outlives this process, since the user's environment may have changed by the next one. */
export function cacheInMemory<Value>() {
  const values = new Map<string, Value>();
  return {
    get: async (tree: string) => values.get(tree),
    set: async (tree: string, value: Value) => void values.set(tree, value),
  };
}

export function buildLocalChecks(settings: LocalSettings): CheckSettings {
  const queues = new Map<string, Promise<unknown>>();
  return {
    mirror: settings.local.mirror,
    verify: settings.verify,
    reports: settings.reports?.flatMap(expandBraces),
    fromCi: settings.fromCi,
    leftToCi: settings.leftToCi,
    substitutes: settings.environment?.substitutes,
    cache: cacheInMemory(),
    exclusive(tree, work) {
      const result = (queues.get(tree) ?? Promise.resolve()).then(work, work);
      queues.set(tree, result);
      return result;
    },
    openCheckout(commit, purpose, own) {
      settings.onCheckout?.(purpose);
      const signal = own ? AbortSignal.any([settings.signal, own]) : settings.signal;
      return openLocalCheckout({ ...settings, signal }, commit);
    },
  };
}

/** A clean checkout of a commit, after `setup`. Gives the failed step if that fails. */
export async function openLocalCheckout(settings: LocalSettings, commit: string): Promise<Checkout | Step> {
  const { local, scratch, setup, signal, redact = (text) => text } = settings;
  signal.throwIfAborted();
  const folder = await scratch.make();
  const work = join(folder, "work");
  const borrowed = await local.checkOut(commit, work);
  const mounts = {
    cwd: { source: work, target: "/workspace", writable: true },
    home: { source: join(folder, "home"), target: "/home/agent", writable: true },
    extra: borrowed.map((source) => ({ source, target: source })),
  };
  const checkout: Checkout = {
    async run(command, options = {}) {
      const result = await runCommand(settings, mounts, command, options);
      signal.throwIfAborted();
      return { ...result, log: redact(result.log) };
    },
    redact,
    remove: () => scratch.release(folder),
  };
  await mkdir(mounts.home.source);
  if (!setup) return checkout;
  const since = Date.now();
  const { passed, ...failure } = await checkout.run(setup, { step: 0 }).catch(async (error: unknown) => {
    await checkout.remove();
    throw error;
  });
  if (passed) return checkout;
  await checkout.remove();
  return { command: setup, result: "failed", seconds: (Date.now() - since) / 1000, ...failure };
}

async function runCommand(
  settings: LocalSettings,
  mounts: Mounts,
  command: string,
  { step, mounts: more = {} }: CommandOptions,
): Promise<CommandResult> {
  const { sandbox, signal } = settings;
  const shell = (step === 0 ? settings.setupShell : settings.shell) ?? ["sh", "-c"];
  const running = await sandbox.start({
    // One stream keeps output and errors in the order in which they were written.
    command: ["/bin/sh", "-c", 'exec "$@" 2>&1', "coppice", ...shell, command],
    ...addMounts(sandbox, { mounts, env: settings.env(sandbox.pathInside(mounts.cwd)) }, more),
    ...(step !== undefined && { environment: settings.environment, step }),
    limits: { time: settings.time },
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
        settings.onOutput?.(text);
      }),
    ),
  );
  const [{ ending, refusedHosts }] = await Promise.all([running.ended, ...streams]);
  for (const host of refusedHosts)
    log.add(`\nThe sandbox refused a connection to ${host}. Without --sandbox, any host is in reach.`);
  return {
    passed: succeeded(ending),
    ending: describeEnding(ending, settings.time),
    cutShort: ending.kind !== "exit" || KILLED.includes(ending.code),
    log: log.text,
  };
}

function describeEnding(ending: Ending, time: number): string {
  if (ending.kind === "exit") return `exit code ${ending.code}`;
  if (ending.kind === "killed") return `signal ${ending.signal}`;
  return `a timeout after ${time / 1000} s`;
}
