import { z } from "zod";
import { ofType } from "../../lines.ts";

const text = z
  .array(z.object({ text: z.string().optional() }))
  .transform((blocks) => blocks.flatMap((block) => block.text ?? []).join("\n"));

const reply = z.object({
  role: z.literal("assistant"),
  content: text,
  stopReason: z.string(),
  errorMessage: z.string().optional(),
});

/** The lines of Pi's RPC mode that Coppice uses. */
export const messageSchema = z.discriminatedUnion("type", [
  ofType("response", {
    command: z.string(),
    success: z.boolean(),
    error: z.string().optional(),
    data: z
      .object({
        sessionId: z.string().optional(),
        messageCount: z.number().optional(),
        thinkingLevel: z.string().optional(),
      })
      .optional(),
  }),
  ofType("message_end", { message: reply }),
  ofType("tool_execution_start", { toolName: z.string(), args: z.record(z.string(), z.unknown()) }),
  ofType("tool_execution_end", { result: z.object({ content: text }), isError: z.boolean() }),
  ofType("extension_ui_request", {
    id: z.string(),
    method: z.string(),
    title: z.string().optional(),
    message: z.string().optional(),
  }),
  ofType("agent_settled", {}),
]);

export type Reply = z.output<typeof reply>;
export type PiMessage = z.output<typeof messageSchema>;
