import { resolve } from "node:path";
import type { DriverTurn } from "../contract.ts";

/**
 * Whether all of `paths` are the worktree's own files, which need no permission. In doubt they are not. Links are
 * followed in a sandbox, since the host never looks inside a worktree.
 */
export async function areInWorktree(
  { sandbox, mounts, signal }: Pick<DriverTurn, "sandbox" | "mounts" | "signal">,
  paths: string[],
  cwd = ".",
): Promise<boolean> {
  // After a link, `..` leads to one mounts for the kernel, and to another for a harness that tidies the path first.
  // Some take `~` for the home.
  if ([cwd, ...paths].some((path) => /(^|\/)(\.\.|~)(\/|$)/.test(path))) return false;
  const worktree = sandbox.pathInside(mounts.cwd);
  const absolute = paths.map((path) => resolve(worktree, cwd, path));
  if (!absolute.every((path) => isWorktreeFile(worktree, path))) return false;

  const command = ["realpath", "-mz", "--", worktree, ...absolute];
  const finished = await sandbox
    .run({ command, mounts, limits: { time: 30_000 }, internal: true, signal })
    .catch(() => undefined);
  const [root = "", ...realPaths] = finished?.stdout.split("\0").slice(0, -1) ?? [];
  return realPaths.length === absolute.length && realPaths.every((path) => isWorktreeFile(root, path));
}

/** Git's own files name programs that it will run. */
function isWorktreeFile(root: string, path: string): boolean {
  return `${path}/`.startsWith(`${root}/`) && !/\/\.git(\/|$)/i.test(path.slice(root.length));
}
