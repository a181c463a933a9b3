import type { Included, Sources, Worktrees } from "../../worktrees/contract.ts";
import type { WorkerContext } from "../job.ts";
import type { RepoMirror } from "./repo-mirror.ts";

/** The operator's files that checkouts of this repository include. */
export async function readIncluded(repo: RepoMirror, worktrees: Worktrees): Promise<Included> {
  const { id, at } = repo.repository;
  return worktrees.readIncluded({
    repo: id,
    trusted: await repo.fetchTrustedTip(),
    owner: at.owner,
    name: at.repo,
  });
}

/** Where a checkout of trusted code gets its submodules, LFS content and included files. */
export async function fetchTrustedSources(
  repo: RepoMirror,
  { worktrees, allow }: Pick<WorkerContext, "worktrees" | "allow">,
): Promise<Sources & { included: Included }> {
  const { cloneUrl: url, token, sibling } = repo.repository;
  const included = await readIncluded(repo, worktrees);
  return {
    trusted: await repo.fetchTrustedTip(),
    remote: { url, token },
    allow,
    fetchSiblingToken: sibling,
    included,
  };
}
