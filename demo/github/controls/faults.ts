import { createHash } from "node:crypto";
import type { Call, Intercept } from "../server/listener.ts";
import type { GitHubState } from "../state/state.ts";
import type { WebhookInterceptor } from "../webhooks/sender.ts";

/** Each number is a share, from 0 to 1. A webhook meets one fault at most. */
export interface Faults {
  seed: number | string;
  /** Of the App's requests. Half of those fail before they take effect, and half after. */
  replies?: number;
  webhooks?: { drop?: number; fail?: number; double?: number; delay?: number };
  /** The requests that never fail. A pattern is tried on `METHOD /path`. */
  spare?: RegExp | ((call: Call) => boolean);
}

const WEBHOOK_FAULTS = ["drop", "fail", "double", "delay"] as const;
const failures = [500, 502, 503, "reset"] as const;

/** A delayed webhook waits for up to this many later ones, but no longer than this for them. */
const MAX_OVERTAKING = 3;
const MAX_DELAY_MS = 1000;

/** Numbers from 0 to 1. Replies and webhooks draw from one each, so that their timing cannot change the draws. */
function seededRandom(seed: string) {
  let drawn = 0;
  return () => createHash("sha256").update(`${seed} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

function failedReply(chance: number) {
  const status = failures[Math.floor(chance * failures.length)];
  return status === "reset" ? Response.error() : Response.json({ message: "Server Error" }, { status });
}

function checkShares({ replies = 0, webhooks = {} }: Faults) {
  const shares = Object.values(webhooks);
  const total = shares.reduce((sum, share) => sum + share, 0);
  if (![replies, total, ...shares].every((share) => share >= 0 && share <= 1 + Number.EPSILON)) {
    throw new Error("A fault's share is from 0 to 1, and those of the webhooks add up to 1 at most.");
  }
}

function createFaultyInterceptor(
  { seed, webhooks = {} }: Faults,
  counts: Record<(typeof WEBHOOK_FAULTS)[number], number>,
) {
  const random = seededRandom(`${seed} webhooks`);
  const delayed = new Set<{ toPass: number; release(): void }>();

  function draw() {
    let chance = random();
    return WEBHOOK_FAULTS.find((mishap) => (chance -= webhooks[mishap] ?? 0) < 0);
  }

  const delay = (send: () => void) =>
    new Promise<void>((resolve) => {
      const waiting = { toPass: 1 + Math.floor(random() * MAX_OVERTAKING), release };
      const timer = setTimeout(release, MAX_DELAY_MS);
      delayed.add(waiting);
      function release() {
        clearTimeout(timer);
        delayed.delete(waiting);
        send();
        resolve();
      }
    });

  const courier: WebhookInterceptor = async (send) => {
    const mishap = draw();
    if (mishap) counts[mishap]++;
    if (mishap === "delay") return delay(send);
    if (mishap === "drop") return undefined;
    if (mishap === "fail") return send("timed out");
    send();
    if (mishap === "double") send();
    for (const waiting of delayed) if (--waiting.toPass === 0) waiting.release();
    return undefined;
  };
  return { courier, flush: () => delayed.forEach((waiting) => waiting.release()) };
}

/** With the same seed, the nth request and the nth webhook meet the same fate. */
export function injectFaults(site: GitHubState, intercept: Intercept, faults: Faults) {
  checkShares(faults);
  const { seed, replies = 0, spare = () => false } = faults;
  const counts = { requests: 0, before: 0, after: 0, drop: 0, fail: 0, double: 0, delay: 0 };
  const { courier, flush } = createFaultyInterceptor(faults, counts);
  const dismiss = site.hook.useCourier(courier);

  const random = seededRandom(`${seed} replies`);
  const isSpared = (call: Call) =>
    spare instanceof RegExp ? `${call.method} ${call.path}`.search(spare) >= 0 : spare(call);
  const remove = intercept(async (call, next, caller) => {
    if (caller?.user !== site.app.bot || isSpared(call)) return next();
    counts.requests++;
    if (random() >= replies) return next();
    const when = random() < 0.5 ? "before" : "after";
    const reply = failedReply(random());
    counts[when]++;
    if (when === "after") await next();
    return reply;
  });

  return {
    counts,
    /** Webhooks that are still delayed go out now. */
    stop(this: void) {
      remove();
      dismiss();
      flush();
    },
  };
}
