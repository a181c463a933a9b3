// The list of what is left to CI, kept short enough to read.
import type { LeftToCi } from "../../../config/schema/environment.ts";
import { printableLine } from "../../../text/printable.ts";
import { type Plan, REASONS } from "../model.ts";
import { identify, type Source } from "./select.ts";
import { showUnknowns } from "../unknown.ts";

const MAX_ENTRIES = 30;
const MAX_IN_JOB = 12;
const MAX_TEXT_LENGTH = 100;

function shorten(text: string): string {
  const characters = Array.from(printableLine(showUnknowns(text.slice(0, 4 * MAX_TEXT_LENGTH))));
  return characters.length > MAX_TEXT_LENGTH
    ? `${characters.slice(0, MAX_TEXT_LENGTH - 1).join("")}…`
    : characters.join("");
}

const keepFirst = <Entry>(entries: Entry[], getKey: (entry: Entry) => string) => {
  const seen = new Set<string>();
  return entries.filter((entry) => seen.size < seen.add(getKey(entry)).size);
};

function cap(entries: LeftToCi[], limit: number, prefix = ""): LeftToCi[] {
  if (entries.length <= limit) return entries;
  const rest = {
    step: `${prefix}${entries.length - limit + 1} more steps`,
    reason: "they are too many to list",
  };
  return [...entries.slice(0, limit - 1), rest];
}

/** `legs` are those of one job. `run` holds the commands that some job runs. */
function listForJob(legs: Plan[], run: Set<string>): LeftToCi[] {
  const all = legs
    .flatMap(({ left }) => left)
    .filter((entry) => entry.reason === REASONS.secret || !run.has(identify(entry)));
  if (legs.some(({ checks }) => checks.length > 0)) return keepFirst(all, ({ stepId }) => stepId);
  // Of a job that does not run at all, each kind of reason is told once, and for its tests if it can be.
  const getRank = ({ role }: Plan["left"][number]) =>
    [undefined, "test", "lint", "build", "other"].indexOf(role);
  const entries = keepFirst(
    all.toSorted((a, b) => getRank(a) - getRank(b)),
    ({ step, reason }) =>
      reason === REASONS.publishes || reason === REASONS.service ? step : reason.replace(/ action .*/, ""),
  );
  return keepFirst(
    entries.filter((entry, index) => index === 0 || getRank(entry) <= 2),
    ({ stepId }) => stepId,
  );
}

/** `jobs` holds the plans of each job. `others` and `standIns` are the entries and commands that belong to no plan. */
export function listLeft(jobs: Plan[][], others: LeftToCi[], standIns: Source[]): LeftToCi[] {
  const run = new Set([...jobs.flat().flatMap(({ checks }) => checks), ...standIns].map(identify));
  const entries = jobs.flatMap((legs) => cap(listForJob(legs, run), MAX_IN_JOB, `${legs[0]?.leg.name} / `));
  const short = [...entries, ...others].map(({ step, reason }) => ({
    step: shorten(step),
    reason: shorten(reason),
  }));
  return cap(
    keepFirst(short, ({ step, reason }) => `${step} ${reason}`),
    MAX_ENTRIES,
  );
}
