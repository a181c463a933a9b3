import type { Services, WorkerContext } from "../jobs/job.ts";
import { RepoMirror } from "../jobs/repo/repo-mirror.ts";

/** Has this worker fetch a branch that has moved, and move its spare, so that the next thread need do neither. */
export function keepPoolWarm(
  { engine, github }: Pick<Services, "engine" | "github">,
  workshop: WorkerContext,
) {
  const stopped = new AbortController();
  const { signal } = stopped;
  const unlisten = engine.pushes.listen(({ installation, repo, branch }) => {
    void workshop.worktrees.moveSpare({ repo, branch }, async () => {
      const repository = await github.repository({ installation, repo, signal });
      const upstream = new RepoMirror(...(await RepoMirror.partsOf(workshop, repository, signal)));
      const rules = await upstream.fetchRules();
      const base = branch === rules.defaultBranch ? rules.defaultTip : await upstream.fetchTip(branch);
      return base
        ? { base, sources: await upstream.sources(), setup: upstream.setupOf(rules.commands) }
        : undefined;
    });
  });
  return () => {
    unlisten();
    stopped.abort();
  };
}
