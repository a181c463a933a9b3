import { getHead, hasEnded, listEntries } from "../landings.ts";
import type { Entry, Landings, Queue } from "./documents.ts";

type Queues = Pick<Landings, "queues">;

/** The commit on which a check that fails on a PR is compared with the same check. */
export const getComparedTip = ({ round, tip }: Queue) => round?.firstTip ?? tip;

const getCommits = (queue: Queue, entry: Entry): string[] =>
  hasEnded(entry) ? [] : [getHead(entry), ...(entry.seen?.hasFailures ? [getComparedTip(queue)] : [])];

/** Every commit on which a PR in a queue waits for CI. One that is ready gets a new look before its merge. */
export const listAwaitedCommits = ({ queues }: Queues): string[] =>
  queues.flatMap((queue) =>
    listEntries(queue).flatMap((entry) => (entry.state.is === "ready" ? [] : getCommits(queue, entry))),
  );

/** The PRs in the queues for which a result of CI on a commit is news. */
export const findPullsAtCommit = ({ queues }: Queues, commit: string): number[] =>
  queues.flatMap((queue) =>
    listEntries(queue).flatMap((entry) => (getCommits(queue, entry).includes(commit) ? entry.number : [])),
  );
