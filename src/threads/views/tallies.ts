// What came of each harness's and model's work. docs/reference/budgets.md defines the figures.

import { getVerdictKind } from "../../checks/verdict.ts";
import type { Issue, Run, Thread } from "../model/documents.ts";
import { getThread } from "../model/state.ts";
import { formatDay, scaleUsage, sumUsage, type Usage } from "../model/usage.ts";
import { followsFrom } from "../repository/queue/selection.ts";

/** `unweighed` PRs have no test results for their head, so nothing could prove them. */
export const COUNTS = ["threads", "pulls", "merged", "closed", "proved", "unweighed", "fixRounds"] as const;
export type Counts = Record<(typeof COUNTS)[number], number>;

/** Without `model`, the harness chose one and Coppice did not see which. */
export interface Tally {
  harness: string;
  model?: string;
  counts: Partial<Counts>;
  usage?: Usage;
}

/** A thread counts on the day of its first run, so that its cost and its result are always in the same period. */
export type DatedTally = Tally & { day: string };

function identifyAgent({ runs }: Thread, { agent, model }: Run) {
  // A run that sent no request has no model of its own.
  const sibling = runs.findLast(
    (other) => other.model && other.agent.harness === agent.harness && other.agent.model === agent.model,
  );
  return { harness: agent.harness, model: model ?? sibling?.model ?? agent.model };
}

function countResults(thread: Thread): Partial<Counts> {
  const { pull, fixes, checks } = thread;
  if (!pull) return { threads: 1 };
  const isOfHead = checks.verdict && followsFrom({ head: pull.head, thread }, checks.verdict.commit);
  const verdict = isOfHead ? checks.verdict : undefined;
  return {
    threads: 1,
    pulls: 1,
    merged: Number(pull.state === "merged"),
    closed: Number(pull.state === "closed"),
    proved: Number(verdict !== undefined && getVerdictKind(verdict) === "proved"),
    unweighed: Number(!verdict?.evidence),
    fixRounds: fixes.rounds,
  };
}

/** The thread whose PR gets a child's commits. */
const findOwner = (issue: Issue, { kind, delegation }: Thread) =>
  kind === "child"
    ? delegation?.by
        .map(({ repo, thread }) => (repo === issue.key.repo ? getThread(issue, thread) : undefined))
        .findLast((one) => one && !one.kind)
    : undefined;

const getSideUsage = ({ questions, sideUsage }: Thread) => [questions.usage, sideUsage];
const getAllUsage = (thread: Thread) => [...thread.runs.map(({ usage }) => usage), ...getSideUsage(thread)];

/**
 * One issue's part of the figures. A thread's result goes to the agent that last changed its code, and each run's cost
 * to the agent that ran it. What else was spent on the PR goes with the result, since the PR cost that too.
 */
export function listTallies(issue: Issue): DatedTally[] {
  const authored = issue.threads.flatMap((thread) => {
    const runs = thread.runs.filter(({ endedAt }) => endedAt !== undefined);
    const last = runs.findLast(({ outcome }) => outcome === "done") ?? runs.at(-1);
    return !thread.kind && runs[0] && last ? { thread, runs, last, day: formatDay(runs[0].startedAt) } : [];
  });
  const others = issue.threads.filter((thread) => !authored.some((one) => one.thread === thread));
  const listUsageFor = (owner?: Thread) =>
    others.filter((other) => findOwner(issue, other) === owner).flatMap(getAllUsage);
  const shared = scaleUsage(sumUsage([issue.sideUsage, ...listUsageFor(undefined)]), 1 / authored.length);
  return authored.flatMap(({ thread, runs, last, day }) => [
    {
      day,
      ...identifyAgent(thread, last),
      counts: countResults(thread),
      usage: sumUsage([...getSideUsage(thread), ...listUsageFor(thread), shared]),
    },
    ...runs.map((run) => ({ day, ...identifyAgent(thread, run), counts: {}, usage: run.usage })),
  ]);
}

/** One row for each harness and model, those with the most PRs first. */
export function sumTallies(all: Tally[]): (Tally & { counts: Counts })[] {
  const rows = new Map<string, Tally & { counts: Counts }>();
  for (const { harness, model, counts, usage } of all) {
    const name = JSON.stringify([harness, model]);
    const none = { threads: 0, pulls: 0, merged: 0, closed: 0, proved: 0, unweighed: 0, fixRounds: 0 };
    const row = rows.get(name) ?? { harness, model, counts: none };
    for (const count of COUNTS) row.counts[count] += counts[count] ?? 0;
    rows.set(name, { ...row, usage: sumUsage([row.usage, usage]) });
  }
  return [...rows]
    .toSorted(
      ([name, one], [otherName, other]) =>
        other.counts.pulls - one.counts.pulls || name.localeCompare(otherName),
    )
    .map(([, row]) => row);
}
