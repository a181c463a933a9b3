import type { EffectOf } from "../../threads/model/effects.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import { getLandingPulls } from "../../threads/repository/landings.ts";
import { REFUSALS } from "../../threads/wording/repository/landing.ts";
import { fetchTrackedPulls } from "../batches/tracked-pulls.ts";
import { explainFailure, issueEffect } from "../effect.ts";
import { type IssueJob, NeedsHumanError } from "../job.ts";
import { fetchLandableStack } from "./selection.ts";

type Request = EffectOf<"landing-stop">;

/** `/land stop`. It needs no worker and no config, and on a PR that is being landed it asks GitHub nothing. */
async function stopLanding(job: IssueJob, request: Request): Promise<void> {
  const { by, at, writtenAt, place, pull } = request;
  const stored = await job.engine.repositories.read({ repo: job.issue.key.repo, number: REPOSITORY });
  const own = stored?.landings.find(
    (landing) =>
      landing.place.number === place.number ||
      getLandingPulls(landing).some((part) => part.number === (pull ?? place).number),
  );
  const base = own?.base ?? (await fetchBase(job, request));
  const document = await job.dispatchToRepository({
    type: "landing-stop-asked",
    base,
    by,
    asked: { at, writtenAt },
  });
  const underWay = [...(document?.landings ?? []), ...(document?.pinned ?? [])];
  if (!underWay.some((one) => one.base === base)) throw new NeedsHumanError(REFUSALS.nothingToStop(base));
}

async function fetchBase(job: IssueJob, { pull }: Request): Promise<string> {
  const repository = await job.repository();
  const defaultBranch = await repository.defaultBranch();
  const open = await fetchTrackedPulls(job);
  const top = open.find(({ number }) => number === pull?.number);
  const stack = top && (await fetchLandableStack(repository, open, top, defaultBranch));
  return stack?.[0]?.base ?? job.issue.config.base ?? defaultBranch;
}

export const landingStopEffect = issueEffect<"landing-stop">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  tries: 24,
  whileLost: "wait",
  run: stopLanding,
  giveUp: (job, error, { place }) =>
    job.dispatch({ type: "said", place, body: explainFailure(error, "stop the landing") }),
});
