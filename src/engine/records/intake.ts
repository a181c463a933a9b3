import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import {
  type Arrivals,
  type Intake,
  type IntakeSettings,
  type WebhookFault,
  intakeSettingsSchema,
  judgeIntake,
  webhookFaultSchema,
} from "../../threads/model/intake.ts";
import { Cursors } from "../cursors.ts";
import { PREFIX, readTime, script, toOptionalNumber } from "../redis/client.ts";
import type { KnownRepositories } from "./known-repositories.ts";

const KEY = `${PREFIX}intake`;
const GUIDS = `${KEY}:guids`;
/** One page of GitHub's list of deliveries. */
const MAX_GUIDS = 100;
/** The webhooks that arrive within this time are noted in one write. */
const GATHER_MS = 50;

/** `since` is the time of the last arrival or start. Each of those ends what was held against the webhooks. */
const CLEAR = `
redis.call('HDEL', '${KEY}', 'fault', 'missed')
redis.call('HSET', '${KEY}', 'since', now)`;

const start = script(`${CLEAR}
redis.call('HSET', '${KEY}', 'settings', ARGV[2])
`);

const noteArrival = script(`${CLEAR}
redis.call('HSET', '${KEY}', 'arrivedAt', now)
redis.call('LPUSH', '${GUIDS}', unpack(a.guids))
redis.call('LTRIM', '${GUIDS}', 0, ${MAX_GUIDS - 1})
`);

const noteMissed = script(`
if a.at > tonumber(redis.call('HGET', '${KEY}', 'since') or now) then redis.call('HINCRBY', '${KEY}', 'missed', 1) end
`);

const saveCheck = script(`
if tonumber(redis.call('HGET', '${KEY}', 'since')) ~= a.since then return end
if ARGV[2] == '' then redis.call('HDEL', '${KEY}', 'fault') else redis.call('HSET', '${KEY}', 'fault', ARGV[2]) end
`);

/** What shows whether webhooks arrive and polls finish. */
export class IntakeRecord {
  private readonly arrived: string[] = [];

  constructor(
    private readonly redis: Redis,
    private readonly known: KnownRepositories,
  ) {}

  /** What was lost while the server was down says nothing about the webhooks from now on. */
  async start(settings: Omit<IntakeSettings, "startedAt">): Promise<void> {
    await start(this.redis, {}, JSON.stringify({ ...settings, startedAt: await readTime(this.redis) }));
  }

  /** For each webhook with a right signature. Only the first call of a group waits for the write. */
  async noteArrival(guid: string): Promise<void> {
    if (this.arrived.push(guid) > 1) return;
    await sleep(GATHER_MS);
    await noteArrival(this.redis, { guids: this.arrived.splice(0).slice(-MAX_GUIDS) });
  }

  /** For an event that only reconciling found. `at` is when it happened. */
  async noteMissed(at: number): Promise<void> {
    await noteMissed(this.redis, { at });
  }

  /** For each look at the App's installations. Until the App has a repository, that is all that a poll does. */
  async noteListing(): Promise<void> {
    await this.redis.hset(KEY, "listedAt", await readTime(this.redis));
  }

  async readArrivals(): Promise<Arrivals> {
    const [since = 0, missed = 0] = (await this.redis.hmget(KEY, "since", "missed")).map(Number);
    return { since, missed, guids: await this.redis.lrange(GUIDS, 0, -1) };
  }

  /** Stores the result of a check, unless a webhook has arrived since the check read `arrivals`. */
  async saveCheck({ since }: Arrivals, fault: WebhookFault | undefined): Promise<void> {
    await saveCheck(this.redis, { since }, fault ? JSON.stringify(fault) : "");
  }

  /** Polls are judged for the given repositories alone. Undefined until a server has started. */
  async read(repositories: { id: number; lost?: string }[]): Promise<Intake | undefined> {
    const stored = await this.redis.hgetall(KEY);
    if (!stored.settings) return undefined;
    const settings = intakeSettingsSchema.parse(JSON.parse(stored.settings));
    const polled = settings.poll ? repositories.filter(({ lost }) => !lost) : [];
    const cursors = new Cursors(this.redis);
    return judgeIntake({
      settings,
      arrivedAt: toOptionalNumber(stored.arrivedAt ?? null),
      listedAt: toOptionalNumber(stored.listedAt ?? null),
      fault: stored.fault ? webhookFaultSchema.parse(JSON.parse(stored.fault)) : undefined,
      cursors: await Promise.all(polled.map(({ id }) => cursors.read(id))),
      known: polled.length > 0 ? (await this.known.all()).length : 0,
      now: await readTime(this.redis),
    });
  }
}
