import { repositorySchema } from "../../config/schema/repository.ts";
import type { Agent, Issue, Thread } from "../model/documents.ts";
import type { EffectRequest, ThreadEffectType } from "../model/effects.ts";
import { FORMAT } from "../model/format.ts";
import type { IssueContext } from "../model/inputs.ts";
import { getFamily, getNextAction, getThread, isMerged, isSettled } from "../model/state.ts";
import { buildWorkerNeeds, getLastWorker, getRequiredTags } from "../model/worker-needs.ts";
import { advanceTasks } from "../plans/advancing.ts";
import { getPlanThreads } from "../plans/tasks.ts";
import { planBatchRefresh, planSearch, planStacks } from "../repository/decide.ts";
import { advanceReviews, listReviewEffects } from "../review/rules.ts";
import { IssueDraft } from "./draft.ts";
import { onIdle } from "./fixes.ts";
import { applyObservation } from "./observations.ts";
import { advanceWaits, hasResult, listExternalWaits } from "./waits.ts";

/** Changes that follow each other within this time share one edit of the status comment. */
const EDIT_DELAY_MS = 500;
/** The first comment waits this long for the agent to start, which saves the edit from `queued` to `working`. */
const START_DELAY_MS = 3000;

/** A draft of the stored document, or of a new one, updated with the state on GitHub. */
export function createDraft(stored: Issue | undefined, issueContext: IssueContext | undefined, now: number) {
  if (!issueContext) return stored && new IssueDraft(stored, now);
  const { key, installation, isPull, config, observed } = issueContext;
  const issue: Issue = stored ?? {
    format: FORMAT,
    key,
    installation,
    isPull,
    observed: { at: 0, open: true, labels: [] },
    config: repositorySchema.parse({}),
    threads: [],
    counter: 0,
    postedTopics: [],
  };
  const draft = new IssueDraft({ ...issue, installation, config: config ?? issue.config }, now);
  applyObservation(draft, observed);
  return draft;
}

const same = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other);
/** `ci` and `stuckHead` are only for the dashboard, so like a clock they are no change of the thread. */
const withoutClocks = (thread?: Thread) =>
  thread && {
    ...thread,
    touchedAt: 0,
    pull: { ...thread.pull, at: 0 },
    checks: { ...thread.checks, ci: undefined },
    stuckHead: undefined,
  };

/** Derives runs, status edits and other effects from how the threads changed, so that no rule can forget one. */
export function finishDecision(stored: Issue | undefined, draft: IssueDraft) {
  const { issue, now } = draft;
  const isUnchanged = stored
    ? same(stored, issue)
    : issue.threads.length === 0 && !issue.addedToBatch && !issue.accepted && !issue.review;
  if (isUnchanged && draft.effects.length === 0) return undefined;
  for (const thread of issue.threads) {
    const before = getThread(stored, thread.id);
    if (before && getNextAction(before) !== "idle" && getNextAction(thread) === "idle") onIdle(draft, thread);
  }
  advanceReviews(draft);
  advanceTasks(draft);
  advanceWaits(draft, stored);
  const effects = [...draft.effects];
  const reviews = listReviewEffects(stored);
  effects.push(...listReviewEffects(issue).filter((one) => !reviews.some((other) => same(one, other))));
  const known = listExternalWaits(stored);
  if (listExternalWaits(issue).some((wait) => !known.includes(wait)))
    effects.push({ effect: { type: "recheck" } });
  const statuses = new Set<number>();
  for (const thread of issue.threads) {
    const before = getThread(stored, thread.id);
    const isRetagged =
      stored && !isSettled(thread) && !same(getRequiredTags(stored.config), getRequiredTags(issue.config));
    if (same(withoutClocks(before), withoutClocks(thread)) && !isRetagged) continue;
    thread.touchedAt = now;
    const existing = stored && before ? getWantedEffects(stored, before).map(({ identity }) => identity) : [];
    effects.push(...getWantedEffects(issue, thread).filter(({ identity }) => !existing.includes(identity)));
    if ((hasResult(thread) && !(before && hasResult(before))) || affectsPullSlots(before, thread))
      effects.push({ effect: { type: "notify-waiting" } });
    statuses.add(issue.key.number);
    // A status compares alternatives, and names the unmerged tasks that its own builds on.
    const tasks =
      before?.pull?.state === thread.pull?.state ? [] : getPlanThreads(issue, thread.planTask?.plan);
    for (const { pull } of [...getFamily(issue, thread), ...tasks]) if (pull) statuses.add(pull.number);
  }
  if (!same([stored?.batchStatus, stored?.verdict], [issue.batchStatus, issue.verdict]))
    statuses.add(issue.key.number);
  effects.push(...planRepositoryJobs(stored, issue, now));
  const isStarting = !stored?.threads.length && issue.threads.some((one) => getNextAction(one) === "run");
  const at = now + (isStarting ? START_DELAY_MS : EDIT_DELAY_MS);
  for (const number of statuses) effects.push({ effect: { type: "status", number }, at });
  return { document: issue, effects, auditEntry: draft.auditEntry };
}

