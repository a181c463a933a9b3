import { z } from "zod";

const block = z.object({ text: z.string().optional() });

const content = z.object({
  content: block.optional(),
  path: z.string().optional(),
  newText: z.string().optional(),
});

/** An update names only the fields that changed. */
export const toolCallSchema = z.object({
  toolCallId: z.string(),
  name: z.string().nullish(),
  title: z.string().nullish(),
  kind: z.string().nullish(),
  status: z.string().nullish(),
  content: z.array(content).nullish(),
  locations: z.array(z.object({ path: z.string() })).nullish(),
  rawInput: z.unknown().optional(),
  rawOutput: z.unknown().optional(),
});

/** The updates that Coppice uses. They also arrive in agents' custom notifications, which the SDK does not validate. */
export const updateSchema = z.discriminatedUnion("sessionUpdate", [
  z.object({
    sessionUpdate: z.enum(["agent_message_chunk", "agent_thought_chunk"]),
    content: block,
    messageId: z.string().nullish(),
  }),
  toolCallSchema.extend({ sessionUpdate: z.enum(["tool_call", "tool_call_update"]) }),
  z.object({
    sessionUpdate: z.literal("usage_update"),
    cost: z.object({ amount: z.number().min(0), currency: z.string() }).nullish(),
  }),
  z.object({ sessionUpdate: z.literal("notice"), title: z.string(), description: z.string().nullish() }),
  z.object({
    sessionUpdate: z.literal("subagent_update"),
    sessionId: z.string(),
    title: z.string().nullish(),
    state: z.object({ state: z.string(), stopReason: z.string().nullish() }).nullish(),
  }),
]);

export type ToolCall = z.output<typeof toolCallSchema>;
export type Update = z.output<typeof updateSchema>;

export const hasEnded = ({ status }: ToolCall) => status === "completed" || status === "failed";

export const getToolName = (call: ToolCall) => call.name ?? call.kind ?? "tool";

/** A shell call with no field that changes what the command does, except for `cwd`. */
const commandSchema = z.strictObject({
  command: z.string(),
  cwd: z.string().optional(),
  description: z.string().optional(),
  timeout: z.number().optional(),
});

/** Everything that the agent reported about a call. `cwd` is the default folder. */
export function getToolDetail(call: ToolCall, cwd: string): string {
  const shell = commandSchema.safeParse(call.rawInput).data;
  if (shell && (shell.cwd ?? cwd) === cwd) return shell.command;
  const input = JSON.stringify(call.rawInput ?? {});
  if (input !== "{}") return call.name || !call.title ? input : `${call.title}\n${input}`;
  const parts = (call.content ?? []).map(
    (part) => part.content?.text ?? [part.path, part.newText].filter(Boolean).join("\n"),
  );
  return [call.title, ...parts].filter(Boolean).join("\n");
}

export function getToolOutput(call: ToolCall): string {
  const text = (call.content ?? []).flatMap((part) => part.content?.text ?? part.path ?? []).join("\n");
  if (text || call.rawOutput === undefined) return text;
  return typeof call.rawOutput === "string" ? call.rawOutput : JSON.stringify(call.rawOutput);
}
