import { howToInstall } from "../../../config/system-packages.ts";
import { NO_REDIS, REDIS_PROGRAMS } from "../../../engine/redis/private-server.ts";
import { findProgram } from "../../../sandbox/program.ts";
import { inspectGit } from "../../../worktrees/git/version.ts";
import type { Finding } from "./finding.ts";

export async function checkGit(): Promise<Finding> {
  const about = { subject: "git", topic: "program" };
  const { said, fault } = await inspectGit();
  if (!fault) return { ...about, level: "fine", text: `This is ${said}.` };
  // A package manager that gave an old git has no newer one.
  return { ...about, level: "problem", ...fault, install: said === undefined ? "git" : undefined };
}

export async function checkRedisProgram(path: string | undefined): Promise<Finding> {
  const about = { subject: "Redis", topic: "program" };
  for (const name of REDIS_PROGRAMS) {
    const program = await findProgram(name, path);
    if (program)
      return {
        ...about,
        level: "fine",
        text: `None is running. \`coppice start\` runs its own, with ${program}.`,
      };
  }
  return { ...about, level: "problem", text: NO_REDIS, fix: howToInstall("redis", path), install: "redis" };
}

/** `searched` is the PATH of sandboxes, and `path` the operator's. */
export async function checkRipgrep(
  subject: string,
  searched: string[],
  path: string | undefined,
): Promise<Finding> {
  const about = { subject, topic: "ripgrep" };
  const program = await findProgram("rg", searched.join(":"));
  if (program) return { ...about, level: "fine", text: `It searches with ${program}.` };
  const text = "Its search tools need ripgrep, and `rg` is not on PATH.";
  return { ...about, level: "warning", text, fix: howToInstall("ripgrep", path), install: "ripgrep" };
}
