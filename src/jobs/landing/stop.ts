import { getLandingPulls } from "../../threads/repository/landings.ts";
import { REFUSALS } from "../../threads/wording/repository/landing.ts";
import { fetchTrackedPulls } from "../batches/tracked-pulls.ts";
import { issueEffect, replyWithFailure } from "../effect.ts";
import { type IssueJob, NeedsHumanError } from "../job.ts";
import { fetchLandableStack } from "./selection.ts";

async function fetchBase(job: IssueJob, pull?: number): Promise<string> {
  const repository = await job.repository();
  const settings = { defaultBranch: await repository.defaultBranch(), config: job.issue.config };
  return (await fetchLandableStack(repository, await fetchTrackedPulls(job), pull, settings)).base;
}

/** `/land stop` needs no worker and no config. On a PR that is being landed, it makes no request to GitHub. */
export const landingStopEffect = issueEffect<"landing-stop">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "wait",
  async run(job, { by, at, writtenAt, replyTo, pull }) {
    const stored = await job.readRepository();
    const own = stored?.landings.find(
      (landing) =>
        landing.replyTo.number === replyTo.number ||
        getLandingPulls(landing).some((entry) => entry.number === (pull ?? replyTo).number),
    );
    const base = own?.base ?? (await fetchBase(job, pull?.number));
    const asked = { at, writtenAt };
    const document = await job.dispatchToRepository({ type: "landing-stop-asked", base, by, asked });
    const underWay = [...(document?.landings ?? []), ...(document?.pinned ?? [])];
    if (!underWay.some((one) => one.base === base)) throw new NeedsHumanError(REFUSALS.nothingToStop(base));
  },
  giveUp: (job, error, { replyTo }) => replyWithFailure(job, replyTo, error, "stop the landing"),
});
