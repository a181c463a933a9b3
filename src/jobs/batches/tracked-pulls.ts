import { getFinding } from "../../checks/verdict.ts";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { fetchRepoConfig } from "../../github/config/read.ts";
import { listOpenPulls, type OpenPull, stackOf } from "../../github/pulls/open-pulls.ts";
import type { Issue, Thread } from "../../threads/model/documents.ts";
import { configMistakes } from "../../threads/wording/notices.ts";
import { EXCLUSION_REASONS } from "../../threads/wording/repository/batch.ts";
import { type Job, NeedsHumanError } from "../job.ts";

/** An open PR, with what Coppice knows of it. */
export interface TrackedPull extends OpenPull {
  issue?: Issue;
  thread?: Thread;
}

export async function readTrackedPull<Pull extends { number: number }>({ engine, task }: Job, pull: Pull) {
  const issue = await engine.store.read(await engine.findKey(task.key.repo, pull.number));
  return { ...pull, issue, thread: issue?.threads.find((thread) => thread.pull?.number === pull.number) };
}

export async function fetchTrackedPulls(job: Job): Promise<TrackedPull[]> {
  return Promise.all((await listOpenPulls(await job.repository())).map((pull) => readTrackedPull(job, pull)));
}

export async function fetchConfig(job: Job): Promise<RepositoryConfig> {
  const reading = await fetchRepoConfig(await job.repository());
  if ("problems" in reading) throw new NeedsHumanError(configMistakes(reading.problems));
  return reading.config;
}

export const getBatchStatus = ({ thread, issue, head }: TrackedPull) => {
  const { batchStatus: standing } = thread ?? issue ?? {};
  return standing?.head === head ? standing : undefined;
};

/** Whether a search has said anything of its head. */
export const hasBatchVerdict = (pull: TrackedPull) => (getBatchStatus(pull)?.kind ?? "outside") !== "outside";

/** The PR's own verdict, if it is about its head. */
export const getOwnVerdict = ({ thread, head }: TrackedPull) =>
  thread?.checks.verdict?.commit === head ? thread.checks.verdict : undefined;

/** A writer's asking for it. One by label lasts while the label is on. */
export function getBatchRequest({ issue, number, labels }: TrackedPull, { together }: RepositoryConfig) {
  const entry = issue?.addedToBatch?.find(({ pull }) => pull === number);
  return entry?.byLabel && !labels.includes(together.label.toLowerCase()) ? undefined : entry;
}

/** Why the PR takes no part in its batch. Nothing when it does. */
export function explainExclusion(
  pull: TrackedPull,
  all: TrackedPull[],
  config: RepositoryConfig,
): string | undefined {
  const asked = getBatchRequest(pull, config);
  const { thread, branch, head } = pull;
  if (!thread) {
    if (!asked) return EXCLUSION_REASONS.person(config.together.label);
    // A copy that `/fork` or `/stack` made holds this PR's commits, and stands in for it.
    const copy = all.find(
      (other) =>
        other.issue?.key.number === pull.number && other.thread && !other.draft && other.base !== branch,
    );
    if (copy) return EXCLUSION_REASONS.copied(copy.number);
    if (branch !== undefined) return undefined;
    if (asked.commit !== head) return EXCLUSION_REASONS.moved;
    return config.verify === "ci" && !config.together.outsiders ? EXCLUSION_REASONS.ci : undefined;
  }
  if (pull.draft && !asked) return EXCLUSION_REASONS.draft;

  const rivals = all.filter(
    (other) => other.thread?.family === thread.family && (!other.draft || getBatchRequest(other, config)),
  );
  const rank = (rival: TrackedPull) => {
    const { hold } = rival.thread ?? {};
    if (hold?.state === "settled" && hold.why === "not-picked") return -1;
    const verdict = getOwnVerdict(rival);
    return (
      getBatchRequest(rival, config)?.at ?? Number(verdict !== undefined && getFinding(verdict) === "passed")
    );
  };
  const age = (rival: TrackedPull) => rival.thread?.id ?? "";
  const [chosen = pull] = rivals.toSorted(
    (one, other) => rank(other) - rank(one) || age(one).localeCompare(age(other)),
  );
  return chosen === pull ? undefined : EXCLUSION_REASONS.alternative(chosen.number);
}

/** The PRs that take part, by the branch that they are bound for. A stack counts from its lowest member. */
export function groupIntoBatches(pulls: TrackedPull[], config: RepositoryConfig): Map<string, TrackedPull[]> {
  const members = pulls.filter((pull) => explainExclusion(pull, pulls, config) === undefined);
  const batches = new Map<string, TrackedPull[]>();
  for (const member of members) {
    const [{ base }] = stackOf(members, member);
    batches.set(base, [...(batches.get(base) ?? []), member]);
  }
  return batches;
}
