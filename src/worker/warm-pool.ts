import type { Services, Workshop } from "../jobs/job.ts";
import { Upstream } from "../jobs/repo/repo-mirror.ts";

/** Has this worker fetch a branch that has moved, and move its spare, so that the next thread need do neither. */
export function followBases({ engine, github }: Pick<Services, "engine" | "github">, workshop: Workshop) {
  const stopped = new AbortController();
  const { signal } = stopped;
  const unlisten = engine.pushes.listen(({ installation, repo, branch }) => {
    void workshop.worktrees.moveSpare({ repo, branch }, async () => {
      const repository = await github.repository({ installation, repo, signal });
      const upstream = new Upstream(...(await Upstream.partsOf(workshop, repository, signal)));
      const rules = await upstream.rules();
      const base = branch === rules.defaultBranch ? rules.defaultTip : await upstream.tipOf(branch);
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
