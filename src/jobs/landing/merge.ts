import { enqueuePull, fetchMergeReply, mergePull, retargetPull } from "../../github/pulls/merges.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import { combine } from "../../merge/combine.ts";
import type { Settlement } from "../../merge/contract.ts";
import { planTogetherCheck } from "../../threads/repository/batches/heads.ts";
import { getEntry, getHead, listRoundEntries } from "../../threads/repository/landings.ts";
import type { Entry, Queue } from "../../threads/repository/queue/documents.ts";
import { judgeConfirmation, judgeRefusal, planMerge } from "../../threads/repository/queue/judge-merge.ts";
import { leave } from "../../threads/repository/queue/judge-pull.ts";
import { chooseMethod } from "../../threads/repository/queue/judge-readiness.ts";
import type { Step } from "../../threads/repository/queue/next-step.ts";
import { putAside, toChange } from "../../threads/repository/queue/plan-round.ts";
import { mergeSubject } from "../../threads/wording/merging.ts";
import { TOGETHER_CHECK_NAME } from "../../threads/wording/repository/batch.ts";
import { landingStoppedCheck, provedForLanding } from "../../threads/wording/repository/landing.ts";
import { STOP_REASONS, WAIT_REASONS } from "../../threads/wording/repository/landing-reasons.ts";
import { CHECK_NAME } from "../../threads/wording/verdict.ts";
import { fetchBatch } from "../batches/combining.ts";
import { showLandingPass } from "../batches/together-check.ts";
import { readTrackedPull } from "../batches/tracked-pulls.ts";
import { WaitingError } from "../batches/trials.ts";
import { pushCommit } from "../repo/push.ts";
import { isInHistory } from "../work/commits.ts";
import type { QueueBase } from "./base.ts";
import { toMembers } from "./verify.ts";

type MergeStep = Extract<Step, { type: "merge" }>;

/** A merge, a green check, and one more for a retarget or a second try. */
const WRITES_PER_MERGE = 3;
/** GitHub shows a push or a retarget on its PR after a moment. */
const SHOWN_MS = 250;
/** A wait for the quota that is no longer than this is not worth a comment. */
const SHORT_PAUSE_MS = 60_000;

const set = (base: QueueBase, entry: Entry, change: Partial<Entry>) =>
  base.change({ kind: "entries", changes: [toChange(entry, change)] });

/** The round keeps the PR, and looks at it again in a moment. */
async function waitToBeShown(base: QueueBase, entry: Entry) {
  const now = await base.job.engine.now();
  const wait = { on: "coppice", text: WAIT_REASONS.shown(entry.number), until: now + SHOWN_MS } as const;
  await base.change({ kind: "entries", changes: [putAside(entry, wait, now)], acted: true });
}

/** Takes the round's next PR one step towards its merge. */
export async function advanceMerge(base: QueueBase, queue: Queue, step: MergeStep): Promise<void> {
  const { job, repo } = base;
  const { entry, below } = step;
  const wait = await job.setAside(listRoundEntries(queue).length * WRITES_PER_MERGE);
  if (wait > 0 && queue.tip === step.round.firstTip) {
    const until = (await job.engine.now()) + wait;
    if (wait > SHORT_PAUSE_MS) await job.dispatch({ type: "queue-paused", base: base.branch, until });
    throw new WaitingError(wait);
  }
  const rules = await base.fetchRules(entry.number);
  const trial = await combine(await fetchBatch(job, repo, queue.tip, toMembers([...below, entry])));
  const merged =
    trial.kind === "combined"
      ? { ...trial, settled: trial.steps.flatMap(({ settled }) => settled) }
      : undefined;
  const isBehind =
    (rules.strict || entry.seen?.isBehind === true) &&
    !(await repo.mirror.isAncestor(queue.tip, getHead(entry)));
  const plan = planMerge(queue, step, { trial: merged, isBehind, toMergeQueue: rules.queue });
  if (await base.noteTip(queue)) return;
  if (plan.do === "give-up") return base.change(plan.change);
  if (plan.do === "send") return send(base, queue, step);
  if (plan.do === "update" && merged) return pushUpdate(base, queue, entry, merged);
  await retargetPull(repo.repository, entry.number, base.branch);
  return waitToBeShown(base, entry);
}

