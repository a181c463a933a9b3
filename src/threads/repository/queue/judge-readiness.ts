// Whether an open PR meets every rule that could refuse its merge.

import { duration } from "../../../config/schema/units.ts";
import type { RepositoryConfig } from "../../../config/schema/repository.ts";
import { STOP_REASONS } from "../../wording/repository/landing-reasons.ts";
import { RULE_STOPS, RULE_WAITS } from "../../wording/repository/landing-rules.ts";
import type { Entry, Queue, Seen, State, Wait } from "./documents.ts";
import { type CheckFacts, judgeHeadChecks } from "./judge-checks.ts";
import { isThreadsOwn, leave, listPullWaits, type ShownPull } from "./judge-pull.ts";
import { listReviewWaits, type ReviewRules } from "./reviews.ts";
import { followsFrom } from "./selection.ts";

type MergeMethod = NonNullable<RepositoryConfig["land"]["method"]>;

/** How PRs may be merged into the base. */
export interface BaseRules extends ReviewRules {
  /** In the order of GitHub's own button. */
  methods: MergeMethod[];
  /** It has GitHub's merge queue. */
  queue: boolean;
  /** That queue would wait for ever for Coppice's checks. */
  isQueueUnanswered: boolean;
  signatures: boolean;
  restricted: boolean;
  strict: boolean;
  /** A push to an approved PR may void the approval. */
  voidsApprovals: boolean;
}

export interface ReadinessFacts {
  now: number;
  config: RepositoryConfig;
  rules: BaseRules;
  pull: ShownPull;
  checks: CheckFacts;
  /** GitHub's own view. It has no `decision` where no review is required. */
  shown: { decision: string | null; isBlocked: boolean };
  /** The last review of each reviewer who counts. */
  reviews: { state: string; commit: string | null; isBot: boolean }[];
  unresolved: number;
  isUnsigned: boolean;
  /** Its round passed with an acceptance, which has ended. */
  hasLostAcceptance: boolean;
  /** Of the PRs that it needs, those that are not in the queue, and those that have reached the base without it. */
  absent: number[];
  alreadyLanded: number[];
}

export const chooseMethod = ({ land }: RepositoryConfig, { methods }: BaseRules) =>
  land.method ?? methods[0] ?? "merge";

/** A rule that no wait can meet. */
function findObstacle({ base }: Queue, entry: Entry, facts: ReadinessFacts): string | undefined {
  const { number, command } = entry;
  const { config, rules, pull, reviews } = facts;
  const { methods } = rules;
  const method = chooseMethod(config, rules);
  const isApproved = reviews.some(
    ({ state, commit, isBot }) =>
      state === "APPROVED" && !isBot && (commit === entry.head || followsFrom(pull, commit ?? "")),
  );
  if (!command && config.land.auto !== "approved") return STOP_REASONS.autoOff(number);
  if (!command && !isApproved) return STOP_REASONS.approvalEnded(number);
  if (facts.hasLostAcceptance) return RULE_STOPS.acceptanceEnded(number);
  if (rules.isQueueUnanswered) return RULE_STOPS.queueWantsOurChecks;
  if (rules.queue && pull.nativeStack !== undefined) return RULE_STOPS.queuedNativeStack(number);
  if (!rules.queue && rules.restricted) return RULE_STOPS.restricted(base);
  if (!rules.queue && !methods.includes(method))
    return methods.length > 0 ? RULE_STOPS.method(method, base, methods) : RULE_STOPS.noMethod(base);
  if (facts.isUnsigned) return RULE_STOPS.unsigned(number, base);
  const isPushedHere = config.verify === "ci" && pull.branch === undefined;
  return isPushedHere && !config.together.outsiders ? STOP_REASONS.outsider(number) : undefined;
}

function listReviewerWaits(entry: Entry, facts: ReadinessFacts, isStacked: boolean): Wait[] {
  const { number, asOne, command } = entry;
  const { rules, pull, shown, reviews, unresolved } = facts;
  const decision = isStacked ? null : shown.decision;
  const reviewed = {
    number,
    head: pull.head,
    isUpdated: pull.head !== entry.head,
    decision,
    reviews,
    unresolved,
  };
  // The rules hold for the integration PR. Neither that nor one writer's approval gets around another's objection.
  const texts = asOne ? [] : listReviewWaits(rules, reviewed);
  if ((asOne || !command) && reviews.some(({ state }) => state === "CHANGES_REQUESTED"))
    texts.push(RULE_WAITS.changes(number));
  return [...new Set(texts)].map((text) => ({ on: "people", text }));
}

/** A wait that should be short, and outlasts the deadline, is one for people to look into. */
function toState({ state }: Entry, waits: Wait[], now: number, deadline: number): State {
  if (waits.length === 0) return { is: "ready" };
  const since = state.is === "waiting" ? state.since : now;
  const isOverdue = now >= since + deadline;
  const limit = (wait: Wait): Wait =>
    isOverdue
      ? { ...wait, on: "people" }
      : { ...wait, until: Math.min(wait.until ?? Infinity, since + deadline) };
  return { is: "waiting", since, waits: waits.map((wait) => (wait.on === "people" ? wait : limit(wait))) };
}

/** When the queue first saw this head of the PR. */
export const getFirstSight = ({ seen }: Entry, head: string, now: number) =>
  seen?.head === head ? seen.since : now;

export function judgeReadiness(
  queue: Queue,
  known: Entry,
  facts: ReadinessFacts,
): Pick<Entry, "state" | "seen" | "needs"> {
  const { now, config, rules, pull, checks, reviews, absent } = facts;
  const { head, base, nativeStack } = pull;
  const needs = known.needs.filter((number) => !facts.alreadyLanded.includes(number));
  const entry = { ...known, needs };
  const deadline = duration.parse(config.together.deadline);
  const since = getFirstSight(entry, head, now);
  // GitHub judges each PR of a native stack by the stack's base.
  const isStacked = base !== queue.base && nativeStack === undefined;
  const judged = judgeHeadChecks(entry, checks, { base: queue.base, head, since, isStacked, now, deadline });
  const seen: Seen = {
    head,
    since,
    base,
    tip: queue.tip,
    owner: isThreadsOwn(pull) ? "thread" : pull.branch === undefined ? "outsider" : "person",
    nativeStack,
    pushVoidsApproval: rules.voidsApprovals && reviews.some(({ state }) => state === "APPROVED"),
    isBehind: pull.behind,
    isBlocked: !isStacked && !entry.asOne && facts.shown.isBlocked,
    hasFailures: checks.compared.some(({ state }) => state === "failed" || state === "stopped"),
    excused: judged.excused,
  };
  const obstacle = findObstacle(queue, entry, facts);
  if (obstacle) return { needs, seen, state: leave(obstacle) };
  if ("why" in judged) return { needs, seen, state: leave(judged.why) };
  const own = listPullWaits(queue, entry, pull, absent);
  // While its head is about to move, the checks and reviews of the present one say nothing.
  const waits = own.some(({ on }) => on === "coppice")
    ? own
    : [...own, ...judged.waits, ...listReviewerWaits(entry, facts, base !== queue.base)];
  return { needs, seen, state: toState(entry, waits, now, deadline) };
}
