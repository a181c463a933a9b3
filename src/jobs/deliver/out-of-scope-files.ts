import { update } from "../../merge/update/update.ts";
import type { CaughtUp } from "../../threads/model/inputs.ts";
import { filterUnownedPaths } from "../../threads/plans/ownership.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { fetchPrerequisiteHeads } from "../work/prerequisites.ts";

/** The files that the agent has changed outside its task's paths. Its prerequisites' changes and people's are not its own. */
export async function findOutOfScopeFiles(
  job: IssueJob,
  repo: RepoMirror,
  { work: { head: commit }, shared }: CaughtUp,
  base: string,
): Promise<string[]> {
  const { mirror, author } = repo;
  const { thread, issue } = job;
  if (!thread.planTask?.owns.length) return [];
  const pathsOf = async (from: string, to: string) =>
    (await mirror.changes(from, to)).flatMap(({ path, from: old }) => (old ? [path, old] : [path]));
  let strays = filterUnownedPaths(issue, thread, await pathsOf(base, commit));
  if (strays.length === 0) return [];

  let inherited = base;
  for (const { head, merged } of await fetchPrerequisiteHeads(job, repo, "all")) {
    const theirs =
      merged && thread.stack.parent === undefined ? undefined : await mirror.mergeBase(commit, head);
    const joined = theirs
      ? await update({ mirror, author, ours: inherited, theirs, message: "Stand-in" })
      : undefined;
    if (joined?.kind === "merged") inherited = joined.commit;
    else if (joined && theirs) {
      // Whoever resolves a conflict between two prerequisites has to change that file.
      strays = strays.filter((path) => !joined.files.some((file) => file.path === path));
      inherited = await mirror.commit(joined.marked, [inherited, theirs], "Stand-in", author);
    }
  }
  const own = new Set(await pathsOf(inherited, commit));
  if (shared) {
    const parents = await mirror.plumbing.history(inherited, [commit]);
    for (const { sha, author: by } of await mirror.log(inherited, commit)) {
      const [parent, second] = parents.get(sha) ?? [];
      if (by.email !== author.email && parent && !second)
        for (const path of await pathsOf(parent, sha)) own.delete(path);
    }
  }
  return strays.filter((path) => own.has(path));
}
