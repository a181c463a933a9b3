import { z } from "zod";
import { failedTestSchema } from "../../checks/verdict.ts";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { duration } from "../../config/schema/units.ts";
import type { Trial } from "../../merge/search/contract.ts";
import type { PullHead } from "../../threads/model/batch-status.ts";
import { outcomeSchema, type SearchInput, searchInputSchema } from "../../threads/repository/searches.ts";
import { listAttachments, type TrialEvent } from "../../threads/repository/trials.ts";
import { fetchCommits } from "../batches/combining.ts";
import type { RepositoryJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";

export interface TrialSettings extends Pick<SearchInput, "method" | "base"> {
  owner: string;
  config: RepositoryConfig;
  members: PullHead[];
}

/** All that a worker needs to run a trial. */
export const requestSchema = searchInputSchema.pick({ method: true, base: true }).extend({
  trial: z.object({
    commit: z.string(),
    tree: z.string(),
    names: z.array(z.string()),
    repeat: z.boolean(),
    fresh: z.boolean().optional(),
    without: z.string().optional(),
    only: z.array(failedTestSchema).optional(),
    ahead: z.boolean().optional(),
    unexplained: outcomeSchema.shape.unexplained,
  }),
  pulls: z.array(z.object({ number: z.number(), head: z.string() })),
  /** What the trial's commit adds to the base and the heads, in base64. So no worker merges, settles or locks again. */
  bundle: z.string().optional(),
  /** The tip of the default branch that the settings were read from. */
  trusted: z.string(),
  /** How long CI may take, in milliseconds. */
  deadline: z.number(),
});

export const resultSchema = z.union([
  z.object({ outcome: outcomeSchema }),
  z.object({ notRun: z.string() }),
  /** Its job has failed for good. */
  z.object({ error: z.string() }),
]);

export type TrialRequest = z.output<typeof requestSchema>;
export type TrialEnd = z.output<typeof resultSchema>;

export async function buildRequest(
  job: RepositoryJob,
  repo: RepoMirror,
  { method, base, config, members }: TrialSettings,
  trial: Trial,
): Promise<TrialRequest> {
  const { mirror, author } = repo;
  const pulls = members.flatMap(({ number, head }) =>
    trial.names.includes(String(number)) ? { number, head } : [],
  );
  let { commit } = trial;
  if (method.kind === "ci") {
    // A new commit, so that no earlier result of CI counts for this trial.
    const message = `Verify ${trial.names.length} pull requests together\n\nTrial ${await job.engine.now()}`;
    commit = await mirror.commit(commit, [commit], message, author);
  }
  const heads = pulls.map(({ head }) => head);
  const bundle = await mirror.pack({ head: commit, files: commit }, base.commit, heads);
  return {
    method,
    base,
    trial: { ...trial, commit },
    pulls,
    bundle: bundle?.toString("base64"),
    trusted: await repo.fetchTrustedTip(),
    deadline: duration.parse(config.together.deadline),
  };
}

/** Brings a trial's commit into this worker's mirror. */
export async function receive(repo: RepoMirror, { base, pulls, trial, bundle, trusted }: TrialRequest) {
  const { mirror } = repo;
  repo.trust(trusted);
  await fetchCommits(repo, trusted);
  await fetchCommits(repo, base.commit, pulls);
  if (bundle && !(await mirror.has(trial.commit))) await mirror.unpack(Buffer.from(bundle, "base64"));
  if ((await mirror.tree(trial.commit)) !== trial.tree)
    throw new Error(`The commit ${trial.commit} does not have the tree ${trial.tree}.`);
}

/** Also removes the attachments that the document no longer names. `added` is one that the event brings. */
export async function dispatchTrialEvent(job: RepositoryJob, event: TrialEvent, added?: string) {
  const before = [...listAttachments(await job.readRepository()), ...(added ? [added] : [])];
  const document = await job.dispatchToRepository(event);
  job.document = document;
  const kept = listAttachments(document);
  await job.engine.attachments.remove(before.filter((id) => !kept.includes(id)));
}
