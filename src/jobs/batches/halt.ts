import { planHalt } from "../../threads/repository/batches/publishing.ts";
import { HALT_REASONS, halted } from "../../threads/wording/repository/batch.ts";
import { explainFailure } from "../effect.ts";
import { ignorePermanent, NeedsHumanError, type RepositoryJob } from "../job.ts";
import { recordStatuses } from "./together-check.ts";
import { fetchTrackedPulls } from "./tracked-pulls.ts";

/** Withdraws the verdict of every PR in a batch, because nothing can be verified. */
export async function haltBatches(job: RepositoryJob, why: string): Promise<void> {
  const open = await fetchTrackedPulls(job);
  const publications = planHalt({ open, document: await job.readRepository() }, why);
  const numbers = publications.map(({ pull }) => pull.number);
  const oldest = publications[0]?.pull;
  await job.dispatch({
    type: "batches-halted",
    checks: publications.map(({ check }) => check),
    tell: oldest?.issue && {
      issue: oldest.issue.key.number,
      pull: oldest.number,
      body: halted(numbers, why),
    },
  });
  await recordStatuses(job, publications);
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
