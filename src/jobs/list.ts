import type { Performed, Task } from "../engine/perform.ts";
import { react } from "../github/comments.ts";
import { queueOf } from "../threads/effects.ts";
import { activeRun } from "../threads/state.ts";
import { gaveUp } from "../threads/wording/notices.ts";
import { ask } from "./ask.ts";
import { attempt } from "./attempt.ts";
import { ci } from "./ci.ts";
import { Job, type Services, Stuck, type Workshop } from "./job.ts";
import { notice } from "./notice.ts";
import { publish } from "./publish.ts";
import { run } from "./run.ts";
import { separate } from "./separate.ts";
import { settle } from "./settle.ts";
import { status } from "./status.ts";
import { verify } from "./verify.ts";

/** A question that fails may have cost money each time. */
const triesOf = ({ effect }: Task) => (effect.type === "ask" ? 3 : queueOf(effect) === "short" ? 24 : 12);

/** Does the effect of a document. `workshop` is absent in a process that takes only short effects. */
export async function performEffect(services: Services, task: Task, workshop?: Workshop): Promise<Performed> {
  const issue = await services.engine.store.read(task.key);
  if (!issue) return undefined;
  const job = new Job(services, task, issue);
  const policy = { tries: triesOf(task), log: services.log, giveUp: (error: unknown) => giveUp(job, error) };
  return attempt(task, policy, () => work(job, workshop));
}

async function work(job: Job, workshop: Workshop | undefined): Promise<Performed> {
  const { effect } = job.task;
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
    case "settle":
      return settle(job);
    case "ci":
      return ci(job);
    case "separate":
      return separate(job, effect);
    case "wake":
      return job.dispatch({ type: "woke", thread: effect.thread });
    case "deliveries":
      throw new Error("Webhooks are the handlers' to do.");
  }
}

/** Whoever waits for the effect is told why it will not happen. */
async function giveUp(job: Job, error: unknown): Promise<void> {
  const { effect } = job.task;
  const because = (doing: string) =>
    error instanceof Stuck
      ? error.message
      : gaveUp(doing, error instanceof Error ? error.message : String(error));
  if (effect.type === "separate")
    return job.dispatch({ type: "said", place: effect.place, body: because("open the issue") });
  if (effect.type === "ask") {
    const question = job.thread.questions[0]?.id ?? 0;
    return job.dispatch({
      type: "answered",
      thread: effect.thread,
      question,
      answer: because("ask the agent"),
      failed: true,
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
    });
  }
  const options = error instanceof Stuck ? error.options : {};
  await job.dispatch({ type: "stuck", thread: effect.thread, state: "failed", reason, ...options });
}
