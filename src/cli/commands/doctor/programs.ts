import { howToInstall } from "../../../config/system-packages.ts";
import { findRedisProgram } from "../../../engine/redis/program.ts";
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
  const found = await findRedisProgram(path);
  // A package manager that installed an old Redis has no newer one.
  if ("fix" in found)
    return problem(found.text, found.fix, { install: found.isMissing ? "redis" : undefined });
  const program = (await findProgram(found.name, path)) ?? found.name;
  return fine(`None is running. \`coppice start\` runs its own, with ${program}.`);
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
