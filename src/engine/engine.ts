import { EventEmitter } from "node:events";
import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { summarizeIssue } from "../threads/views/summaries.ts";
import { type Issue, type IssueKey, parseIssue } from "../threads/model/documents.ts";
import { APP, type Effect, type EffectRequest, effectSchema } from "../threads/model/effects.ts";
import { byPull, getIndexKeys, isOpen } from "../threads/model/indexes.ts";
import type { Input } from "../threads/model/inputs.ts";
import type { RepositoryDocument, RepositoryEvent } from "../threads/repository/decide.ts";
import { Archive } from "./archive.ts";
import { Counters } from "./counters.ts";
import { Cursors } from "./cursors.ts";
import { Followers } from "./followers.ts";
import { Inbox } from "./inbox.ts";
import { Cache } from "./cache.ts";
import { RateLimiter } from "./limits/rate-limiter.ts";
import { Outbox, type Pending } from "./queue/outbox.ts";
import { fenced } from "./queue/lease-guard.ts";
import { Admission } from "./queue/admission.ts";
import { OpenPullSlots } from "./limits/open-pr-slots.ts";
import { PushChannel } from "./redis/push-channel.ts";
import { DEFAULT_TIMERS, type QueuePolicies, type Timers } from "./queue/policy.ts";
import { Queues } from "./queue/queues.ts";
import { buildTallyEntry } from "./records/tallies.ts";
import { Records } from "./records/records.ts";
import { getChannel, formatKey, createRedis, PREFIX } from "./redis/client.ts";
import { CHANGES, type Decide, REPOSITORY_KIND, Store } from "./store.ts";
import { UsageLimits } from "./limits/usage-limits.ts";

const ISSUE_KIND = {
  name: "issue",
  parse: parseIssue,
  getIndexKeys,
  isOpen,
  summarize: summarizeIssue,
  buildTallyEntry,
} as const;
const SWEEP_INTERVAL_MS = 500;
/** Counters are stored, and BullMQ's schedulers checked, in one sweep of this many. */
const SWEEPS_PER_CHECK = 10;
/** Longer than a lease, so that a job which times out is recovered as after a crash, and does not fail. */
const getCommandTimeout = (lease = 0) => Math.max(lease, DEFAULT_TIMERS.lease) + 2000;
const BULK_TIMEOUT_MS = 120_000;

interface EngineSettings {
  url: string;
  decide: Decide<Issue, Input>;
  effects: QueuePolicies;
  timers?: Timers;
  /** Removes secrets from an error's text before BullMQ stores it with a failed job. */
  redact(this: void, text: string): string;
  quota: { perMinute: number; perHour: number };
  /** Bytes that one thread's conversations may take, and its commits. */
  archiveLimit?: number;
  log: Logger;
}

/** All that Coppice keeps in Redis: documents, the inbox, the queues and the limits that processes share. */
export class Engine extends Records {
  readonly store: Store<Issue, Input>;
  readonly repositories: Store<RepositoryDocument, RepositoryEvent>;
  readonly inbox: Inbox;
  readonly rateLimiter: RateLimiter;
  readonly followers = new Followers(this.redis);
  readonly pullSlots = new OpenPullSlots(this.redis);
  readonly usageLimits = new UsageLimits(this.redis);
  readonly cache = new Cache(this.redis);
  readonly admission: Admission;
  readonly cursors = new Cursors(this.redis);
  readonly counters = new Counters(this.redis);
  readonly pushes: PushChannel;
  readonly queues: Queues;
  private readonly blocking: Redis;
  private readonly subscriber: Redis;
  /** Bundles are large, and must not hold up the renewal of a lease. */
  private readonly bulk: Redis;
  private readonly outbox: Outbox;
  private readonly archiveLimit?: number;
  private readonly changes = new EventEmitter<Record<string, [IssueKey]>>().setMaxListeners(0);
  private restoreSchedulers?: () => Promise<void>;
  private sweeper?: NodeJS.Timeout;

  private constructor({ url, decide, effects, timers, redact, quota, archiveLimit, log }: EngineSettings) {
    super(createRedis(url, { commandTimeout: getCommandTimeout(timers?.lease) }), timers);
    const { redis } = this;
    this.archiveLimit = archiveLimit;
    this.blocking = createRedis(url);
    this.subscriber = createRedis(url);
    this.bulk = createRedis(url, { commandTimeout: BULK_TIMEOUT_MS });
    const outbox = (this.outbox = new Outbox(redis, effects, timers));
    this.admission = new Admission(redis, timers);
    this.queues = new Queues({
      redis,
      blocking: this.blocking,
      outbox,
      admission: this.admission,
      redact,
      log,
    });
    const enqueue = (pending: Pending[]) => this.queues.enqueue(pending);

    this.store = new Store(redis, { ...ISSUE_KIND, decide }, outbox, enqueue);
    this.repositories = new Store(redis, REPOSITORY_KIND, outbox, enqueue);
    this.inbox = new Inbox(redis, outbox, enqueue);
    this.rateLimiter = new RateLimiter(redis, quota, log);
    this.pushes = new PushChannel(redis, this.subscriber);
  }

