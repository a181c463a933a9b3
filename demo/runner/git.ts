import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";

/** The user's git config (hooks, signing, URL rewrites) must not affect the demo's repositories. */
const ISOLATED = {
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "maintainer",
  GIT_AUTHOR_EMAIL: "maintainer@example.com",
  GIT_COMMITTER_NAME: "maintainer",
  GIT_COMMITTER_EMAIL: "maintainer@example.com",
};

interface Options {
  /** Replaces `ISOLATED`. */
  env?: Record<string, string | undefined>;
  input?: string;
  signal?: AbortSignal;
}

/** Returns git's output without the last line break. Throws git's error message if it fails. */
export async function git(folder: string, args: string[], { env = ISOLATED, input, signal }: Options = {}) {
  const child = spawn("git", ["-C", folder, ...args], {
    env: { PATH: process.env.PATH, LC_ALL: "C", GIT_TERMINAL_PROMPT: "0", ...env },
    // Ctrl-C must not reach git, which also runs while the demo cleans up.
    detached: true,
    signal,
  });
  child.stdin.on("error", () => {}).end(input);
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  if (child.exitCode !== 0) throw new Error(stderr.trim() || `git ${args.join(" ")} failed.`);
  return stdout.replace(/\n$/, "");
}

export const splitLines = (output: string) => output.split("\n").filter(Boolean);
