import type { IncomingHttpHeaders } from "node:http";
import { secondsToMs } from "./apis/api.ts";

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const AMOUNT = /(\d+(?:\.\d+)?) ?(ms|milliseconds?|s|seconds?|m|minutes?|h|hours?|d|days?)(?![a-z])/g;
const ADVICE = new RegExp(`(?:try again|retry) (?:in|after) ((?:${AMOUNT.source} ?)+)`);
/** A larger number in a header is a time since 1970, and not a delay. */
const MIN_EPOCH = { seconds: 1e9, ms: 1e12 };

/** How many milliseconds an error says to wait. Where it says so in several ways, the longest counts. */
export function findWait(headers: IncomingHttpHeaders, message: string): number | undefined {
  return longest([
    Math.ceil(Number(headers["retry-after-ms"])),
    parseWait(headers["retry-after"]),
    parseDuration(ADVICE.exec(message.toLowerCase())?.[1]),
  ]);
}

/** The wait until each rate limit that has nothing left is reset. Every provider names these headers in pairs. */
export function findReset(headers: IncomingHttpHeaders): number | undefined {
  const usedUp = Object.keys(headers).filter(
    (name) => /ratelimit.*remaining/.test(name) && headers[name] === "0",
  );
  return longest(usedUp.map((name) => parseWait(headers[name.replace("remaining", "reset")]?.toString())));
}

/** When a usage limit ends. Its error sometimes has a wait of under a minute, which is not the time of the reset. */
export const toResetTime = (wait = 0) => (wait > 60_000 ? Date.now() + wait : undefined);

/** When a monthly cap ends: at the date in the message, and else with the month. */
export function findCapEnd(message: string, now = new Date()): number | undefined {
  const [, day, time] = /(\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC/.exec(message) ?? [];
  if (day) return Date.parse(`${day}T${time}Z`) || undefined;
  // On the first, the provider's own month may not have ended yet. A wrong guess would cost a whole month.
  return now.getUTCDate() === 1 ? undefined : Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1);
}

function longest(waits: (number | undefined)[]): number | undefined {
  return Math.max(0, ...waits.map((wait = 0) => (Number.isFinite(wait) ? wait : 0))) || undefined;
}

/** A header holds seconds, a duration or a time. */
function parseWait(text = ""): number | undefined {
  if (text.includes(":")) return Date.parse(text) - Date.now();
  const number = Number(text);
  if (number >= MIN_EPOCH.seconds) return (number >= MIN_EPOCH.ms ? number : number * 1000) - Date.now();
  return secondsToMs(number) ?? parseDuration(text);
}

/** Such as `1.054s`, `6m0s` or `20 seconds`. */
function parseDuration(text = ""): number {
  let total = 0;
  for (const [, amount, unit = ""] of text.matchAll(AMOUNT))
    total += Number(amount) * (UNIT_MS[/^(ms|milli)/.test(unit) ? "ms" : unit.charAt(0)] ?? 0);
  return Math.round(total);
}
