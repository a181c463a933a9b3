import { ciFailures } from "./evidence.ts";
import type { Job } from "./job.ts";

/** Looks at the repository's own CI on the thread's head, and reports it once it has finished and failed. */
export async function ci(job: Job): Promise<void> {
  const { id, pushed, pull, fixes, delivery } = job.thread;
  const { autofix } = job.issue.config;
  if (
    !autofix.ci ||
    autofix.rounds === 0 ||
    !pushed ||
    pull?.state !== "open" ||
    delivery ||
    fixes.head === pushed
  )
    return;
  const evidence = await ciFailures(await job.repository(), job.thread, true);
  if (!evidence) return;
  // A push whose webhook is still on its way makes this result stale.
  await job.refresh();
  await job.dispatch({ type: "ci-failed", thread: id, head: pushed, evidence });
}
