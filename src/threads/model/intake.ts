import { z } from "zod";

/** One stray failure is no alarm, unless no webhook has ever arrived. */
const MIN_LOST = 2;
/** A poll may wait this long for a worker or for a retry before it counts as stalled. */
const STALL = { intervals: 3, atLeastMs: 2 * 60_000 };
/** Idle repositories take turns, so each known one can add this to the time between two polls of another. */
const TURN_MS = 200;

/** How the server hears of events, as it was last started. */
export const intakeSettingsSchema = z.object({
  startedAt: z.number(),
  webhooks: z.boolean(),
  relay: z.boolean(),
  /** Milliseconds between polls. */
  poll: z.number().optional(),
});
export type IntakeSettings = z.output<typeof intakeSettingsSchema>;

export const FAILURE_CAUSES = ["secret", "path", "unreachable", "timeout", "tls", "other"] as const;
export type FailureCause = (typeof FAILURE_CAUSES)[number];

/** `dropped` webhooks were acknowledged, but not by Coppice. For `unsent` ones, GitHub lists no attempt. */
export const webhookFaultSchema = z.object({
  cause: z.enum([...FAILURE_CAUSES, "dropped", "off", "unsent"]),
  count: z.number(),
});
export type WebhookFault = z.output<typeof webhookFaultSchema>;

/** A try at delivering a webhook, as GitHub lists it. */
export interface DeliveryAttempt {
  guid: string;
  delivered_at: string;
  status: string;
  status_code: number;
}

/** Undefined for an attempt that was acknowledged. Where GitHub got no answer, only its words tell why. */
export function getFailureCause({ status, status_code: code }: DeliveryAttempt): FailureCause | undefined {
  if (code >= 200 && code < 300) return undefined;
  if (/tls|ssl|x509|certificate/i.test(status) || code === 525 || code === 526) return "tls";
  if (/timed? ?out|deadline/i.test(status) || code === 504) return "timeout";
  if (code === 400 || code === 401) return "secret";
  if (code === 404 || code === 405 || (code >= 300 && code < 400)) return "path";
  return [0, 502, 503].includes(code) ? "unreachable" : "other";
}

export interface Arrivals {
  /** When the last webhook arrived or, if that is later, when the server started. */
  since: number;
  /** The ids of the last webhooks that arrived. Unlike times, they do not depend on GitHub's clock. */
  guids: string[];
  /** How many events from after `since` only reconciling found. */
  missed: number;
}

/** Judges the attempts since the last arrival. They come newest first, and the newest gives the cause. */
export function findDeliveryFault(attempts: DeliveryAttempt[], arrivals: Arrivals): WebhookFault | undefined {
  const end = attempts.findIndex(
    ({ guid, delivered_at }) => arrivals.guids.includes(guid) || Date.parse(delivered_at) <= arrivals.since,
  );
  const lost = end < 0 ? attempts : attempts.slice(0, end);
  const count = new Set(lost.map(({ guid }) => guid)).size;
  const isAlarm = count >= MIN_LOST || arrivals.guids.length === 0;
  if (lost[0] && isAlarm) return { cause: getFailureCause(lost[0]) ?? "dropped", count };
  // A listed attempt may be that of a missed event.
  const unsent = arrivals.missed - count;
  return unsent >= MIN_LOST ? { cause: "unsent", count: unsent } : undefined;
}

export interface IntakeFacts {
  settings: IntakeSettings;
  arrivedAt?: number;
  /** What GitHub's records showed, unless a webhook has arrived since. */
  fault?: WebhookFault;
  /** When the App's installations were last listed. */
  listedAt?: number;
  /** For each repository: when it became known, and when its last finished poll began. */
  cursors: { first?: number; reached?: number }[];
  /** How many repositories Coppice knows, also those that `cursors` leaves out. */
  known: number;
  now: number;
}

function judgePolls({ settings, listedAt, cursors, known, now }: IntakeFacts, every: number) {
  const deadline = now - Math.max(STALL.intervals * every, STALL.atLeastMs) - known * TURN_MS;
  const polls = cursors.length > 0 ? cursors : [{ reached: listedAt }];
  const late = polls.filter(
    ({ first = 0, reached = 0 }) => Math.max(settings.startedAt, first, reached) < deadline,
  );
  const polledAt = polls.reduce((latest, { reached = 0 }) => Math.max(latest, reached), 0);
  return {
    every,
    polledAt: polledAt || undefined,
    isStalled: late.length > 0,
    stalled: Math.min(late.length, cursors.length),
  };
}

export type Intake = ReturnType<typeof judgeIntake>;

/** Whether Coppice hears of events. A way that is not set up is undefined. */
export function judgeIntake(facts: IntakeFacts) {
  const { settings, arrivedAt, fault } = facts;
  const { webhooks, relay, poll } = settings;
  // An App that is polled needs no webhook, even where a secret is left over.
  const isExpected = webhooks && !(poll && fault?.cause === "off");
  return {
    webhooks: isExpected ? { relay, arrivedAt, fault } : undefined,
    polling: poll ? judgePolls(facts, poll) : undefined,
  };
}
