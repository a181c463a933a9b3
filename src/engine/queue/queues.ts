import { setMaxListeners } from "node:events";
import { DelayedError, type Job, type JobsOptions, Queue, UnrecoverableError, Worker } from "bullmq";
import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { z } from "zod";
import { errorMessage } from "../../text/errors.ts";
import { APP, type Effect, effectSchema, effectTypeSchema } from "../../threads/model/effects.ts";
import type { Outbox, Pending } from "./outbox.ts";
import { getBackOff, runWithLease, type JobHandler } from "./claim.ts";
import type { Admission } from "./admission.ts";
import { PREFIX } from "../redis/client.ts";
import { isLong, LONG_QUEUES, type QueueName } from "./policy.ts";

const prefix = `${PREFIX}bull`;
const JOB_OPTIONS = {
  removeOnComplete: true,
  removeOnFail: { age: 7 * 24 * 3600, count: 1000 },
  stackTraceLimit: 1,
};
/** Coppice reads none of BullMQ's events. A tool that follows them needs only the latest. */
const STREAMS = { events: { maxLen: 100 } };
const PRIORITIES = { urgent: 0, normal: 1, low: 2 };

/** A job carries the id of its effect in the outbox or, if a job scheduler made it, an effect to add. */
const jobDataSchema = z.union([z.object({ key: z.string() }), z.object({ effect: z.looseObject({}) })]);

/** Has BullMQ try the job again after `delay`, which the outbox has noted too. */
class RetryError extends Error {
  constructor(
    message: string,
    readonly delay: number,
  ) {
    super(message);
  }
}

const getType = (id: string) => effectTypeSchema.parse(id.split("/")[2]);
const getWorkerQueue = (queue: QueueName, worker: string) => `${queue}@${worker}`;

interface Settings {
  redis: Redis;
  /** BullMQ's workers need a connection whose commands have no time limit. */
  blocking: Redis;
  outbox: Outbox;
  admission: Admission;
  redact(this: void, text: string): string;
  log: Logger;
}

/**
 * Keeps one BullMQ job for each effect in the outbox, and runs the jobs. A long effect has no worker until admission
 * picks one. So it waits out its delays in `short`, and each try is a new job in the chosen worker's own queue.
 */
export class Queues {
  readonly closing = new AbortController();
  private readonly queues = new Map<string, Queue>();
  private readonly workers: Worker[] = [];

  constructor(private readonly settings: Settings) {
    setMaxListeners(0, this.closing.signal);
  }

  /** Never fails, since the sweep makes up for a job that is lost. With `admitAll`, it also looks at work that waits in line. */
  async enqueue(effects: Pending[], { admitAll = false } = {}): Promise<void> {
    const isReadyForAdmission = ({ id, delay }: Pending) => delay === 0 && isLong(this.getPolicy(id).queue);
    try {
      const ids = effects.filter(isReadyForAdmission).map(({ id }) => id);
      const others = effects.filter((effect) => !isReadyForAdmission(effect));
      await Promise.all([
        (admitAll || ids.length > 0) && this.admit(ids),
        ...others.map((one) => this.addShared(one)),
      ]);
    } catch (error) {
      this.warn(error);
    }
  }

  /** Has BullMQ add the effect at each interval, unless it is still pending. Its `count`, if it has one, says how often so far. */
  async repeat(effect: Effect, every: number): Promise<void> {
    const template = { name: effect.type, data: { effect } };
    await this.getQueue("short").upsertJobScheduler(
      effect.type,
      { every, startDate: Date.now() + every },
      template,
    );
  }

  /** 0 on a first start, and after a restore, an upgrade or a loss of BullMQ's keys. */
  countSchedulers(): Promise<number> {
    return this.getQueue("short").getJobSchedulersCount();
  }

