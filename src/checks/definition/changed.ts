import { posix } from "node:path";
import { CONFIG_PATHS } from "../../config/read/repository-file.ts";
import type { Change, Mirror } from "../../worktrees/contract.ts";
import { Definition } from "./definition.ts";
import { differs, keys } from "./parts.ts";
import { followCalls } from "./programs.ts";
import { ancestors, openTree, ROOT } from "./tree.ts";
import { followWorkflows } from "./workflows.ts";

export interface ChangedChecksRequest {
  mirror: Mirror;
  base: string;
  commit: string;
  /** From `base` to `commit`. */
  changes: Change[];
  /** The base's `verify` commands. With "ci", the repository's GitHub workflows are the checks. */
  commands: string[] | "ci";
  /** The commands were read from the workflows, so a change to those changes the checks of every later PR. */
  fromCi?: boolean;
  /** Whether the file holds tests, or is data or a helper for them. */
  isTest(this: void, path: string): boolean;
}

const MANIFEST =
  /(^|\/)(package\.json|pyproject\.toml|setup\.py|Cargo\.toml|go\.mod|pom\.xml|build\.gradle(\.kts)?)$/;
const COPPICE_KEYS = keys("verify", "setup", "env", "checks", "test-reports", "tools", "services");

/**
 * The sorted paths of the files in which a change alters what the checks run. It runs nothing.
 *
 * Only the base's commands are followed: to reach anything else, a change must first edit a part that they reach.
 * The mirror caches what is read of the base, so a change to no such file costs no further git call.
 */
export async function findChangedChecks(request: ChangedChecksRequest): Promise<string[]> {
  const { mirror, base, commit, changes, commands, isTest } = request;
  if (changes.length === 0) return [];
  const tree = await openTree(mirror, base);
  const definition = new Definition(tree, isTest);
  for (const path of CONFIG_PATHS) await definition.dependOn(`/${path}`, COPPICE_KEYS);
  if (commands === "ci" || request.fromCi) await followWorkflows(definition);
  if (commands !== "ci") for (const command of commands) definition.addShell(command, ROOT);
  await followCalls(definition);

  const newPackages = new Set(
    changes
      .filter(({ path, status }) => status !== "deleted" && MANIFEST.test(path))
      .map(({ path }) => posix.dirname(`/${path}`))
      .filter((folder) => !tree.folders.has(folder) && !folder.includes("/.")),
  );
  const changed = new Set<string>();
  const compare = async (before: string, after = before) => {
    const parts = definition.getParts(`/${before}`);
    if (parts.length === 0) return;
    const texts = await Promise.all([tree.read(`/${before}`), mirror.read(commit, after)]);
    if (parts.some((part) => differs(part, before, ...texts))) changed.add(after);
  };
  for (const { path, from } of changes) {
    const isInNewPackage = ancestors(`/${path}`).some((folder) => newPackages.has(folder));
    // A package that moved takes its files along.
    if (from)
      await compare(from, isInNewPackage && posix.basename(from) === posix.basename(path) ? path : from);
    if (!isInNewPackage) await compare(path);
  }
  return [...changed].toSorted();
}
