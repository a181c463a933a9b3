import { parseRepositoryConfig } from "../../config/read/repository-file.ts";
import type { Budget } from "../../config/schema/repository.ts";
import type { Job } from "../job.ts";

/** Has the dashboard show a changed budget before the next run notes it. Without `own`, the owner's config holds. */
export async function refreshBudget(job: Job, own: Budget | undefined): Promise<void> {
  const { ledger } = job.engine;
  const { repo } = job.claim.key;
  if (!(await ledger.readTotal(repo))) return;
  if (own) return ledger.noteBudget(repo, own);
  const reading = parseRepositoryConfig(await (await job.repository()).fetchFallbackConfig());
  if ("config" in reading) await ledger.noteBudget(repo, reading.config.budget);
}
