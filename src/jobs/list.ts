import { messageOf } from "../config/error.ts";
import type { Performed, Task } from "../engine/perform.ts";
import { react } from "../github/comments.ts";
import { isRefusal } from "../github/errors.ts";
import { type Effect, type EffectOf, queueOf } from "../threads/effects.ts";
import { activeRun, questionName, runName } from "../threads/state.ts";
import { HALTS } from "../threads/wording/batch.ts";
import { gaveUp } from "../threads/wording/notices.ts";
import { adoptPulls } from "./adoption.ts";
import { ask } from "./ask.ts";
import { attempt } from "./attempt.ts";
import { retirePull } from "./bases.ts";
import { batches } from "./batches/batches.ts";
import { haltBatches } from "./batches/halt.ts";
import { outdated } from "./batches/outdated.ts";
import { stacks } from "./batches/stacks.ts";
import { together } from "./batches/telling.ts";
import { changeAccess, mindingAccess, whileLost } from "./access.ts";
import { labels } from "./labels.ts";
import { round } from "./round.ts";
import { takeCensus } from "./census.ts";
import { ci } from "./ci.ts";
import { diff } from "./diff.ts";
import { Errand, Job, RepositoryJob, type Services, Stuck, type Workshop } from "./job.ts";
import { giveUpLanding, land } from "./landing/land.ts";
import { landingId, requestLanding } from "./landing/request.ts";
import { stopLanding } from "./landing/stop.ts";
import { finalUsageOf } from "./meter.ts";
import { notice } from "./notice.ts";
import { countOpenPulls, freePlaces } from "./places.ts";
import { publish } from "./publish.ts";
import { raise } from "./raise.ts";
import { recheck } from "./recheck.ts";
import { botReviews } from "./review-bots.ts";
import { run } from "./run.ts";
import { isForSchedules, performForSchedules } from "./schedules/list.ts";
import { requestSchedule } from "./schedules/request.ts";
import { separate } from "./separate.ts";
import { settle } from "./settle.ts";
import { status } from "./status.ts";
import { verify } from "./verify.ts";

function triesOf({ effect }: Task): number {
  // A question that fails may have cost money each time.
  if (effect.type === "ask") return 3;
  // Nothing else would correct the check, so this outlasts an outage of three days.
  if (effect.type === "together") return 900;
  return queueOf(effect) === "short" ? 24 : 12;
}

/** Does the effect of a document. `workshop` is absent in a process that takes only short effects. */
export async function performEffect(services: Services, task: Task, workshop?: Workshop): Promise<Performed> {
  const { effect } = task;
  const parked = await whileLost(services, task);
  if (parked) return parked.performed;
  if (isForSchedules(effect)) return performForSchedules(services, task, effect);
  const lightly = (work: () => Promise<unknown>) =>
    attempt(task, { tries: triesOf(task), services, giveUp: async () => {} }, () => work().then(() => {}));
  if (effect.type === "census") return lightly(() => takeCensus(services, task));
  if (effect.type === "round") return lightly(() => round(services, task, effect));
  if (effect.type === "labels") return lightly(() => labels(new Errand(services, task, effect.installation)));
  if (effect.type === "access")
    return lightly(() => changeAccess(new Errand(services, task, effect.installation), effect));
  if (isForRepository(effect)) return performForRepository(services, task, effect, workshop);
  const issue = await services.engine.store.read(task.key);
  if (!issue) return undefined;
  const job = new Job(services, task, issue);
  const policy = { tries: triesOf(task), services, giveUp: (error: unknown) => giveUp(job, error) };
  return attempt(task, policy, () => mindingAccess(services, task, () => work(job, workshop)));
}

const FOR_REPOSITORY = ["batches", "outdated", "together", "stacks", "land"] as const;
type RepositoryEffect = EffectOf<(typeof FOR_REPOSITORY)[number]>;
const isForRepository = (effect: Effect): effect is RepositoryEffect =>
  FOR_REPOSITORY.some((type) => type === effect.type);

