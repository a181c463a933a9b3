import { isPermanent } from "../../github/errors.ts";
import { isLanding } from "../../threads/repository/landings.ts";
import { HALT_REASONS, halted } from "../../threads/wording/repository/batch.ts";
import { explainFailure } from "../effect.ts";
import { NeedsHumanError, type RepositoryJob } from "../job.ts";
import { recordBatchStatus, toTogetherCheck } from "./together-check.ts";
import { explainExclusion, fetchTrackedPulls } from "./tracked-pulls.ts";

/**
 * Nothing can be verified, so no PR of a batch keeps its verdict. Each is judged by the config that it last had, since
 * the present one may be the cause.
 */
export async function haltBatches(job: RepositoryJob, why: string): Promise<void> {
  const pulls = await fetchTrackedPulls(job);
  const document = await job.engine.repositories.read(job.task.key);
  const hadVerdicts = (document?.proofs.length ?? 0) > 0;
  const members = pulls.flatMap((pull) => {
    const { issue, number, head } = pull;
    if (!issue || explainExclusion(pull, pulls, issue.config) || isLanding(document, number)) return [];
    const standing = { head, kind: "unverified", gist: why.slice(0, 2000), text: why, detail: "" } as const;
    return hadVerdicts || issue.config.together.enabled ? { pull, issue, standing } : [];
  });
  const [oldest] = members;
  if (!oldest) return;
  await job.dispatch({
    type: "batches-halted",
    checks: members.map(({ pull, issue, standing }) => toTogetherCheck(pull.number, standing, issue.config)),
    tell: {
      issue: oldest.issue.key.number,
      pull: oldest.pull.number,
      body: halted(
        members.map(({ pull }) => pull.number),
        why,
      ),
    },
  });
  for (const { pull, issue, standing } of members) await recordBatchStatus(job, pull, standing, issue.config);
}

/** The `giveUp` of the effects that keep `coppice / together` true. */
export async function giveUpBatches(job: RepositoryJob, error: unknown): Promise<void> {
  const why =
    error instanceof NeedsHumanError
      ? error.message
      : HALT_REASONS.fault(explainFailure(error, "verify the batch"));
  // Where GitHub refuses this too, the repository is out of reach and nothing can be shown.
  await haltBatches(job, why).catch((failure: unknown) => {
    if (!isPermanent(failure)) throw failure;
  });
}