  static async open(settings: EngineSettings): Promise<Engine> {
    const engine = new Engine(settings);
    await engine.connect();
    return engine;
  }

  /** A write takes several commands, and a lease may end between them. So each command checks `lost`. */
  archive(key: IssueKey, thread: string, lost?: AbortSignal): Archive {
    return new Archive(lost ? fenced(this.bulk, lost) : this.bulk, key, thread, this.archiveLimit);
  }

  /** The document that an issue or a PR belongs to. A thread's PR belongs to its issue's. */
  async findKey(repo: number, number: number): Promise<IssueKey> {
    return { repo, number: (await this.store.find(byPull(repo, number))) ?? number };
  }

  /** Adds an effect that follows from no change of a document. */
  async addEffect(key: IssueKey, request: EffectRequest): Promise<void> {
    await this.queues.enqueue(await this.outbox.addEffect(key, request));
  }

  /** Makes every issue that waits for this issue or PR check it again. */
  async notifyFollowers(key: IssueKey): Promise<void> {
    for (const follower of await this.followers.list(key))
      await this.addEffect(follower, { effect: { type: "recheck" } });
  }

  /** Whether an effect with the same key is still to be done. */
  isPending(key: IssueKey, effect: Effect): Promise<boolean> {
    return this.outbox.has(key, effect);
  }

  /** The effect with the same key that is still to be done. */
  async readPending(key: IssueKey, effect: Effect): Promise<Effect | undefined> {
    const body = await this.redis.hget(
      `${PREFIX}effect:${this.outbox.buildEntry(key, { effect }).id}`,
      "body",
    );
    return body ? effectSchema.parse(JSON.parse(body).effect) : undefined;
  }

  /** Calls `listener` after each change to one document, or to any. Changes made while Redis is unreachable are missed. */
  watch(key: IssueKey | "any", listener: (key: IssueKey) => void): () => void {
    const name = key === "any" ? key : formatKey(key);
    this.changes.on(name, listener);
    return () => this.changes.off(name, listener);
  }

  /** Calls `listener` when `watch` may have missed a change. */
  onReconnect(listener: () => void): () => void {
    this.subscriber.on("ready", listener);
    return () => this.subscriber.off("ready", listener);
  }

  /** Adds the App's `effects` now, and has BullMQ add each again at its interval. */
  async repeat(effects: { effect: Effect; every: number }[]): Promise<void> {
    for (const { effect } of effects) await this.addEffect(APP, { effect });
    const schedule = async () => {
      // Where the schedulers are missing, so are the delayed jobs.
      if ((await this.queues.countSchedulers()) === 0) await this.outbox.markAllForSweep();
      for (const { effect, every } of effects) await this.queues.repeat(effect, every);
    };
    await schedule();
    this.restoreSchedulers = async () => {
      if ((await this.queues.countSchedulers()) < effects.length) await schedule();
    };
  }

  backlog(): Promise<number> {
    return this.outbox.size();
  }

  async isHealthy(): Promise<boolean> {
    if (this.queues.closing.signal.aborted || this.redis.status !== "ready") return false;
    return this.redis.ping().then(Boolean, () => false);
  }

  /** Takes no more jobs. Those that run get `grace` to end, and are then asked to save their work. */
  async drain(grace = 0): Promise<void> {
    clearInterval(this.sweeper);
    await this.queues.drain(grace);
  }

  async close(): Promise<void> {
    await this.drain();
    if (this.redis.status === "ready") await this.counters.flush().catch(this.queues.warn);
    await this.queues.close();
    for (const connection of [this.redis, this.blocking, this.subscriber, this.bulk]) connection.disconnect();
  }

  private async connect(): Promise<void> {
    for (const connection of [this.redis, this.blocking, this.subscriber, this.bulk])
      await connection.on("error", this.queues.warn).connect();
    const changes = getChannel(this.subscriber, CHANGES);
    this.subscriber.on("message", (channel: string, name: string) => {
      if (channel !== changes) return;
      const [repo = 0, number = 0] = name.split("/").map(Number);
      for (const event of [name, "any"]) this.changes.emit(event, { repo, number });
    });
    await this.subscriber.subscribe(changes, this.pushes.channel);
    let count = 0;
    this.sweeper = setInterval(() => {
      if (this.redis.status === "ready") this.sweep(++count).catch(this.queues.warn);
    }, SWEEP_INTERVAL_MS);
  }

  /** The safety net: queues again the effects whose job was lost or whose worker died. */
  private async sweep(count: number): Promise<void> {
    await this.queues.enqueue(await this.outbox.sweep(), { admitAll: true });
    if (count % SWEEPS_PER_CHECK > 0) return;
    await this.counters.flush();
    await this.restoreSchedulers?.();
  }
}
