import type { EffectOf } from "../../threads/model/effects.ts";
import { getLandingPulls } from "../../threads/repository/landings.ts";
import { REFUSALS } from "../../threads/wording/repository/landing.ts";
import { fetchTrackedPulls } from "../batches/tracked-pulls.ts";
import { issueEffect, replyWithFailure } from "../effect.ts";
import { type IssueJob, NeedsHumanError } from "../job.ts";
import { fetchLandableStack } from "./selection.ts";

type Request = EffectOf<"landing-stop">;

/** `/land stop` needs no worker and no config. On a PR that is being landed, it makes no request to GitHub. */
async function stopLanding(job: IssueJob, request: Request): Promise<void> {
  const { by, at, writtenAt, place, pull } = request;
  const stored = await job.readRepository();
  const own = stored?.landings.find(
    (landing) =>
      landing.place.number === place.number ||
      getLandingPulls(landing).some((part) => part.number === (pull ?? place).number),
  );
  const base = own?.base ?? (await fetchBase(job, request));
  const asked = { at, writtenAt };
  const document = await job.dispatchToRepository({ type: "landing-stop-asked", base, by, asked });
  const underWay = [...(document?.landings ?? []), ...(document?.pinned ?? [])];
  if (!underWay.some((one) => one.base === base)) throw new NeedsHumanError(REFUSALS.nothingToStop(base));
}

async function fetchBase(job: IssueJob, { pull }: Request): Promise<string> {
  const repository = await job.repository();
  const rules = { defaultBranch: await repository.defaultBranch(), config: job.issue.config };
  return (await fetchLandableStack(repository, await fetchTrackedPulls(job), pull?.number, rules)).base;
}

export const landingStopEffect = issueEffect<"landing-stop">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  tries: 24,
  whileLost: "wait",
  run: stopLanding,
  giveUp: (job, error, { place }) => replyWithFailure(job, place, error, "stop the landing"),
});