/** The effects that a thread waits for. `identity` changes when an effect must be added again. */
function getWantedEffects({ key, config }: Issue, thread: Thread) {
  const { id, hold, pull, queue, runs, work, agent } = thread;
  const wanted: (EffectRequest & { identity: string })[] = [];
  const want = (type: ThreadEffectType, state: unknown[], more: Omit<EffectRequest, "effect"> = {}) =>
    wanted.push({ effect: { type, thread: id }, ...more, identity: [type, state, more.needs].join(" ") });
  const onWorker = (harness?: string) => ({
    needs: buildWorkerNeeds(getRequiredTags(config, thread), harness),
    prefers: getLastWorker(thread),
  });
  const withAgent = ({ harness }: Agent) => ({
    ...onWorker(harness),
    slot: { name: `repo/${key.repo}`, limit: config.concurrency },
  });

  const step = getNextAction(thread);
  const [question] = thread.questions.queue;
  if (step === "run")
    want(step, [runs.length, queue[0]?.id, work?.files], withAgent(queue[0]?.agent ?? agent));
  if (step === "verify") want(step, [thread.publishing.pending?.id], onWorker());
  if (step === "publish") want(step, [thread.publishing.pending?.id]);
  if (question) want("ask", [question.id], withAgent(agent));
  if (hold && "until" in hold) want("wake", [hold.until], { at: hold.until });
  if (hold?.state === "settled" && (["merged", "not-picked"].includes(hold.why) || pull?.state === "closed"))
    want("settle", [hold.why, step, pull?.number, pull?.state]);
  return wanted;
}

function planRepositoryJobs(stored: Issue | undefined, issue: Issue, now: number): EffectRequest[] {
  if (same(getBatchInputs(stored), getBatchInputs(issue))) return [];
  const merged = issue.threads.filter(isMerged).map(({ id }) => id);
  // A merge outdates checks by moving its base. That push has its own webhook, and reconciling finds a missed one.
  return same(getBatchInputs(stored, merged), getBatchInputs(issue, merged))
    ? [planStacks(issue.installation, now), planSearch(issue.installation, now)]
    : planBatchRefresh(issue.installation, now);
}

/** What the repository's stacks and batches depend on, besides GitHub. */
function getBatchInputs(issue: Issue | undefined, except: string[] = []) {
  const threads = issue?.threads.filter(({ id, pull }) => pull && !except.includes(id)) ?? [];
  const inputs = threads.map((one) => [
    one.pull?.number,
    one.checks.verdict,
    one.hold?.state,
    one.stack.needsRetarget,
  ]);
  return [issue?.addedToBatch, issue?.rerunRequestedAt, issue?.verdict, inputs];
}

/** Whether the slots of `max-open-prs` must be counted again. */
function affectsPullSlots(before: Thread | undefined, { pull, hold, waits }: Thread): boolean {
  if (before?.pull?.state !== pull?.state) return true;
  if (!before || pull?.state === "open") return false;
  return Boolean((hold && !before.hold) || (waits.blocked && !before.waits.blocked));
}
