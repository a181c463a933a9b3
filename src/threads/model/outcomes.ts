// What the dashboard says after a press of a button.

import { z } from "zod";

/** `waiting`: more will follow. `failed`: it was tried, and came to nothing. `refused`: nothing was changed. */
export const resultSchema = z.enum(["done", "waiting", "failed", "refused"]);

export const outcomeSchema = z.object({
  result: resultSchema,
  /** Markdown. */
  text: z.string(),
  /** The threads of one issue whose work, or whose verdict in the batch, tells what comes of the press. */
  follows: z
    .object({
      repo: z.number(),
      number: z.number(),
      threads: z.array(z.string()),
      until: z.enum(["started", "verified"]),
    })
    .optional(),
});

export type Result = z.output<typeof resultSchema>;
export type Outcome = z.output<typeof outcomeSchema>;
