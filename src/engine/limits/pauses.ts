import { z } from "zod";

/** `urgent`, `normal` and `progress`: the hour's quota has no room for writes of that priority, or for all that a `landing` needs. */
export const pauseSchema = z.object({
  installation: z.number(),
  cause: z.enum(["urgent", "normal", "progress", "landing", "github-primary", "github-secondary"]),
  until: z.number(),
});
export type Pause = z.output<typeof pauseSchema>;

const EXPLANATIONS: Record<Pause["cause"], { what: string; why: string }> = {
  urgent: { what: "All writes to GitHub", why: "`github.writes-per-hour` is used up." },
  normal: {
    what: "Ordinary writes to GitHub",
    why: "their share of `github.writes-per-hour` is used up. The rest is kept for merges and replies.",
  },
  progress: {
    what: "Edits that only show progress",
    why: "their share of `github.writes-per-hour` is used up. The work goes on.",
  },
  landing: { what: "Merges", why: "`github.writes-per-hour` has no room yet for the whole landing." },
  "github-primary": { what: "All requests to GitHub", why: "GitHub's primary rate limit is reached." },
  "github-secondary": { what: "All requests to GitHub", why: "GitHub's secondary rate limit is reached." },
};

export function formatPause({ installation, cause, until }: Pause): string {
  const { what, why } = EXPLANATIONS[cause];
  const whose = installation ? `for installation ${installation}` : "as the App itself";
  const end = new Date(Math.ceil(until / 1000) * 1000).toISOString().slice(11, 19);
  return `${what} ${whose} wait until ${end} UTC: ${why}`;
}
