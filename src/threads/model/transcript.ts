import { z } from "zod";

/** One of a harness's own sub-agents. `time` is in milliseconds, and known once it has ended. */
export const subAgentSchema = z.object({
  id: z.string(),
  name: z.string().optional(),
  model: z.string().optional(),
  status: z.enum(["running", "done", "failed", "stopped"]),
  time: z.number().optional(),
});

/** The id of the sub-agent that an entry came from. */
const child = z.string().optional();

export const entrySchema = z.discriminatedUnion("type", [
  z.object({ type: z.enum(["message", "text", "notice"]), text: z.string(), child }),
  z.object({ type: z.literal("tool"), name: z.string(), detail: z.string(), child }),
  z.object({ type: z.literal("tool-result"), text: z.string(), failed: z.boolean(), child }),
  subAgentSchema.extend({ type: z.literal("child") }),
]);

export type SubAgent = z.output<typeof subAgentSchema>;
/** One thing that was said or done in a run. */
export type TranscriptEntry = z.output<typeof entrySchema>;