async function performForRepository(
  services: Services,
  task: Task,
  effect: RepositoryEffect,
  workshop: Workshop | undefined,
): Promise<Performed> {
  const job = new RepositoryJob(services, task, effect.installation);
  job.document = await services.engine.repositories.read(task.key);
  // Stacks are looked at again with the next change.
  async function stop(error: unknown): Promise<void> {
    if (effect.type === "land") return giveUpLanding(job, effect.base, reasonFor(error, "go on"));
    if (effect.type !== "batches" && effect.type !== "outdated") return;
    const why = error instanceof Stuck ? error.message : HALTS.fault(reasonFor(error, "verify the batch"));
    // Where GitHub refuses this too, the repository is out of reach and nothing can be shown.
    await haltBatches(job, why).catch((failure: unknown) => {
      if (!isRefusal(failure)) throw failure;
    });
  }
  return attempt(task, { tries: triesOf(task), services, giveUp: stop }, async () => {
    if (effect.type === "together") return together(job, effect.check);
    if (effect.type === "outdated") return outdated(job, effect, workshop);
    if (!workshop) return "retry";
    return effect.type === "land"
      ? land(job, workshop, effect.base)
      : { batches, stacks }[effect.type](job, workshop);
  });
}

const reasonFor = (error: unknown, doing: string) =>
  error instanceof Stuck ? error.message : gaveUp(doing, messageOf(error));

async function work(job: Job, workshop: Workshop | undefined): Promise<Performed> {
  const { effect } = job.task;
  if (["run", "verify", "publish", "observe"].includes(effect.type)) await adoptPulls(job);
  switch (effect.type) {
    case "run":
    case "ask":
    case "verify":
    case "publish":
      return workshop ? { run, ask, verify, publish }[effect.type](job, workshop) : "retry";
    case "status":
      return status(job, effect.number);
    case "notice":
      return notice(job, effect);
    case "react":
      return react(await job.repository(), effect.to, effect.content);
    case "retire-pull":
      return retirePull(await job.repository(), effect.number);
    case "settle":
      return settle(job);
    case "ci":
      return ci(job);
    case "bot-reviews":
      return botReviews(job);
    case "separate":
      return separate(job, effect);
    case "recheck":
      return recheck(job);
    case "observe":
      return job.refresh();
    case "nudge":
      await countOpenPulls(job);
      await freePlaces(job);
      return job.engine.nudgeFollowers(job.issue.key);
    case "schedule-request":
      return requestSchedule(job, effect);
    case "raise":
      return raise(job, effect);
    case "wake":
      return job.dispatch({ type: "woke", thread: effect.thread });
    case "diff":
      return workshop ? diff(job, workshop, effect) : "retry";
    case "landing-request":
      if (effect.what === "stop") return stopLanding(job, effect);
      return workshop ? requestLanding(job, workshop, effect) : "retry";
    default:
      throw new Error(`The effect ${effect.type} is not an issue's.`);
  }
}

/** Whoever waits for the effect is told why it will not happen. */
async function giveUp(job: Job, error: unknown): Promise<void> {
  const { effect } = job.task;
  const because = (doing: string) => reasonFor(error, doing);
  if (effect.type === "landing-request") {
    await job.dispatchToRepository({ type: "landing-refused", id: landingId(job, effect) });
    const body = because(`${effect.what === "stop" ? "stop" : "start"} the landing`);
    return job.dispatch({ type: "said", place: effect.place, body });
  }
  if (effect.type === "schedule-request")
    return job.dispatch({ type: "said", place: effect.place, body: because("read the schedules") });
  if (effect.type === "separate")
    return job.dispatch({ type: "said", place: effect.place, body: because("open the issue") });
  if (effect.type === "ask") {
    const question = job.thread.questions.queue[0]?.id ?? 0;
    return job.dispatch({
      type: "answered",
      thread: effect.thread,
      question,
      answer: because("ask the agent"),
      failed: true,
      usage: await finalUsageOf(job, questionName(effect.thread, question)),
    });
  }
  if (effect.type !== "run" && effect.type !== "verify" && effect.type !== "publish") return;

  const reason = because(
    { run: "start the run", verify: "run the checks", publish: "publish the work" }[effect.type],
  );
  const orphan = effect.type === "run" ? activeRun(job.thread) : undefined;
  if (orphan) {
    return job.dispatch({
      type: "run-ended",
      thread: effect.thread,
      run: orphan.number,
      result: { kind: "failed", reason },
      unsaved: true,
      usage: await finalUsageOf(job, runName(effect.thread, orphan.number)),
    });
  }
  const options = error instanceof Stuck ? error.options : {};
  await job.dispatch({ type: "stuck", thread: effect.thread, state: "failed", reason, ...options });
}
