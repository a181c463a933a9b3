import { repositorySchema } from "../../config/schema/repository.ts";
import type { Issue, Thread } from "../model/documents.ts";
import { FORMAT } from "../model/format.ts";
import { IssueDraft } from "./draft.ts";
import type { PlannedEffect } from "../model/effects.ts";
import { onIdle } from "./fixes.ts";
import type { IssueContext } from "../model/inputs.ts";
import { applyObservation } from "./observations.ts";
import { advanceTasks } from "../plans/advancing.ts";
import { planBatchRefresh } from "../repository/decide.ts";
import { getFamily, isSettled, getStep, getThread } from "../model/state.ts";
import { advanceWaits, hasResult, listExternalWaits } from "./waits.ts";
import type { AuditEntry } from "../model/audit.ts";
import { getLastWorker, buildWorkerNeeds, getRequiredTags } from "../model/worker-needs.ts";

/** Changes that follow each other within this time share one edit of the status comment. */
const EDIT_DELAY_MS = 500;

/** A draft of the stored document, or of a new one, updated with the state on GitHub. */
export function createDraft(
  stored: Issue | undefined,
  subject: IssueContext | undefined,
  now: number,
): IssueDraft | undefined {
  if (!subject) return stored && new IssueDraft(stored, now);
  const { key, installation, isPull, config, seen } = subject;
  const issue: Issue = stored ?? {
    format: FORMAT,
    key,
    installation,
    isPull,
    seen: { at: 0, open: true, labels: [] },
    config: repositorySchema.parse({}),
    threads: [],
    counter: 0,
    postedTopics: [],
  };
  const draft = new IssueDraft({ ...issue, installation, config: config ?? issue.config }, now);
  applyObservation(draft, seen);
  return draft;
}

const same = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other);
const withoutClocks = (thread?: Thread) =>
  thread && { ...thread, touchedAt: 0, pull: { ...thread.pull, at: 0 } };

/** Derives runs, status edits and other effects from how the threads changed, so that no rule can forget one. */
export function finishDecision(
  stored: Issue | undefined,
  draft: IssueDraft,
): { document: Issue; effects: PlannedEffect[]; deed?: AuditEntry } | undefined {
  const { issue, now } = draft;
  if (
    draft.effects.length === 0 &&
    (stored ? same(stored, issue) : issue.threads.length === 0 && !issue.addedToBatch)
  )
    return undefined;
  for (const thread of issue.threads) {
    const before = getThread(stored, thread.id);
    if (before && getStep(before) !== "idle" && getStep(thread) === "idle") onIdle(draft, thread);
  }
  advanceTasks(draft);
  advanceWaits(draft, stored);
  const effects = [...draft.effects];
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
    const had = stored && before ? getWantedEffects(stored, before) : [];
    effects.push(
      ...getWantedEffects(issue, thread).filter(
        (want) => !had.some(({ turn, effect }) => turn === want.turn && effect.type === want.effect.type),
      ),
    );
    if ((hasResult(thread) && !(before && hasResult(before))) || affectsPullSlots(before, thread))
      effects.push({ effect: { type: "notify-waiting" } });
    statuses.add(issue.key.number);
    for (const { pull } of getFamily(issue, thread)) if (pull) statuses.add(pull.number);
  }
  if (!same(stored?.batchStatus, issue.batchStatus)) statuses.add(issue.key.number);
  if (!same(getBatchInputs(stored), getBatchInputs(issue)))
    effects.push(...planBatchRefresh(issue.installation, now));
  const at = stored?.threads.length ? now + EDIT_DELAY_MS : undefined;
  for (const number of statuses) effects.push({ effect: { type: "status", number }, at });
  return { document: issue, effects, deed: draft.deed };
}

/** The effects that a thread waits for. `identity` changes when an effect must be planned again. */
function getWantedEffects({ key, config }: Issue, thread: Thread): (PlannedEffect & { turn: string })[] {
  const {
    id,
    hold,
    publishing: { pending: delivery },
    queue,
    runs,
    work,
    questions: { queue: questions },
  } = thread;
  const slot = { name: `repo/${key.repo}`, limit: config.concurrency };
  const step = getStep(thread);
  const wants: (PlannedEffect & { turn: string })[] = [];
  const tags = getRequiredTags(config, thread);
  const placed = (turn: string, harness?: string) => {
    const needs = buildWorkerNeeds(tags, harness);
    return { needs, prefers: getLastWorker(thread), turn: `${turn} ${needs.join()}` };
  };
  if (step === "run") {
    const { harness } = queue[0]?.agent ?? thread.agent;
    wants.push({
      effect: { type: "run", thread: id },
      slot,
      ...placed(`${runs.length} ${queue[0]?.id} ${work?.files}`, harness),
    });
  }
  if (step === "verify") wants.push({ effect: { type: step, thread: id }, ...placed(`${delivery?.round}`) });
  if (step === "publish") wants.push({ effect: { type: step, thread: id }, turn: `${delivery?.round}` });
  if (questions[0])
    wants.push({
      effect: { type: "ask", thread: id },
      slot,
      ...placed(`${questions[0].id}`, thread.agent.harness),
    });
  if (hold && "until" in hold)
    wants.push({ effect: { type: "wake", thread: id }, at: hold.until, turn: `${hold.until}` });
  if (
    hold?.state === "settled" &&
    (hold.why === "merged" || hold.why === "not-picked" || thread.pull?.state === "closed")
  ) {
    wants.push({
      effect: { type: "settle", thread: id },
      turn: `${hold.why} ${step} ${thread.pull?.number} ${thread.pull?.state}`,
    });
  }
  return wants;
}

/** What the repository's stacks and batches depend on, besides GitHub. */
function getBatchInputs(issue: Issue | undefined) {
  const threads = issue?.threads.filter(({ pull }) => pull) ?? [];
  const parts = threads.map(({ pull, checks: { verdict }, hold, stack: { needsRetarget: retarget } }) => [
    pull?.number,
    verdict,
    hold?.state === "settled",
    retarget,
  ]);
  return [issue?.addedToBatch, issue?.rerunRequestedAt, parts];
}

/** Whether the slots of `max-open-prs` must be counted again. */
function affectsPullSlots(before: Thread | undefined, { pull, hold, waits: { blocked } }: Thread): boolean {
  if (before?.pull?.state !== pull?.state) return true;
  if (pull?.state === "open") return false;
  return (
    before !== undefined &&
    ((!before.hold && hold !== undefined) || (!before.waits.blocked && blocked !== undefined))
  );
}
