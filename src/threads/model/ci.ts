import { z } from "zod";

/** The worst first. `stopped` is an end with no result, as when it was cancelled. `missing` is a required check that has not come. */
export const CI_STATES = ["failed", "stopped", "running", "missing", "passed", "skipped"] as const;

/** The repository's own CI on one commit, as last read from GitHub. */
export const ciReadingSchema = z.object({
  commit: z.string(),
  /** The worst first, so that a cut list still tells the state of the whole. */
  checks: z.array(z.object({ name: z.string(), state: z.enum(CI_STATES) })),
  /** How many more there are. */
  more: z.number().optional(),
});

export type CiReading = z.output<typeof ciReadingSchema>;
export type CiState = (typeof CI_STATES)[number];

const MAX_CHECKS = 50;
const MAX_NAME_LENGTH = 200;

export function toCiReading(commit: string, results: CiReading["checks"]): CiReading {
  const checks = CI_STATES.flatMap((state) =>
    results
      .flatMap((result) => (result.state === state ? result.name.slice(0, MAX_NAME_LENGTH) : []))
      .toSorted()
      .map((name) => ({ name, state })),
  );
  const more = checks.length - MAX_CHECKS;
  return { commit, checks: checks.slice(0, MAX_CHECKS), more: more > 0 ? more : undefined };
}
