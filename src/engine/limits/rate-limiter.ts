import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { z } from "zod";
import { PREFIX, readTime } from "../redis/client.ts";
import { formatPause, type Pause, pauseSchema } from "./pauses.ts";
import * as scripts from "./quota-scripts.ts";

const oneNumber = z.number();
const twoNumbers = z.tuple([oneNumber, oneNumber]);
const threeNumbers = z.tuple([oneNumber, oneNumber, oneNumber]);

type Priority = "urgent" | "normal" | "progress";

/** A write is granted only while all writes of the last minute, and of the last hour, are below this share of the quota. */
const CEILINGS: Record<Priority, { perMinute: number; perHour: number }> = {
  urgent: { perMinute: 1, perHour: 1 },
  normal: { perMinute: 0.8, perHour: 0.8 },
  progress: { perMinute: 0.8, perHour: 0.5 },
};
/** What progress itself may use. */
const PROGRESS_SHARE = 0.2;
/** Above the ceiling, commands are answered during a landing. One job gets less, so that their replies do not keep it waiting. */
const SET_ASIDE = { ceiling: 0.95, perJob: 0.8 };
/** Writes that are not urgent resume when this much of the hour is free for them. */
const RESUME_SHARE = 0.04;

/** Even the smallest quota has room for each priority. */
const share = (quota: number, part: number) => Math.max(1, Math.floor(quota * part));

/** Keeps all processes together within one installation's quota of writes. Times are in milliseconds. */
export class RateLimiter {
  constructor(
    private readonly redis: Redis,
    private readonly quota: { perMinute: number; perHour: number },
    private readonly log: Logger,
  ) {}

  /** When `granted`, the write may go after `wait`. Otherwise, ask again after `wait`. `owner` names the job. */
  async reserve(installation: number, priority: Priority, owner?: string) {
    const { perMinute, perHour } = this.quota;
    const reply = await scripts.reserve(this.redis, {
      installation,
      priority,
      owner,
      id: randomUUID(),
      perMinute: share(perMinute, CEILINGS[priority].perMinute),
      perHour: share(perHour, CEILINGS[priority].perHour),
      progress: { perMinute: share(perMinute, PROGRESS_SHARE), perHour: share(perHour, PROGRESS_SHARE) },
      spare: priority === "urgent" ? 0 : share(perHour, RESUME_SHARE) - 1,
    });
    const [granted, wait, until] = threeNumbers.parse(reply);
    if (until) this.logPause({ installation, cause: priority, until });
    return { granted: granted === 1, wait };
  }

  /**
   * Keeps that many urgent writes for `owner` alone, in place of what it had. Returns 0 once they are certain, and else
   * the time to wait before asking again. More than an hour's quota counts as all that can be set aside.
   */
  async setAside(installation: number, writes: number, owner: string): Promise<number> {
    const reply = await scripts.setAside(this.redis, {
      installation,
      owner,
      perHour: share(this.quota.perHour, SET_ASIDE.ceiling),
      writes: Math.min(Math.ceil(writes), share(this.quota.perHour, SET_ASIDE.perJob)),
    });
    return this.readWait(reply, { installation, cause: "landing" });
  }

  /** Stops all requests, for as long as GitHub has said, or else with a back-off. Returns the time to wait. */
  async pause(installation: number, limit: { kind: "primary" | "secondary"; wait?: number }) {
    const cause = `github-${limit.kind}` as const;
    const reply = await scripts.pause(this.redis, { installation, cause, wait: limit.wait });
    return this.readWait(reply, { installation, cause });
  }

  /** For how long GitHub takes no requests. */
  async pausedFor(installation: number): Promise<number> {
    return oneNumber.parse(await scripts.pausedFor(this.redis, { installation }));
  }

  /** Undefined while ordinary writes go at once, or nearly. */
  async readDelay(installation: number): Promise<{ pausedUntil?: number } | undefined> {
    const reply = await scripts.readDelay(this.redis, { installation });
    const [pausedUntil, waiting] = twoNumbers.parse(reply);
    if (pausedUntil) return { pausedUntil };
    return waiting > 0 ? {} : undefined;
  }

  private readWait(reply: unknown, pause: Omit<Pause, "until">): number {
    const [wait, until] = twoNumbers.parse(reply);
    if (until) this.logPause({ ...pause, until });
    return wait;
  }

  private logPause(pause: Pause): void {
    const about = { ...pause, until: new Date(pause.until).toISOString() };
    this.log[pause.cause === "progress" ? "info" : "warn"](about, formatPause(pause));
  }
}

/** The pauses of all installations, the one that ends first at the start. */
export async function listPauses(redis: Redis): Promise<Pause[]> {
  const from = `(${await readTime(redis)}`;
  const found = await redis.zrangebyscore(`${PREFIX}pace:pauses`, from, "+inf", "WITHSCORES");
  return found.flatMap((name, index) => {
    if (index % 2 === 1) return [];
    const [installation, cause] = name.split(":");
    return pauseSchema.parse({ installation: Number(installation), cause, until: Number(found[index + 1]) });
  });
}
