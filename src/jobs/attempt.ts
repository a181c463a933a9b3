import type { JobResult, Task } from "../engine/queue/claim.ts";
import { isPermanent, RetryLaterError } from "../github/errors.ts";
import type { EffectOf, EffectType } from "../threads/model/effects.ts";
import { getThread } from "../threads/model/state.ts";
import type { EffectDefinition } from "./effect.ts";
import { syncInstallations } from "./installation/sync-installations.ts";
import { NeedsHumanError, PushRefusedError, type Services, type WorkerContext } from "./job.ts";

/** An effect waits this long for the App to get its repository back, and looks this often. */
const MAX_WAIT_FOR_ACCESS_MS = 30 * 24 * 3600_000;
const ACCESS_POLL_MS = 60_000;

/** One try at an effect. It decides what a failure means: wait for the rate limit, try again later, or give up. */
export async function attempt<Type extends EffectType>(
  definition: EffectDefinition<Type>,
  effect: EffectOf<Type>,
  { services, task, worker }: { services: Services; task: Task; worker?: WorkerContext },
): Promise<JobResult> {
  const { engine, log } = services;
  const action = await decideIfLost(services, task, definition.whileLost);
  if (action !== "run") return action === "wait" ? { wait: ACCESS_POLL_MS } : undefined;
  const job = await definition.open(services, task, effect);
  if (!job) return undefined;
  try {
    if (task.tries > definition.tries) throw new Error("Workers died each time that they tried.");
    const run = () => job.run(worker);
    return await (definition.rechecksAccess ? retryOnAccessChange(services, task, run) : run());
  } catch (error) {
    if (task.lost.aborted) {
      log.warn("This worker has lost a job to another");
      throw error;
    }
    if (error instanceof NeedsHumanError) return job.giveUp(error);
    if (task.closing.aborted) return { wait: 0 };
    if (error instanceof RetryLaterError) return { wait: error.wait };
    engine.counters.count("job_failures", effect.type);
    const about = { tries: task.tries, err: error };
    if (!isPermanent(error) && task.tries < definition.tries) {
      log.warn(about, "A job failed, and will be tried again");
      return { retry: error };
    }
    log.error(about, "A job failed for good");
    await job.giveUp(error);
    return { failed: error };
  }
}

/** Applies the effect's `whileLost`, if the App has no access to its repository, and tells its issue of the loss. */
async function decideIfLost(
  { engine }: Services,
  { key, effect, lease }: Task,
  whileLost: EffectDefinition<EffectType>["whileLost"],
): Promise<"run" | "wait" | "drop"> {
  if (whileLost === "run") return "run";
  const { installation, lost } = (await engine.directory.get(key.repo)) ?? {};
  if (!lost || !installation) return "run";
  const issue = await engine.store.dispatch(key, { type: "access", installation, lost }, { lease });
  const thread = "thread" in effect ? getThread(issue, effect.thread) : undefined;
  const wanted = typeof whileLost === "string" ? whileLost : thread && whileLost(thread);
  if (wanted !== "wait") return "drop";
  return (await engine.directory.isLostSince(key.repo, (await engine.now()) - MAX_WAIT_FOR_ACCESS_MS))
    ? "drop"
    : "wait";
}

/** GitHub can refuse a request before the webhook that says why, or without it. If the App's access has changed, the effect runs again. */
export async function retryOnAccessChange(
  services: Services,
  task: Task,
  work: () => Promise<JobResult>,
): Promise<JobResult> {
  const before = await services.engine.directory.get(task.key.repo);
  try {
    return await work();
  } catch (error) {
    if (!(isPermanent(error) || error instanceof PushRefusedError) || !before) throw error;
    const now = (await syncInstallations(services, task)).find(({ id }) => id === before.id);
    if (now?.installation !== before.installation || (now.lost && !before.lost))
      throw new RetryLaterError(1000);
    throw error;
  }
}
