import type { CaughtUp } from "../../threads/model/inputs.ts";
import { filterUnownedPaths } from "../../threads/plans/ownership.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { listChangedPaths, mergeWithMarkers } from "../work/commits.ts";
import { fetchPrerequisiteHeads } from "../work/prerequisites.ts";

/** The files that the agent changed outside its task's paths. Changes by prerequisites or by people do not count. */
export async function findOutOfScopeFiles(
  job: IssueJob,
  repo: RepoMirror,
  { work: { head: commit }, hasPersonsWork }: CaughtUp,
  base: string,
): Promise<string[]> {
  const { mirror, author } = repo;
  const { thread, issue } = job;
  if (!thread.planTask?.owns.length) return [];

  let unowned = filterUnownedPaths(issue, thread, await listChangedPaths(mirror, base, commit));
  if (unowned.length === 0) return [];

  let inherited = base;
  for (const { head, merged } of await fetchPrerequisiteHeads(job, repo, "all")) {
    if (merged && thread.stack.parent === undefined) continue;
    const theirs = await mirror.mergeBase(commit, head);
    if (!theirs) continue;
    const combined = await mergeWithMarkers(repo, inherited, theirs);
    inherited = combined.commit;
    // A conflict between two prerequisites was settled by changing that file.
    unowned = unowned.filter((path) => !combined.conflicts.includes(path));
  }
  const own = new Set(await listChangedPaths(mirror, inherited, commit));
  if (hasPersonsWork) {
    const parents = await mirror.plumbing.history(inherited, [commit]);
    for (const { sha, author: by } of await mirror.log(inherited, commit)) {
      const [parent, second] = parents.get(sha) ?? [];
      if (by.email !== author.email && parent && !second)
        for (const path of await listChangedPaths(mirror, parent, sha)) own.delete(path);
    }
  }
  return unowned.filter((path) => own.has(path));
}
