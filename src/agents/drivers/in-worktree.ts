import { resolve } from "node:path";
import type { DriverTurn } from "../contract.ts";

/**
 * Whether all `paths` are files of the worktree, which need no permission. Returns false when unsure. Links are
 * resolved in a sandbox, because the host never reads a worktree.
 */
export async function areInWorktree(
  { sandbox, mounts, signal }: Pick<DriverTurn, "sandbox" | "mounts" | "signal">,
  paths: string[],
  cwd = ".",
): Promise<boolean> {
  // After a symlink, `..` means one folder to the kernel and another to a harness. Some harnesses expand `~`.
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

/** Excludes `.git`, whose files can make git run programs. */
function isWorktreeFile(root: string, path: string): boolean {
  return `${path}/`.startsWith(`${root}/`) && !/\/\.git(\/|$)/i.test(path.slice(root.length));
}