/** Pushes a merge of the base to a thread's branch, so that GitHub's own merge gives the tree that has passed. */
async function pushUpdate(
  base: QueueBase,
  queue: Queue,
  entry: Entry,
  merged: { commit: string; settled: Settlement[] },
) {
  const { job, repo } = base;
  const { issue, thread } = await readTrackedPull(job, entry);
  const from = getHead(entry);
  if (!issue || !thread || (await repo.fetchTip(thread.branch)) !== from) return waitToBeShown(base, entry);
  const subject = mergeSubject(base.branch, thread.branch);
  const commit = await repo.mirror.commit(merged.commit, [from, queue.tip], subject, repo.author);
  const settled = [...(entry.settled ?? []), ...merged.settled];
  // Both documents know the commit before its push, so that neither takes it for a person's.
  await job.dispatchTo(issue.key, {
    type: "updated-for-landing",
    thread: thread.id,
    from,
    to: commit,
    settled,
  });
  await set(base, entry, { settled, update: { commit, issue: issue.key.number, thread: thread.id } });
  if (!base.queue?.round) return;
  const result = await pushCommit(repo, commit, thread.branch, { create: false });
  if (result.kind === "refused")
    return set(base, entry, { state: leave(STOP_REASONS.notUpdated(entry.number, result.reason)) });
  await waitToBeShown(base, entry);
  // If it has left during the push, its thread may have looked for the commit too early.
  if (!base.queue || !getEntry(base.queue, entry.number)?.update)
    await job.engine.addEffect(issue.key, { effect: { type: "verify-update", thread: thread.id } });
}

/** Where the base requires `coppice / agent`, the thread must verify the head that the queue has pushed. */
export async function verifyUpdateIfRequired(
  base: QueueBase,
  { number, update }: Entry,
  head: string | undefined,
) {
  if (!update || update.commit !== head) return;
  const { engine, claim } = base.job;
  const key = { repo: claim.key.repo, number: update.issue };
  if ((await base.fetchRules(number)).required.some(({ name }) => name === CHECK_NAME))
    await engine.addEffect(key, { effect: { type: "verify-update", thread: update.thread } });
}

async function send(base: QueueBase, queue: Queue, { round, entry, below }: MergeStep) {
  const { job, repo, settings } = base;
  const { number } = entry;
  const rules = await base.fetchRules(number);
  const isRequired = rules.required.some(({ name }) => name === TOGETHER_CHECK_NAME);
  const all = [...below, entry];
  if (isRequired)
    await base.change({ kind: "entries", changes: all.map((one) => toChange(one, { isGreen: true })) });
  const shown = { kind: "passes", fingerprint: `landing ${round.id}`, detail: "" } as const;
  const text = provedForLanding(base.branch, round);
  for (const one of all)
    await showLandingPass(job, { ...shown, number: one.number, head: getHead(one), text }, { isRequired });

  // From here on a stop waits for GitHub's answer. One that came first is obeyed.
  const sent = { is: "merging", since: await job.engine.now() } as const;
  await base.change({ kind: "sending", round: round.id, number, since: sent.since });
  const current = base.queue && getEntry(base.queue, number);
  if (current?.state.is !== "merging") {
    // If the round has ended, the checks may have been taken back before they were written.
    for (const one of isRequired && !base.queue?.round ? all : []) {
      const check = landingStoppedCheck({ number: one.number, head: getHead(one) });
      await job.engine.addEffect(job.claim.key, planTogetherCheck(job.installation, check));
    }
    return;
  }
  const pull = { number, head: getHead(entry) };
  const onRefusal = async (refusal: string) =>
    base.change(judgeRefusal(queue, current, refusal, await job.engine.now()));
  if (rules.queue) {
    const refusal = await enqueuePull(repo.repository, pull);
    if (refusal) return onRefusal(refusal);
    return set(base, entry, { state: { is: "enqueued", tip: queue.tip }, lookedAt: sent.since });
  }
  const reply = await mergePull(repo.repository, pull, chooseMethod(settings.config, rules));
  if ("refusal" in reply) return onRefusal(reply.refusal);
  return set(base, entry, { state: { ...sent, ...("commit" in reply ? reply : { id: reply.pending }) } });
}

/** Finds out what became of a merge that GitHub may have made. */
export async function confirmMerge(base: QueueBase, queue: Queue, entry: Entry): Promise<void> {
  const { job, repo } = base;
  const { repository, mirror } = repo;
  const { number, state } = entry;
  const now = await job.engine.now();
  const { commit: known, id } = state.is === "merging" ? state : {};
  const shown = async () => {
    const { mergeCommit } = await fetchPull(repository, number);
    return mergeCommit ? { commit: mergeCommit } : undefined;
  };
  const reply = known
    ? { commit: known }
    : ((id ? await fetchMergeReply(repository, number, id) : undefined) ?? (await shown()));
  const commit = reply && "commit" in reply ? reply.commit : undefined;
  const tip = commit ? await base.fetchTip() : queue.tip;
  const tree = commit && (await isInHistory(mirror, commit, tip)) ? await mirror.tree(commit) : undefined;
  const into = commit && !tree ? (await fetchPull(repository, number)).base : base.branch;
  const mergedInto = into === base.branch ? undefined : into;
  await base.change(judgeConfirmation(queue, entry, { now, reply, tip, tree, mergedInto }));
}
