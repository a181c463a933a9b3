import { explainExclusion } from "../../threads/repository/batch.ts";
import { isLanding } from "../../threads/repository/landings.ts";
import { HALT_REASONS, halted } from "../../threads/wording/repository/batch.ts";
import { explainFailure } from "../effect.ts";
import { ignorePermanent, NeedsHumanError, type RepositoryJob } from "../job.ts";
import { recordBatchStatus, toTogetherCheck } from "./together-check.ts";
import { fetchTrackedPulls } from "./tracked-pulls.ts";

/**
 * Withdraws the verdict of every PR in a batch, because nothing can be verified. Membership goes by each PR's stored
 * config, since the current config may be the cause.
 */
export async function haltBatches(job: RepositoryJob, why: string): Promise<void> {
  const pulls = await fetchTrackedPulls(job);
  const document = await job.readRepository();
  const hadVerdicts = (document?.proofs.length ?? 0) > 0;
  const members = pulls.flatMap((pull) => {
    const { issue, number, head } = pull;
    if (!issue || explainExclusion(pull, pulls, issue.config) || isLanding(document, number)) return [];
    const status = {
      head,
      kind: "unverified",
      fingerprint: why.slice(0, 2000),
      text: why,
      detail: "",
    } as const;
    return hadVerdicts || issue.config.together.enabled ? { pull, issue, status } : [];
  });
  const [oldest] = members;
  if (!oldest) return;
  const numbers = members.map(({ pull }) => pull.number);
  await job.dispatch({
    type: "batches-halted",
    checks: members.map(({ pull, issue, status }) => toTogetherCheck(pull.number, status, issue.config)),
    tell: { issue: oldest.issue.key.number, pull: oldest.pull.number, body: halted(numbers, why) },
  });
  for (const { pull, issue, status } of members) await recordBatchStatus(job, pull, status, issue.config);
}

/** The `giveUp` of the effects that keep `coppice / together` up to date. */
export async function giveUpBatches(job: RepositoryJob, error: unknown): Promise<void> {
  const why =
    error instanceof NeedsHumanError
      ? error.message
      : HALT_REASONS.fault(explainFailure(error, "verify the batch"));
  // If GitHub refuses this too, nothing can be shown.
  await haltBatches(job, why).catch(ignorePermanent);
}
