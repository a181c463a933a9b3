import type { Performed } from "../../engine/queue/run-effect.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { MOST_STRAYS } from "../../threads/plans/ownership.ts";
import { stepOf } from "../../threads/model/state.ts";
import { stillMarked } from "../../threads/wording/plans.ts";
import { catchUp } from "../work/catch-up.ts";
import { check } from "./run-checks.ts";
import { elsewhere, type Job, Stuck, type Workshop } from "../job.ts";
import { clearForPush } from "./push-guard.ts";
import { stillMarkedIn } from "../work/prerequisites.ts";
import { removedByRepairs } from "../work/pending-merge.ts";
import { Site } from "../work/stored-work.ts";
import { tagsOf } from "../../threads/model/worker-needs.ts";
import { straysOf } from "./out-of-scope-files.ts";
import { issueEffect, failThread } from "../effect.ts";
import { adoptPulls } from "../issue/adopt-pulls.ts";

async function verify(job: Job, workshop: Workshop): Promise<Performed> {
  const {
    id,
    publishing: { pending: delivery },
    work,
    checks: { verdict: last },
  } = job.thread;
  const wanted = (thread: Thread) =>
    stepOf(thread) === "verify" && thread.publishing.pending?.round === delivery?.round;
  if (!delivery || !work || !wanted(job.thread)) return undefined;

  const site = await Site.open(job, workshop);
  const rules = await site.rules();
  const { config, commands } = rules;
  const moved = elsewhere(workshop, tagsOf(config, job.thread));
  if (moved) return job.dispatch({ type: "configured", config }).then(() => moved);
  const caughtUp = await catchUp(site, work);
  if (!caughtUp) return undefined;
  const marked = await stillMarkedIn(site, caughtUp.work.head);
  if (marked.length > 0) throw new Stuck(stillMarked(marked), { dropDelivery: true });
  const again = delivery.again === true;
  const base = await site.forkPoint(caughtUp.work.head, rules);
  const cleared = await clearForPush(site, rules, caughtUp, base);
  if ("reason" in cleared)
    throw new Stuck(cleared.reason, { state: "needs-you", dropDelivery: true, heldBack: true });
  const current = { ...caughtUp, ...cleared };
  const commit = current.work.head;
  const files = (await straysOf(site, current, base)).slice(0, MOST_STRAYS);
  if (files.length > 0 && !job.thread.planTask?.warned) {
    await job.dispatch({ type: "strayed", thread: id, round: delivery.round, files });
    return undefined;
  }
  const checked = await job.watching(wanted, async (signal) => {
    if (last?.commit === commit && !again) return last;
    return check(site, { commit, base, commands, again, signal }).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
  });
  if (!checked) return { wait: 0 };
  const verdict = { ...checked, strays: files.length > 0 ? files : undefined };
  await job.dispatch({
    type: "verified",
    thread: id,
    round: delivery.round,
    verdict,
    config,
    detected: commands.detected,
    rulesAt: rules.defaultTip,
    removed: await removedByRepairs(site, base, commit),
    ...current,
  });
  return undefined;
}

export const verifyEffect = issueEffect<"verify">({
  key: ({ thread }) => thread,
  queue: "checks",
  priority: "normal",
  tries: 12,
  whileLost: "drop",
  async run(job, workshop) {
    await adoptPulls(job);
    return verify(job, workshop);
  },
  giveUp: (job, error) => failThread(job, error, "run the checks"),
});
