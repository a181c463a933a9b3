import type { Verdict } from "../../checks/verdict.ts";
import type { Issue, Thread } from "../model/documents.ts";
import { getFamily, isSettled } from "../model/state.ts";

/** Each pair takes a run of the checks, so only the oldest alternatives are compared. */
const MAX_COMPARED = 5;

const getPublishedVerdict = ({ checks: { verdict }, pushed }: Thread) =>
  verdict?.commit === pushed && verdict?.evidence && !verdict.byCi ? verdict : undefined;

const hasOwnTests = ({ evidence }: Verdict) => Boolean(evidence?.proving.length || evidence?.changed.length);

/** How a thread's commit fares on the tests of another's, if that is known of their present commits. */
export const getResultOnOther = (thread: Thread, other: Thread) =>
  thread.checks.onOthers?.find(({ commit, theirs }) => commit === thread.pushed && theirs === other.pushed);

/** The pairs of alternatives in which the first has not yet been run on the tests of the second. */
export function listUncomparedPairs(issue: Issue) {
  return issue.threads.flatMap((thread) => {
    const family = getFamily(issue, thread)
      .filter((one) => !isSettled(one))
      .slice(0, MAX_COMPARED);
    const own = getPublishedVerdict(thread);
    if (!own || !family.includes(thread)) return [];
    return family.flatMap((other) => {
      const theirs = getPublishedVerdict(other);
      const isWanted = theirs && other !== thread && hasOwnTests(theirs) && !getResultOnOther(thread, other);
      return isWanted ? { thread, own, theirs } : [];
    });
  });
}

export function onCompared(
  issue: Issue,
  thread: Thread,
  result: NonNullable<Thread["checks"]["onOthers"]>[number],
) {
  const heads = getFamily(issue, thread).map(({ pushed }) => pushed);
  const kept = (thread.checks.onOthers ?? []).filter(
    ({ commit, theirs }) => commit === thread.pushed && heads.includes(theirs),
  );
  thread.checks.onOthers = [...kept.filter(({ theirs }) => theirs !== result.theirs), result];
}
