import { fetchBranchTip } from "../src/github/branches.ts";
import { parseGroupBranch } from "../src/github/pulls/merge-groups.ts";
import { getRemote, type Repository } from "../src/github/repository.ts";
import type { Branch } from "../src/merge/contract.ts";
import type { LocalMirror } from "../src/worktrees/local/mirror.ts";
import type { Head } from "./approvals.ts";
import type { MergeGroup } from "./event.ts";
import { fetchPull } from "./repository.ts";

/**
 * What a merge queue's commit is compared with. Its parent may be an earlier entry of the queue, whose failures would
 * then count as the base's own. So the parent is used only when the branch has the commit already.
 */
export async function fetchGroupBase(
  repository: Repository,
  local: LocalMirror,
  { name, commit }: Branch,
  { parent }: MergeGroup,
): Promise<string | undefined> {
  const tip = await fetchBranchTip(repository, name);
  if (!tip) return undefined;
  await local.fetch(getRemote(repository), [tip]);
  const base = await local.mirror.mergeBase(tip, commit);
  return base === commit ? parent : base;
}

/** The heads of the pull requests that the group adds to `base`. Only the names of the queue's branches tell them. */
export async function fetchGroupHeads(
  repository: Repository,
  local: LocalMirror,
  { base, commit, branch }: { base: string; commit: string } & MergeGroup,
): Promise<Head[]> {
  const remote = getRemote(repository);
  const commits = (await local.mirror.log(base, commit)).map(({ sha }) => sha);
  const branches = [...(await local.mirror.listBranches(remote))].filter(([, tip]) => commits.includes(tip));
  const heads = [];
  for (const name of new Set([...branches.map(([name]) => name), branch ?? ""])) {
    const number = parseGroupBranch(name)?.number;
    const pull = number ? await fetchPull(repository, number) : undefined;
    if (number && pull) heads.push({ number, commit: pull.head });
  }
  if (heads.length > 0)
    await local.fetch(
      remote,
      heads.map((head) => head.commit),
    );
  return heads;
}
