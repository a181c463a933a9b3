import { provideEnvironment } from "../environment/provide.ts";
import type { Services, WorkerContext } from "../jobs/job.ts";
import { fetchTrustedSources } from "../jobs/repo/checkout-sources.ts";
import { openMirror } from "../jobs/repo/repo-mirror.ts";
import { buildSetup } from "../jobs/repo/toolchains.ts";

/** After a push, fetches the branch and updates its spare worktree, so that the next thread starts sooner. */
export function keepPoolWarm({ engine, github }: Pick<Services, "engine" | "github">, worker: WorkerContext) {
  const stopped = new AbortController();
  const { signal } = stopped;
  const unlisten = engine.pushes.listen(({ installation, repo, branch }) => {
    void worker.worktrees.moveSpare({ repo, branch }, async () => {
      const repository = await github.repository({ installation, repo, signal });
      const mirror = await openMirror(worker, repository, signal);
      const { commands } = await mirror.fetchSettings();
      const base = await mirror.fetchBaseTip(branch);
      if (!base) return undefined;
      const sources = await fetchTrustedSources(mirror);
      const environment = await provideEnvironment(worker, commands, signal);
      return { base, sources, setup: buildSetup(commands, environment, worker.limits) };
    });
  });
  return () => {
    unlisten();
    stopped.abort();
  };
}
