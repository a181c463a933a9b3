import { parseRepositoryConfig } from "../../config/read/repository-file.ts";
import type { Commands } from "../../config/schema/commands.ts";
import { resolveCommands } from "../../environment/detect.ts";
import { listOtherChangedKeys } from "../../threads/init/keys.ts";
import type { CaughtUp } from "../../threads/model/inputs.ts";
import { CONFIG_REFUSALS } from "../../threads/wording/init.ts";
import { openFilesAt } from "../../worktrees/files.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { listChangedPaths, SCRATCH_MESSAGE } from "../work/commits.ts";
import { fetchPresentConfig } from "./settings.ts";

/** The commands of a config in the file `path`, or why it is refused. */
export type Proposal = { path: string } & ({ commands: Commands } | { refusal: string });

/** What people have pushed to the branch is not the agent's change. */
async function findStart({ mirror, author }: RepoMirror, base: string, { pushed, hasPersonsWork }: CaughtUp) {
  const merged = hasPersonsWork && pushed && (await mirror.merge(pushed, base, SCRATCH_MESSAGE, author));
  return merged && "commit" in merged ? merged.commit : base;
}

/** Reads the config that the work of `/init` proposes, if the work changes nothing else. */
export async function readProposal(
  repo: RepoMirror,
  defaultBranch: string,
  base: string,
  current: CaughtUp,
): Promise<Proposal> {
  const { mirror } = repo;
  const { head } = current.work;
  const start = await findStart(repo, base, current);
  const present = await fetchPresentConfig(repo, start);
  const { path } = present;
  const refuse = (refusal: string) => ({ path, refusal });

  const others = (await listChangedPaths(mirror, start, head)).filter((changed) => changed !== path);
  if (others.length > 0) return refuse(CONFIG_REFUSALS.otherFiles(path, others));
  // A link would put the config in a file that no rule protects.
  const entry = (await mirror.plumbing.entries(head)).find((one) => one.path === path);
  if (!entry?.mode.startsWith("100")) return refuse(CONFIG_REFUSALS.notAFile(path));
  const proposed = parseRepositoryConfig([{ name: path, text: await mirror.read(head, path) }]);
  if ("problems" in proposed) return refuse(proposed.problems.join("\n"));
  const keys = listOtherChangedKeys(present, proposed);
  if (keys.length > 0) return refuse(CONFIG_REFUSALS.otherKeys(keys, present.inherited?.name));
  return { path, commands: await resolveCommands(proposed.config, openFilesAt(mirror, head), defaultBranch) };
}
