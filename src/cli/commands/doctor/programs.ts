import { howToInstall } from "../../../config/system-packages.ts";
import { NO_REDIS, REDIS_PROGRAMS } from "../../../engine/redis/private-server.ts";
import { findProgram } from "../../../sandbox/program.ts";
import { inspectGit } from "../../../worktrees/git/version.ts";
import { type Finding, reporter } from "./finding.ts";

export async function checkGit(): Promise<Finding> {
  const { fine, problem } = reporter("git", "program");
  const { version, fault } = await inspectGit();
  if (!fault) return fine(`This is ${version}.`);
  // A package manager that installed an old git has no newer one.
  return problem(fault.text, fault.fix, { install: version === undefined ? "git" : undefined });
}

export async function checkRedisProgram(path: string | undefined): Promise<Finding> {
  const { fine, problem } = reporter("Redis", "program");
  for (const name of REDIS_PROGRAMS) {
    const program = await findProgram(name, path);
    if (program) return fine(`None is running. \`coppice start\` runs its own, with ${program}.`);
  }
  return problem(NO_REDIS, howToInstall("redis", path), { install: "redis" });
}

/** `path` is the operator's PATH. */
export async function checkRipgrep(
  subject: string,
  sandboxPath: string[],
  path: string | undefined,
): Promise<Finding> {
  const { fine, warning } = reporter(subject, "ripgrep");
  const program = await findProgram("rg", sandboxPath.join(":"));
  if (program) return fine(`It searches with ${program}.`);
  const text = "Its search tools need ripgrep, and `rg` is not on PATH.";
  return warning(text, howToInstall("ripgrep", path), { install: "ripgrep" });
}
