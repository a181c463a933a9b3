import type { Thread } from "../../threads/model/documents.ts";
import type { Refs } from "../../worktrees/contract.ts";
import type { RepoMirror } from "./repo-mirror.ts";

/**
 * The refs in a job's checkouts: the default branch, the base, the thread's pushed branch, and the tags. Other
 * branches are left out, since there is one for each open PR.
 */
export async function fetchRefs(repo: RepoMirror, thread?: Thread, base?: string): Promise<Refs> {
  const { mirror, repository } = repo;

  const defaultTip = await repo.fetchTrustedTip();
  const defaultBranch = await repository.defaultBranch();
  const name = base ?? thread?.base.branch ?? defaultBranch;
  const [tip, tags] = await Promise.all([
    name === defaultBranch ? defaultTip : repo.fetchTip(name),
    repo.withRemote((remote) => mirror.fetchTags(remote)),
  ]);
  const branches = new Map([[defaultBranch, defaultTip]]);
  const known: [string, string | undefined][] = [[name, tip ?? thread?.base.commit]];
  if (thread) known.push([thread.branch, thread.pushed]);
  for (const [branch, commit] of known)
    if (commit && (await mirror.has(commit))) branches.set(branch, commit);
  return { defaultBranch, base: name, branches, tags };
}
