import type { Settlement, UpdateRequest, UpdateResult } from "../../merge/contract.ts";
import { update } from "../../merge/update/update.ts";
import { withSettledNote } from "../../threads/wording/merging.ts";
import { openLocker } from "../batches/locker.ts";
import type { Job } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";

type Request = Omit<UpdateRequest, "mirror" | "author" | "settle">;

/** Merges `theirs` into a thread's work, and settles the conflicts that need no agent. */
export async function mergeAndSettle(job: Job, repo: RepoMirror, request: Request): Promise<UpdateResult> {
  const { mirror, author } = repo;
  const { ours, theirs, oldTip, message } = request;
  const base = await repo.fetchTrustedTip();
  const settle = { base, locker: openLocker(job, repo, { commit: base }) };
  const merge = (sides: Request) => update({ mirror, author, settle, ...sides });
  let result = await merge(request);
  if (result.settled.length === 0) return result;

  // `theirs` may be a PR from an older base. Its lines then go after the base's, as they will when it lands.
  const fork = oldTip ? undefined : await mirror.mergeBase(ours, base);
  const onFork = fork ? await merge({ ours: theirs, theirs: fork, message }) : undefined;
  if (onFork?.kind === "merged" && onFork.settled.length > 0) {
    const ordered = await merge({ ...request, theirs: onFork.commit });
    result = { ...ordered, settled: ordered.settled.length > 0 ? ordered.settled : result.settled };
  }
  if (result.kind === "conflicts") return result;
  const noted = withSettledNote(message, result.settled);
  return { ...result, commit: await mirror.commit(result.commit, [ours, theirs], noted, author) };
}

/** The same, but with no new commit when one side contains the other. */
export async function joinCommits(
  job: Job,
  repo: RepoMirror,
  ours: string,
  theirs: string,
  message: string,
): Promise<{ commit: string; settled: Settlement[] } | { conflicts: string[] }> {
  if (await repo.mirror.isAncestor(ours, theirs)) return { commit: theirs, settled: [] };
  const result = await mergeAndSettle(job, repo, { ours, theirs, message });
  return result.kind === "merged" ? result : { conflicts: result.files.map(({ path }) => path) };
}
