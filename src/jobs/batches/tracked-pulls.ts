import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { readConfigOf } from "../../github/config/read.ts";
import { listOpenPulls, type OpenPull, stackOf } from "../../github/pulls/open-pulls.ts";
import type { Issue, Thread } from "../../threads/model/documents.ts";
import { OUTSIDE } from "../../threads/wording/repository/batch.ts";
import { configMistakes } from "../../threads/wording/notices.ts";
import { findingOf } from "../../checks/verdict.ts";
import { type Errand, Stuck } from "../job.ts";

/** An open PR, with what Coppice knows of it. */
export interface Known extends OpenPull {
  issue?: Issue;
  thread?: Thread;
}

export async function knownOf<Pull extends { number: number }>({ engine, task }: Errand, pull: Pull) {
  const issue = await engine.store.read(await engine.keyOf(task.key.repo, pull.number));
  return { ...pull, issue, thread: issue?.threads.find((thread) => thread.pull?.number === pull.number) };
}

export async function survey(job: Errand): Promise<Known[]> {
  return Promise.all((await listOpenPulls(await job.repository())).map((pull) => knownOf(job, pull)));
}

export async function fetchConfig(job: Errand): Promise<RepositoryConfig> {
  const reading = await readConfigOf(await job.repository());
  if ("problems" in reading) throw new Stuck(configMistakes(reading.problems));
  return reading.config;
}

export const standingOf = ({ thread, issue, head }: Known) => {
  const { batchStatus: standing } = thread ?? issue ?? {};
  return standing?.head === head ? standing : undefined;
};

/** Whether a search has said anything of its head. */
export const isJudged = (pull: Known) => (standingOf(pull)?.kind ?? "outside") !== "outside";

/** The PR's own verdict, if it is about its head. */
export const ownVerdict = ({ thread, head }: Known) =>
  thread?.checks.verdict?.commit === head ? thread.checks.verdict : undefined;

/** A writer's asking for it. One by label lasts while the label is on. */
export function askedFor({ issue, number, labels }: Known, { together }: RepositoryConfig) {
  const entry = issue?.addedToBatch?.find(({ pull }) => pull === number);
  return entry?.byLabel && !labels.includes(together.label.toLowerCase()) ? undefined : entry;
}

/** Why the PR takes no part in its batch. Nothing when it does. */
export function whyOutside(pull: Known, all: Known[], config: RepositoryConfig): string | undefined {
  const asked = askedFor(pull, config);
  const { thread, branch, head } = pull;
  if (!thread) {
    if (!asked) return OUTSIDE.person(config.together.label);
    // A copy that `/fork` or `/stack` made holds this PR's commits, and stands in for it.
    const copy = all.find(
      (other) =>
        other.issue?.key.number === pull.number && other.thread && !other.draft && other.base !== branch,
    );
    if (copy) return OUTSIDE.copied(copy.number);
    if (branch !== undefined) return undefined;
    if (asked.commit !== head) return OUTSIDE.moved;
    return config.verify === "ci" && !config.together.outsiders ? OUTSIDE.ci : undefined;
  }
  if (pull.draft && !asked) return OUTSIDE.draft;

  const rivals = all.filter(
    (other) => other.thread?.family === thread.family && (!other.draft || askedFor(other, config)),
  );
  const rank = (rival: Known) => {
    const { hold } = rival.thread ?? {};
    if (hold?.state === "settled" && hold.why === "not-picked") return -1;
    const verdict = ownVerdict(rival);
    return askedFor(rival, config)?.at ?? Number(verdict !== undefined && findingOf(verdict) === "passed");
  };
  const age = (rival: Known) => rival.thread?.id ?? "";
  const [chosen = pull] = rivals.toSorted(
    (one, other) => rank(other) - rank(one) || age(one).localeCompare(age(other)),
  );
  return chosen === pull ? undefined : OUTSIDE.alternative(chosen.number);
}

/** The PRs that take part, by the branch that they are bound for. A stack counts from its lowest member. */
export function batchesOf(pulls: Known[], config: RepositoryConfig): Map<string, Known[]> {
  const members = pulls.filter((pull) => whyOutside(pull, pulls, config) === undefined);
  const batches = new Map<string, Known[]>();
  for (const member of members) {
    const [{ base }] = stackOf(members, member);
    batches.set(base, [...(batches.get(base) ?? []), member]);
  }
  return batches;
}
