import { z } from "zod";

export const entrySchema = z.discriminatedUnion("type", [
  z.object({ type: z.enum(["message", "text", "notice"]), text: z.string() }),
  z.object({ type: z.literal("tool"), name: z.string(), detail: z.string() }),
  z.object({ type: z.literal("tool-result"), text: z.string(), failed: z.boolean() }),
]);

/** One thing that was said or done in a run. */
export type Entry = z.output<typeof entrySchema>;
