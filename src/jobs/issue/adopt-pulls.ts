import { z } from "zod";
import { fetchBranchesUnder } from "../../github/branches.ts";
import { fetchPull, listCommits, listPullsFrom } from "../../github/pulls/pulls.ts";
import type { Thread } from "../../threads/model/documents.ts";
import type { IssueJob } from "../job.ts";

/** After a restore, finds the PRs that the issue's threads opened since the backup, and links them again. */
export async function adoptPulls(job: IssueJob): Promise<void> {
  const { engine, issue } = job;
  const restoredAt = await engine.restoredAt();
  if (restoredAt === 0) return;
  for (const thread of issue.threads) {
    if (thread.kind || (thread.pull && thread.pull.state !== "closed")) continue;
    const cacheKey = `adopted:${issue.key.repo}:${thread.id}:${restoredAt}`;
    if (await engine.cache.get(cacheKey, z.boolean())) continue;
    const pull = await findPull(job, thread, restoredAt);
    if (pull) {
      await job.dispatch({ type: "adopted", thread: thread.id, pull });
      await job.refresh();
    }
    await engine.cache.set(cacheKey, true);
  }
}

async function findPull(job: IssueJob, thread: Thread, restoredAt: number) {
  const repository = await job.repository();
  const { id, runs, touchedAt, pull: known, replacedPull } = thread;
  // GitHub gives its times in whole seconds.
  const began = (runs[0]?.startedAt ?? touchedAt) - 1000;
  const branches = (await fetchBranchesUnder(repository, "coppice")).filter((name) =>
    name.slice("coppice/".length).startsWith(`${id}-`),
  );
  const found = [];
  for (const branch of new Set([thread.branch, ...branches]))
    for (const pull of await listPullsFrom(repository, branch)) {
      // An older, closed PR belongs to an expired thread that had the same id.
      const isOwn = pull.thread === id && (pull.isOpen || pull.openedAt >= began);
      if (isOwn && pull.openedAt <= restoredAt && pull.number > (known?.number ?? replacedPull ?? 0))
        found.push({ ...pull, branch });
    }
  const [latest] = found.toSorted((one, other) => other.number - one.number);
  if (!latest) return undefined;
  const { number, branch, openedAt } = latest;
  const { head, base, draft } = await fetchPull(repository, number);
  const isDraftByCoppice = draft && !job.issue.config["pull-requests"].draft;
  const hasPersonsWork = (await listCommits(repository, number)).some(
    ({ author }) => author !== repository.app.login,
  );
  return { number, branch, head, base, isDraftByCoppice, hasPersonsWork, isOlder: openedAt < began };
}
