import { isDeepStrictEqual } from "node:util";
import type { Budget } from "../../config/schema/repository.ts";
import { fetchRepoConfig } from "../../github/config/read.ts";
import type { Job } from "../job.ts";

/**
 * Has the dashboard show a changed budget before the next run notes it. `own` is from the repository's own file, or the
 * defaults. The budget that holds may be its owner's, so GitHub is asked again, but only if `own` is not what is noted.
 */
export async function refreshBudget(job: Job, own: Budget): Promise<void> {
  const { ledger } = job.engine;
  const { repo } = job.claim.key;
  if (!(await ledger.readTotal(repo)) || isDeepStrictEqual(await ledger.readBudget(repo), own)) return;
  const reading = await fetchRepoConfig(await job.repository());
  if ("config" in reading) await ledger.noteBudget(repo, reading.config.budget);
}
