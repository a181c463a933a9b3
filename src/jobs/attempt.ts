import type { JobResult, Claim } from "../engine/queue/claim.ts";
import { isPermanent, isUnknownRef, RetryLaterError } from "../github/errors.ts";
import type { EffectOf, EffectType } from "../threads/model/effects.ts";
import { getThread } from "../threads/model/state.ts";
import type { EffectDefinition } from "./effect.ts";
import { syncInstallations } from "./installation/sync-installations.ts";
import { NeedsHumanError, PushRefusedError, type Services, type WorkerContext } from "./job.ts";

/** An effect waits this long for the App to get its repository back, and looks this often. */
const MAX_WAIT_FOR_ACCESS_MS = 30 * 24 * 3600_000;
const ACCESS_POLL_MS = 60_000;

/** A commit or a branch that GitHub still does not know after this many tries is gone. */
const MAX_TRIES_FOR_REF = 6;

/** One try at an effect. It decides what a failure means: wait for the rate limit, try again later, or give up. */
export async function attempt<Type extends EffectType>(
  definition: EffectDefinition<Type>,
  effect: EffectOf<Type>,
  { services, claim, worker }: { services: Services; claim: Claim; worker?: WorkerContext },
): Promise<JobResult> {
  const { engine, log } = services;
  const action = await decideIfLost(services, claim, definition.withoutAccess);
  if (action !== "run") return action === "wait" ? { wait: ACCESS_POLL_MS } : undefined;
  const job = await definition.open(services, claim, effect);
  if (!job) return undefined;
  try {
    if (claim.tries > definition.tries) throw new Error("Workers died each time that they tried.");
    const run = () => job.run(worker);
    return await (definition.rechecksAccess ? retryOnAccessChange(services, claim, run) : run());
  } catch (error) {
    if (claim.lost.aborted) {
      log.warn("This worker has lost a job to another");
      throw error;
    }
    if (error instanceof NeedsHumanError) return job.giveUp(error);
    if (claim.closing.aborted) return { wait: 0 };
    if (error instanceof RetryLaterError) return { wait: error.wait };
    engine.counters.count("job_failures", effect.type);
    const about = { tries: claim.tries, err: error };
    const maxTries = Math.min(definition.tries, isUnknownRef(error) ? MAX_TRIES_FOR_REF : Infinity);
    if (!isPermanent(error) && claim.tries < maxTries) {
      log.warn(about, "A job failed, and will be tried again");
      return { retry: error };
    }
    log.error(about, "A job failed for good");
    await job.giveUp(error);
    return { failed: error };
  }
}

/** Applies the effect's `withoutAccess`, if the App has no access to its repository, and tells its issue of the loss. */
async function decideIfLost(
  { engine }: Services,
  { key, effect, lease }: Claim,
  withoutAccess: EffectDefinition<EffectType>["withoutAccess"],
): Promise<"run" | "wait" | "drop"> {
  if (withoutAccess === "run") return "run";
  const { installation, lost } = (await engine.knownRepositories.get(key.repo)) ?? {};
  if (!lost || !installation) return "run";
  const issue = await engine.store.dispatch(key, { type: "access", installation, lost }, { lease });
  const thread = "thread" in effect && effect.thread ? getThread(issue, effect.thread) : undefined;
  const wanted = typeof withoutAccess === "string" ? withoutAccess : thread && withoutAccess(thread);
  if (wanted !== "wait") return "drop";
  return (await engine.knownRepositories.isLostSince(key.repo, (await engine.now()) - MAX_WAIT_FOR_ACCESS_MS))
    ? "drop"
    : "wait";
}

/** GitHub can refuse a request before the webhook that says why, or without it. If the App's access has changed, the effect runs again. */
export async function retryOnAccessChange(
  services: Services,
  claim: Claim,
  work: () => Promise<JobResult>,
): Promise<JobResult> {
  const before = await services.engine.knownRepositories.get(claim.key.repo);
  try {
    return await work();
  } catch (error) {
    if (!(isPermanent(error) || error instanceof PushRefusedError) || !before) throw error;
    const now = (await syncInstallations(services, claim)).find(({ id }) => id === before.id);
    if (now?.installation !== before.installation || (now.lost && !before.lost))
      throw new RetryLaterError(1000);
    throw error;
  }
}
