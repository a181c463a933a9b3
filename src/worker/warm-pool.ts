import type { Services, WorkerContext } from "../jobs/job.ts";
import { fetchTrustedSources } from "../jobs/repo/checkout-sources.ts";
import { openMirror } from "../jobs/repo/repo-mirror.ts";

/** After a push, fetches the branch and updates its spare worktree, so that the next thread starts sooner. */
export function keepPoolWarm({ engine, github }: Pick<Services, "engine" | "github">, worker: WorkerContext) {
  const stopped = new AbortController();
  const { signal } = stopped;
  const unlisten = engine.pushes.listen(({ installation, repo, branch }) => {
    void worker.worktrees.moveSpare({ repo, branch }, async () => {
      const repository = await github.repository({ installation, repo, signal });
      const mirror = await openMirror(worker, repository, signal);
      const defaultBranch = await repository.defaultBranch();
      const trusted = await mirror.fetchTip(defaultBranch);
      const base = branch === defaultBranch ? trusted : await mirror.fetchTip(branch);
      if (!trusted || !base) return undefined;
      mirror.trust(trusted);
      return { base, sources: await fetchTrustedSources(mirror) };
    });
  });
  return () => {
    unlisten();
    stopped.abort();
  };
}
