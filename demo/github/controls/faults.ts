import { createHash } from "node:crypto";
import type { Call, Intercept } from "../server/listener.ts";
import type { GitHubState } from "../state/state.ts";
import type { WebhookInterceptor } from "../webhooks/sender.ts";
import { failPushes } from "./push-faults.ts";
import { createsContent, refuseContent } from "./rate-limit.ts";

/** Each number is a probability, from 0 to 1. A webhook gets one fault at most. */
export interface Faults {
  seed: number | string;
  /** Of the App's requests. Half of those fail before they take effect, and half after. */
  replies?: number;
  /** Of the App's pushes, which GitHub's servers then reject. */
  pushes?: number;
  /** Of the App's requests that create content. They "were submitted too quickly", and may be repeated in a second. */
  content?: number;
  webhooks?: { drop?: number; fail?: number; double?: number; delay?: number };
  /** The requests that never fail. A pattern is tried on `METHOD /path`. */
  except?: RegExp | ((call: Call) => boolean);
}

const WEBHOOK_FAULTS = ["drop", "fail", "double", "delay"] as const;
const failures = [500, 502, 503, "reset"] as const;

/** A delayed webhook is sent after up to this many later ones, or after `MAX_DELAY_MS`. */
const MAX_OVERTAKING = 3;
const MAX_DELAY_MS = 1000;

/** Numbers from 0 to 1. Each kind of fault has its own sequence, so timing cannot change the result. */
function seededRandom(seed: string) {
  let drawn = 0;
  return () => createHash("sha256").update(`${seed} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

function failedReply(chance: number) {
  const status = failures[Math.floor(chance * failures.length)];
  return status === "reset" ? Response.error() : Response.json({ message: "Server Error" }, { status });
}

function checkShares({ replies = 0, pushes = 0, content = 0, webhooks = {} }: Faults) {
  const shares = Object.values(webhooks);
  const total = shares.reduce((sum, share) => sum + share, 0);
  if (
    ![replies, pushes, content, total, ...shares].every((share) => share >= 0 && share <= 1 + Number.EPSILON)
  ) {
    throw new Error("A fault's share is from 0 to 1, and those of the webhooks add up to 1 at most.");
  }
}

function createFaultyInterceptor(
  { seed, webhooks = {} }: Faults,
  counts: Record<(typeof WEBHOOK_FAULTS)[number], number>,
) {
  const random = seededRandom(`${seed} webhooks`);
  const delayed = new Set<{ overtakersLeft: number; release(): void }>();

  function draw() {
    let chance = random();
    return WEBHOOK_FAULTS.find((fault) => (chance -= webhooks[fault] ?? 0) < 0);
  }

  const delay = (send: () => void) =>
    new Promise<void>((resolve) => {
      const waiting = { overtakersLeft: 1 + Math.floor(random() * MAX_OVERTAKING), release };
      const timer = setTimeout(release, MAX_DELAY_MS);
      delayed.add(waiting);
      function release() {
        clearTimeout(timer);
        delayed.delete(waiting);
        send();
        resolve();
      }
    });

  const interceptor: WebhookInterceptor = async (send) => {
    const fault = draw();
    if (fault) counts[fault]++;
    if (fault === "delay") return delay(send);
    if (fault === "drop") return undefined;
    if (fault === "fail") return send("timed out");
    send();
    if (fault === "double") send();
    for (const waiting of delayed) if (--waiting.overtakersLeft === 0) waiting.release();
    return undefined;
  };
  return { interceptor, flush: () => delayed.forEach((waiting) => waiting.release()) };
}

/** With the same seed, the nth request and the nth webhook get the same fault. */
export function injectFaults(github: GitHubState, intercept: Intercept, faults: Faults) {
  checkShares(faults);
  const { seed, replies = 0, pushes = 0, content = 0, except = () => false } = faults;
  const counts = {
    requests: 0,
    before: 0,
    after: 0,
    drop: 0,
    fail: 0,
    double: 0,
    delay: 0,
    pushes: 0,
    content: 0,
  };
  const { interceptor, flush } = createFaultyInterceptor(faults, counts);
  const stopIntercepting = github.webhooks.useInterceptor(interceptor);

  const random = seededRandom(`${seed} replies`);
  const [pushRandom, contentRandom] = [seededRandom(`${seed} pushes`), seededRandom(`${seed} content`)];
  const stopFailingPushes = failPushes(github, () => {
    if (pushRandom() >= pushes) return undefined;
    return counts.pushes++ % 2 === 0 ? "internal" : "commit-refs";
  });
  const isExempt = (call: Call) =>
    except instanceof RegExp ? `${call.method} ${call.path}`.search(except) >= 0 : except(call);
  const remove = intercept(async (call, next, caller) => {
    if (caller?.user !== github.app.bot || isExempt(call)) return next();
    counts.requests++;
    if (createsContent(call) && contentRandom() < content) {
      counts.content++;
      const refusal = refuseContent();
      refusal.headers.set("Retry-After", "1");
      return refusal;
    }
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
      stopFailingPushes();
      stopIntercepting();
      flush();
    },
  };
}
