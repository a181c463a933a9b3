import { getEntry } from "../../threads/repository/landings.ts";
import { fetchTrackedPulls } from "../batches/tracked-pulls.ts";
import { issueEffect, replyWithFailure } from "../effect.ts";
import type { IssueJob } from "../job.ts";
import { fetchLandableStack } from "./stack.ts";

async function fetchQueueBranch(job: IssueJob, pull?: number): Promise<string> {
  const repository = await job.repository();
  const settings = { defaultBranch: await repository.defaultBranch(), config: job.issue.config };
  return (await fetchLandableStack(repository, await fetchTrackedPulls(job), pull, settings)).base;
}

/** `/land stop` needs no worker and no config. On a PR in a queue, it makes no request to GitHub. */
export const landingStopEffect = issueEffect<"landing-stop">({
  key: ({ id }) => id,
  queue: "short",
  priority: "urgent",
  writes: "urgent",
  tries: 24,
  withoutAccess: "wait",
  async run(job, { id, by, at, writtenAt, replyTo, pull }) {
    const own = (await job.readRepository())?.queues.find(
      (queue) =>
        queue.requests.some((request) => request.replyTo.number === replyTo.number) ||
        getEntry(queue, (pull ?? replyTo).number),
    );
    const base = own?.base ?? (await fetchQueueBranch(job, pull?.number));
    const issue = job.issue.key.number;
    const stop = { id: `${issue}-${id}`, by, issue, replyTo };
    await job.dispatchToRepository(
      { type: "landing-stop-asked", base, asked: { at, writtenAt }, stop },
      stop.id,
    );
  },
  giveUp: (job, error, { replyTo }) => replyWithFailure(job, replyTo, error, "stop the landing"),
});
