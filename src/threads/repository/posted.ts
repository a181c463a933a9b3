import { z } from "zod";

const MAX_ENTRIES = 200;
/** A warning whose cause is still there is posted again after this long. */
const WARNING_TTL_MS = 30 * 24 * 3600_000;

/** What Coppice has written to GitHub for a repository, where knowing that prevents a duplicate. */
export const postedSchema = z.object({
  /** The newest PRs on which it has begun to write `coppice / together`, in ascending order. */
  checkedPulls: z.array(z.number()).default([]),
  /** Warnings about checkouts, oldest first. */
  warnings: z.array(z.object({ key: z.string(), at: z.number() })).default([]),
});

type Posted = z.output<typeof postedSchema>;
export type PostedEvent = { type: "check-posting"; number: number } | { type: "warning-posted"; key: string };

/** False only if the PR certainly has no `coppice / together`. One that is older than a full list may have one. */
export function mayHaveCheck(document: Posted | undefined, number: number): boolean {
  const pulls = document?.checkedPulls ?? [];
  return pulls.includes(number) || (pulls.length === MAX_ENTRIES && number < Math.min(...pulls));
}

export const hasWarned = (document: Posted | undefined, key: string, now: number) =>
  document?.warnings.some((warning) => warning.key === key && now - warning.at < WARNING_TTL_MS) === true;

export function applyToPosted(document: Posted, event: PostedEvent, now: number): void {
  if (event.type === "warning-posted") {
    document.warnings = [...document.warnings, { key: event.key, at: now }].slice(-MAX_ENTRIES);
  } else {
    const pulls = new Set([...document.checkedPulls, event.number]);
    document.checkedPulls = [...pulls].toSorted((one, other) => one - other).slice(-MAX_ENTRIES);
  }
}
