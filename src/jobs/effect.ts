import type { QueueName, QueuePolicy } from "../engine/queue/policy.ts";
import type { JobResult, Claim } from "../engine/queue/claim.ts";
import type { WritePriority } from "../github/client/transport.ts";
import { errorMessage } from "../text/errors.ts";
import type { ReplyTarget, Thread } from "../threads/model/documents.ts";
import type { EffectOf, EffectType } from "../threads/model/effects.ts";
import { gaveUp } from "../threads/wording/notices.ts";
import { IssueJob, Job, NeedsHumanError, RepositoryJob, type Services, type WorkerContext } from "./job.ts";

interface Policy<Type extends EffectType> extends QueuePolicy<Type> {
  /** What becomes of the effect while the App has no access to its repository. A function is given the effect's thread. */
  withoutAccess: "run" | "wait" | "drop" | ((thread: Thread) => "wait" | "drop");
}

/** What an effect's file writes. Only `writes` has a default, so the compiler names any other part that is left out. */
type Spec<Type extends EffectType, Context> = Policy<Type> & {
  /** The priority of its writes to GitHub, if not `normal`. */
  writes?: WritePriority;
  /** Called after the last try, or at once for an error that no try would fix. It tells whoever waits for the effect. */
  giveUp: "silently" | ((job: Context, error: unknown, effect: EffectOf<Type>) => Promise<void>);
} & (
    | { queue: "short"; run(job: Context, effect: EffectOf<Type>): Promise<JobResult> }
    | {
        queue: Exclude<QueueName, "short">;
        run(job: Context, worker: WorkerContext, effect: EffectOf<Type>): Promise<JobResult>;
      }
  );

/** An entry of the table in src/effects.ts. */
export interface EffectDefinition<Type extends EffectType> extends Policy<Type> {
  /** Whether a refusal by GitHub may mean that the App's access has changed, and so is worth another try. */
  rechecksAccess: boolean;
  /** Reads the effect's document. Nothing when that is gone. */
  open(services: Services, claim: Claim, effect: EffectOf<Type>): Promise<Try | undefined>;
}

interface Try {
  run(worker: WorkerContext | undefined): Promise<JobResult>;
  giveUp(error: unknown): Promise<void>;
}

function define<Type extends EffectType, Context>(
  spec: Spec<Type, Context>,
  rechecksAccess: boolean,
  openJob: (services: Services, claim: Claim, effect: EffectOf<Type>) => Promise<Context | undefined>,
): EffectDefinition<Type> {
  async function open(services: Services, claim: Claim, effect: EffectOf<Type>): Promise<Try | undefined> {
    const job = await openJob(services, claim, effect);
    if (!job) return undefined;
    if (job instanceof Job && spec.writes) job.priority = spec.writes;
    return {
      run(worker) {
        if (spec.queue === "short") return spec.run(job, effect);
        if (!worker) throw new Error(`Only a worker can do the effect ${effect.type}.`);
        return worker.worktrees.using(claim.key.repo, () => spec.run(job, worker, effect));
      },
      giveUp: async (error) => (spec.giveUp === "silently" ? undefined : spec.giveUp(job, error, effect)),
    };
  }
  return { ...spec, rechecksAccess, open };
}

/** An effect of an issue's document. */
export const issueEffect = <Type extends EffectType>(spec: Spec<Type, IssueJob>) =>
  define(spec, true, async (services, claim) => {
    const issue = await services.engine.store.read(claim.key);
    return issue && new IssueJob(services, claim, issue);
  });

type RepositoryEffectType = Extract<EffectOf<EffectType>, { installation: number }>["type"];

/** An effect of a repository's document. Its schema needs an `installation`. */
export const repositoryEffect = <Type extends RepositoryEffectType>(spec: Spec<Type, RepositoryJob>) =>
  define<Type, RepositoryJob>(spec, false, async (services, claim, { installation }) => {
    const job = new RepositoryJob(services, claim, installation);
    job.document = await services.engine.repositories.read(claim.key);
    return job;
  });

/** An effect that needs no document. */
export const appEffect = <Type extends EffectType>(spec: Spec<Type, { services: Services; claim: Claim }>) =>
  define(spec, false, async (services, claim) => ({ services, claim }));

/** For people: why Coppice has given up `doing` something, as in "start the run". */
export const explainFailure = (error: unknown, doing: string) =>
  error instanceof NeedsHumanError ? error.message : gaveUp(doing, errorMessage(error));

/** Stops the effect's thread until a person acts. */
export function failThread(job: IssueJob, error: unknown, doing: string): Promise<void> {
  const options = error instanceof NeedsHumanError ? error.options : {};
  const reason = explainFailure(error, doing);
  return job.dispatch({ type: "needs-human", thread: job.thread.id, state: "failed", reason, ...options });
}

/** Answers the command that asked for the effect. */
export const replyWithFailure = (job: IssueJob, replyTo: ReplyTarget, error: unknown, doing: string) =>
  job.dispatch({
    type: "notice-requested",
    replyTo,
    body: explainFailure(error, doing),
    isUrgent: job.priority === "urgent",
    result: "failed",
  });
