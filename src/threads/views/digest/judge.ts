// Whether an open PR is ready, needs a person, or is still under way.

import { failsOnBase, getVerdictKind, type Verdict } from "../../../checks/verdict.ts";
import { canRepair } from "../../issue/repairs.ts";
import { includesHead } from "../../model/batch-status.ts";
import { getState, isSettled } from "../../model/state.ts";
import { getHeadState } from "../../repository/batches/heads.ts";
import { listLiveProofs } from "../../repository/proofs.ts";
import type { RepositoryDocument } from "../../repository/decide.ts";
import { getHead } from "../../repository/landings.ts";
import type { Entry } from "../../repository/queue/documents.ts";
import { followsFrom } from "../../repository/queue/selection.ts";
import { PROBLEMS, UNDER_WAY } from "../../wording/digest/problems.ts";
import type { Problem, ReadyPull } from "./contract.ts";
import type { KnownPull } from "./pulls.ts";

/** The texts are Markdown. */
export type Judgement = { ready: ReadyPull["status"] } | { problem: Problem } | { underWay: string };

export interface CiProgress {
  failed: string[];
  isPending: boolean;
}

export function getVerdict({ thread, issue, head }: KnownPull): Verdict | undefined {
  const { verdict } = thread?.checks ?? issue ?? {};
  return verdict?.commit === head ? verdict : undefined;
}

function judgeEntry(pull: KnownPull, entry: Entry): Judgement {
  const { state } = entry;
  if (!followsFrom(pull, entry.head) && !followsFrom(pull, getHead(entry)))
    return { underWay: UNDER_WAY.newCommits };
  if (state.is !== "waiting") return { ready: "queued" };
  const texts = state.waits.map(({ text }) => text);
  const isForPeople = state.waits.some(({ on }) => on === "people");
  return isForPeople ? { problem: PROBLEMS.waitsInQueue(texts) } : { underWay: UNDER_WAY.inQueue(texts) };
}

/** Undefined if its own checks are no obstacle. A person's PR needs no verdict of its own. */
function judgeVerdict(pull: KnownPull): Judgement | undefined {
  const { thread } = pull;
  const verdict = getVerdict(pull);
  if (!verdict) return thread && { underWay: UNDER_WAY.unchecked };
  const kind = getVerdictKind(verdict);
  if (kind === "weakened") return { problem: PROBLEMS.weakened(verdict, thread !== undefined) };
  if (kind === "fails") return { problem: PROBLEMS.fails(verdict, thread !== undefined) };
  if (verdict.failedInCi && !failsOnBase(verdict))
    return { problem: PROBLEMS.failsInCi(verdict.failedInCi, thread !== undefined) };
  if (kind !== "unverified" || !thread) return undefined;
  const isToCome = verdict.unverified === "ci" && !verdict.stuckInCi;
  return isToCome ? { underWay: UNDER_WAY.ci } : { problem: PROBLEMS.unverified(verdict) };
}

function judgeBatch(pull: KnownPull, document: RepositoryDocument | undefined): Judgement {
  const { thread, issue, head } = pull;
  const state = getHeadState(document, pull);
  if (thread && !state && !issue?.config.together.enabled) return { ready: "alone" };
  // A green check outlives its proof for a short time, and the stored status for longer.
  const isProved = listLiveProofs(document).some(
    ({ pulls, outdatedAt }) => outdatedAt === undefined && includesHead(pulls, pull),
  );
  if (state === "green" && isProved) return { ready: "batch" };
  const { batchStatus: status } = thread ?? issue ?? {};
  if (state === "waiting" || status?.head !== head) return { underWay: UNDER_WAY.batch };
  if (status.kind === "passes" || status.kind === "joined") return { underWay: UNDER_WAY.batch };
  // With no merge named for it, its repair waits for other PRs.
  const awaitsRepair =
    (status.kind === "fails" || status.kind === "conflicts") &&
    !status.repair &&
    thread &&
    issue &&
    canRepair(thread, issue.config);
  if (status.kind === "blocked" || awaitsRepair) return { underWay: status.text };
  return { problem: PROBLEMS.inBatch(status, thread !== undefined) };
}

/** It looks at the PR alone, and not at those that it is stacked on. */
export function judgePull(
  pull: KnownPull,
  document: RepositoryDocument | undefined,
  ci?: CiProgress,
): Judgement {
  const { number, issue, thread, entry, draft } = pull;
  if (entry) return judgeEntry(pull, entry);
  if ((thread ?? issue)?.review) return { underWay: UNDER_WAY.review };
  if (thread && !isSettled(thread) && getState(thread) !== "in-review")
    return { underWay: UNDER_WAY.thread(getState(thread)) };
  const own = judgeVerdict(pull);
  if (own) return own;
  if (draft) return { underWay: UNDER_WAY.draft };
  if (thread?.init) return { problem: PROBLEMS.ownChecks() };
  const left = document?.departures.find((one) => one.number === number && followsFrom(pull, one.head));
  if (left?.why) return { problem: PROBLEMS.leftQueue(left.why) };
  if (ci?.failed.length) return { problem: PROBLEMS.failsInCi(ci.failed, thread !== undefined) };
  return ci?.isPending ? { underWay: UNDER_WAY.ci } : judgeBatch(pull, document);
}
