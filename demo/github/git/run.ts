import { spawnSync } from "node:child_process";
import type { Repo } from "../state/state.ts";

/** Nothing of the host's git setup may change how the local GitHub behaves. */
export const gitEnvironment = (repo: Repo) => ({
  PATH: process.env.PATH,
  GIT_DIR: repo.gitDir,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_LITERAL_PATHSPECS: "1",
});

interface Options {
  input?: string | Buffer;
  env?: Record<string, string>;
}

/** Synchronous on purpose: no other request can see or move a ref halfway through a change. */
export function runGit(repo: Repo, args: string[], { input, env }: Options = {}) {
  const result = spawnSync("git", ["-c", "core.quotePath=false", ...args], {
    cwd: repo.github.directory,
    env: { ...gitEnvironment(repo), ...env },
    maxBuffer: Infinity,
    input,
  });
  if (result.status === null) throw result.error ?? new Error(`git ${args[0]} ended by ${result.signal}`);
  return result;
}

/** Returns git's output without the last line break. Throws if git fails. */
export function git(repo: Repo, args: string[], options?: Options) {
  const { status, stdout, stderr } = runGit(repo, args, options);
  if (status !== 0) throw new Error(`git ${args.join(" ")}: ${stderr.toString()}`);
  return stdout.toString().replace(/\n$/, "");
}

/** Like `git`, but returns undefined if git fails. */
export function tryGit(repo: Repo, args: string[]) {
  const { status, stdout } = runGit(repo, args);
  return status === 0 ? stdout.toString().trim() : undefined;
}

/** Makes a cache for each repository, which lives as long as that repository. */
export function cachePerRepo<Value>() {
  const caches = new WeakMap<Repo, Map<string, Value>>();
  return (repo: Repo) => {
    const cache = caches.get(repo) ?? new Map<string, Value>();
    caches.set(repo, cache);
    return cache;
  };
}

const outputs = cachePerRepo<string>();

/** Runs a command only once. Its arguments must name objects by id, since those never change. Failures are not cached. */
export function cachedGit<Output extends string | undefined>(
  repo: Repo,
  args: string[],
  run: (repo: Repo, args: string[]) => Output,
): string | Output {
  const key = args.join("\0");
  const output = outputs(repo).get(key) ?? run(repo, args);
  if (output !== undefined) outputs(repo).set(key, output);
  return output;
}
