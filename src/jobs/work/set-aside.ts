import { cut } from "../../text/cut.ts";
import type { SetAsideWork } from "../../threads/model/documents.ts";
import { workAt } from "../../threads/model/state.ts";
import { ignoreNeedsHuman, type IssueJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { fetchRedactor } from "../repo/secrets.ts";
import { restoreCommit, storeWork } from "./stored-work.ts";

const MAX_NAME_LENGTH = 250;
/** `git stash --all` includes installed dependencies, which must not use up the thread's size limit. */
const MAX_STORED_BYTES = 2 ** 20;

// A stash that is too large or gone is still listed, and must not fail the run: hence `ignoreNeedsHuman`.

/** Stores stashes and side branches for all workers. Returns them with names and paths that are safe to show. */
export async function storeSetAside(
  job: IssueJob,
  repo: RepoMirror,
  aside: SetAsideWork[],
  head: string,
  base: string,
): Promise<SetAsideWork[]> {
  if (aside.length === 0) return [];
  const redact = await fetchRedactor(repo);
  const shown = (text: string) => cut(redact(text), MAX_NAME_LENGTH, "start").replaceAll("\n", " ");
  for (const { commit } of aside) {
    const work = workAt(commit);
    const bundle = (await repo.mirror.has(commit)) ? await repo.mirror.pack(work, head) : undefined;
    if (bundle && bundle.length <= MAX_STORED_BYTES)
      await storeWork(job, repo, work, base).catch(ignoreNeedsHuman);
  }
  return aside.map((one) => ({ ...one, name: shown(one.name), paths: one.paths.map(shown) }));
}

/** Returns those that could be brought into this worker's mirror. */
export async function restoreSetAside(job: IssueJob, repo: RepoMirror): Promise<SetAsideWork[]> {
  const restored = [];
  for (const one of job.threadIfAny?.worktree.aside ?? []) {
    await restoreCommit(job, repo, one.commit).catch(ignoreNeedsHuman);
    if (await repo.mirror.has(one.commit)) restored.push(one);
  }
  return restored;
}
