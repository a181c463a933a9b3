// The open PRs that a digest is about, as far as the documents know them.

import type { BatchReport } from "../../model/batch-status.ts";
import type { Issue } from "../../model/documents.ts";
import { getSettleReason } from "../../model/state.ts";
import { getPrerequisites } from "../../plans/tasks.ts";
import type { TrackedPull } from "../../repository/batch.ts";
import type { RepositoryDocument } from "../../repository/decide.ts";
import { getHead, hasEnded, listEntries } from "../../repository/landings.ts";
import type { Entry } from "../../repository/queue/documents.ts";

export interface KnownPull extends Pick<
  TrackedPull,
  "number" | "title" | "head" | "base" | "issue" | "thread"
> {
  draft: boolean;
  /** The PRs that must land before it. */
  after: number[];
  /** Its place in a landing queue. */
  entry?: Entry;
}

export interface PullFacts {
  document: RepositoryDocument | undefined;
  /** Those that have an open thread, changed lately, or belong to `listTrackedNumbers`. */
  issues: Issue[];
  /** The latest first. They hold the title and the parent of a person's PR in a batch. */
  reports: BatchReport[];
  /** GitHub's list of open PRs, if the reader can ask for it. It overrules the documents. */
  open?: Pick<TrackedPull, "number" | "title" | "head" | "base" | "draft">[];
}

const listQueued = (document: RepositoryDocument | undefined) =>
  (document?.queues ?? []).flatMap((queue) =>
    listEntries(queue).flatMap((entry) => (hasEnded(entry) ? [] : { entry, base: queue.base })),
  );

/** The PRs that are in a batch or a landing queue, or have left one. They need not have an open thread. */
export function listTrackedNumbers(document: RepositoryDocument | undefined): number[] {
  const pulls = [
    ...(document?.heads.filter(({ state }) => state !== "outside") ?? []),
    ...listQueued(document).map(({ entry }) => entry),
    ...(document?.departures.filter(({ why }) => why !== undefined) ?? []),
  ];
  return [...new Set(pulls.map(({ number }) => number))];
}

function listThreadPulls(issue: Issue): KnownPull[] {
  return issue.threads.flatMap((thread) => {
    const { pull, name, task, base, stack } = thread;
    // These two are about to be closed.
    const isOver = ["merged", "not-picked"].includes(getSettleReason(thread) ?? "");
    if (pull?.state !== "open" || isOver) return [];
    // A closed prerequisite stays listed: its commits are in this PR, which therefore cannot land.
    const before = getPrerequisites(issue, thread, "all").flatMap(({ pull: other }) =>
      other && other.state !== "merged" ? other.number : [],
    );
    const { number, head, draft = false } = pull;
    const after = [...new Set([...before, stack.parent ?? []].flat())];
    return { number, title: name ?? task.title, head, base: base.branch ?? "", draft, after, issue, thread };
  });
}

/** The open PRs of one issue's threads, with their places in the landing queues. */
export function listIssuePulls(issue: Issue, document: RepositoryDocument | undefined): KnownPull[] {
  const queued = listQueued(document);
  return listThreadPulls(issue).map((pull) => ({
    ...pull,
    entry: queued.find(({ entry }) => entry.number === pull.number)?.entry,
  }));
}

function findInReports(reports: BatchReport[], number: number) {
  const [found] = reports.flatMap(({ base, members }) =>
    members.flatMap((member) => (member.number === number ? { ...member, base: base.branch } : [])),
  );
  return found;
}

/** Undefined if nothing shows that it is still open. */
function findPersonsPull(
  { document, issues, reports, open }: PullFacts,
  number: number,
): KnownPull | undefined {
  const queued = listQueued(document).find(({ entry }) => entry.number === number);
  const shown = open?.find((one) => one.number === number);
  const tracked = document?.heads.findLast((one) => one.number === number);
  const head = shown?.head ?? (queued && getHead(queued.entry)) ?? tracked?.head;
  if (head === undefined) return undefined;
  const reported = findInReports(reports, number);
  const { base = "", on } = reported ?? {};
  const { title = "" } =
    queued?.entry ?? reported ?? document?.departures.find((one) => one.number === number) ?? {};
  const issue = issues.find(({ key }) => key.number === number);
  return { number, title, head, base: queued?.base ?? base, draft: false, after: on ? [on] : [], issue };
}

/** Oldest first. */
export function listKnownPulls(facts: PullFacts): KnownPull[] {
  const { document, issues, open } = facts;
  const ofThreads = new Set(issues.flatMap(({ threads }) => threads.map(({ pull }) => pull?.number)));
  const ofPeople = listTrackedNumbers(document)
    .filter((number) => !ofThreads.has(number))
    .flatMap((number) => findPersonsPull(facts, number) ?? []);
  const queued = listQueued(document);
  return [...issues.flatMap(listThreadPulls), ...ofPeople]
    .flatMap((pull) => {
      const shown = open ? open.find(({ number }) => number === pull.number) : pull;
      if (!shown) return [];
      const { head, draft, title } = shown;
      const { entry, base = shown.base } = queued.find((one) => one.entry.number === pull.number) ?? {};
      const after = entry?.needs ?? pull.after;
      return { ...pull, title: pull.thread ? pull.title : title, head, base, draft, entry, after };
    })
    .toSorted((one, other) => one.number - other.number);
}
