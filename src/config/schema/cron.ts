import { Cron } from "croner";
import { tryOrUndefined } from "../../text/errors.ts";

const FIELDS = [
  "a minute from 0 to 59",
  "an hour from 0 to 23",
  "a day from 1 to 31",
  "a month from 1 to 12",
  "a weekday from 0 to 7",
];
const FIVE_FIELDS = 'five fields (minute, hour, day, month, weekday) in quotes, such as "0 9 * * mon"';

/** The first tick later than `after`. Without a callback, croner only calculates, and starts no timer. */
export function nextTick(
  { cron, timezone }: { cron: string; timezone: string },
  after: number,
): number | undefined {
  return new Cron(cron, { timezone, mode: "5-part" }).nextRun(new Date(after))?.getTime();
}

/** The last tick before `time`. */
export function previousTick({ cron, timezone }: { cron: string; timezone: string }, time: number) {
  return new Cron(cron, { timezone, mode: "5-part" }).previousRuns(1, new Date(time))[0]?.getTime();
}

export function checkCron(cron: string): string | undefined {
  const fields = cron.split(/\s+/);
  // croner would take text with a colon for a date.
  if (fields.length !== FIELDS.length || cron.includes(":")) return FIVE_FIELDS;
  const withOnlyField = (index: number) => fields.map((field, at) => (at === index ? field : "*")).join(" ");
  if (!isValidCron(cron)) {
    const wrong = FIELDS.findIndex((_, index) => !isValidCron(withOnlyField(index)));
    if (wrong < 0) return FIVE_FIELDS;
    return `a cron whose field ${wrong + 1} is ${FIELDS[wrong]}, or \`*\`, a list (1,3), a rising range (1-5) or a step (*/2)`;
  }
  // The calendar repeats, so a cron that fires after one date fires after any.
  const fires = nextTick({ cron, timezone: "UTC" }, 0) !== undefined;
  return fires ? undefined : "a cron that fires: none of its months has such a day";
}

const isValidCron = (cron: string) => Boolean(tryOrUndefined(() => new Cron(cron, { mode: "5-part" })));

/** As `2027-03-28 09:00`. */
export function formatLocalTime(time: number, timeZone: string): string {
  return new Date(time).toLocaleString("sv-SE", { timeZone }).slice(0, 16);
}