  /** `worker` is this worker's name, for a long queue. */
  work(queue: QueueName, concurrency: number, handler: JobHandler, worker?: string): void {
    const { blocking, outbox } = this.settings;
    const { lease, retry } = outbox.timers;
    const run = (job: Job, token?: string) => this.runJob(job, token, handler, worker);
    const bullWorker = new Worker(worker ? getWorkerQueue(queue, worker) : queue, run, {
      connection: blocking,
      prefix,
      concurrency,
      lockDuration: lease,
      stalledInterval: 2000,
      // The outbox counts the tries of dead workers, so that the last one can tell people why the effect failed.
      maxStalledCount: Number.MAX_SAFE_INTEGER,
      settings: {
        backoffStrategy: (tries, _type, error) =>
          error instanceof RetryError ? error.delay : getBackOff(retry, tries),
      },
    });
    this.workers.push(bullWorker.on("error", this.warn));
  }

  /** Removes the queues of a worker that is gone. */
  async removeWorker(name: string): Promise<void> {
    for (const queue of LONG_QUEUES)
      await this.getQueue(getWorkerQueue(queue, name)).obliterate({ force: true });
  }

  /** Takes no more jobs. Those that run get `grace` to end, and are then asked to save their work. */
  async drain(grace: number): Promise<void> {
    const isUp = this.settings.redis.status === "ready";
    const timer = setTimeout(() => this.closing.abort(), isUp ? grace : 0);
    if (grace === 0) this.closing.abort();
    await Promise.all(this.workers.map((worker) => worker.close(!isUp)));
    clearTimeout(timer);
    this.closing.abort();
  }

  async close(): Promise<void> {
    await Promise.all([...this.queues.values()].map((queue) => queue.close()));
  }

  readonly warn = (error: unknown) => {
    this.settings.log.warn(`Redis: ${errorMessage(error)}`);
  };

  private async runJob(
    job: Job,
    token: string | undefined,
    handler: JobHandler,
    worker?: string,
  ): Promise<void> {
    const { outbox, redact, log } = this.settings;
    const data = jobDataSchema.parse(job.data);
    if ("effect" in data) {
      const scheduler = await this.getQueue("short").getJobScheduler(job.name);
      const effect = effectSchema.parse({ ...data.effect, count: scheduler?.iterationCount ?? 0 });
      if (!(await outbox.has(APP, effect))) await this.enqueue(await outbox.addEffect(APP, { effect }));
      return;
    }
    const id = data.key;
    const needsAdmission = !worker && isLong(this.getPolicy(id).queue);
    const { next, error } = needsAdmission
      ? { next: await outbox.getPending(id), error: undefined }
      : await runWithLease(id, { outbox, handler, worker, closing: this.closing.signal, log });

    if (next && next.delay > 0 && !worker) {
      if (error) throw new RetryError(redact(errorMessage(error)), next.delay);
      await job.moveToDelayed(Date.now() + next.delay, token);
      throw new DelayedError();
    }
    // The end of long work frees a slot.
    await this.enqueue(next ? [next] : [], { admitAll: worker !== undefined });
    if (error) throw new UnrecoverableError(redact(errorMessage(error)));
  }

  private async admit(ids: string[]): Promise<void> {
    const admitted = await this.settings.admission.admit(ids);
    await Promise.all(admitted.map(([id, queue, worker]) => this.addJob(getWorkerQueue(queue, worker), id)));
  }

  private addShared({ id, delay }: Pending) {
    const { queue, priority, tries } = this.getPolicy(id);
    return this.addJob(isLong(queue) ? "short" : queue, id, {
      delay,
      priority: PRIORITIES[priority],
      attempts: tries,
      backoff: { type: "capped" },
      deduplication: { id, replace: true, keepLastIfActive: true },
    });
  }

  private addJob(queue: string, id: string, options?: JobsOptions) {
    return this.getQueue(queue).add(getType(id), { key: id }, options);
  }

  private getPolicy(id: string) {
    return this.settings.outbox.policies[getType(id)];
  }

  private getQueue(name: string): Queue {
    const options = {
      connection: this.settings.redis,
      prefix,
      streams: STREAMS,
      defaultJobOptions: JOB_OPTIONS,
    };
    const queue = this.queues.get(name) ?? new Queue(name, options).on("error", this.warn);
    this.queues.set(name, queue);
    return queue;
  }
}
