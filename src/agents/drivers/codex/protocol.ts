import { z } from "zod";
import { ofType } from "../../lines.ts";

// The fields that Coppice uses from `codex app-server generate-ts`. A Codex "thread" is a Coppice conversation.

const change = z.object({
  path: z.string(),
  kind: z.object({ type: z.string(), move_path: z.string().nullish() }),
  diff: z.string(),
});

const item = z.discriminatedUnion("type", [
  ofType("userMessage", { clientId: z.string().nullish() }),
  ofType("agentMessage", { text: z.string(), delivery: z.string().nullish() }),
  ofType("commandExecution", {
    command: z.string(),
    status: z.string(),
    aggregatedOutput: z.string().nullish(),
  }),
  ofType("fileChange", { id: z.string(), changes: z.array(change), status: z.string() }),
  ofType("mcpToolCall", {
    server: z.string(),
    tool: z.string(),
    arguments: z.unknown(),
    status: z.string(),
    result: z.object({ content: z.array(z.object({ text: z.string().optional() })) }).nullish(),
    error: z.object({ message: z.string() }).nullish(),
  }),
  ofType("webSearch", { query: z.string() }),
  ofType("imageView", { path: z.string() }),
  ofType("contextCompaction", {}),
  // Newer models report sub-agents with the first of these two items, and older models with the second.
  ofType("subAgentActivity", {
    kind: z.string(),
    agentThreadId: z.string(),
    agentPath: z.string(),
    model: z.string().nullish(),
  }),
  ofType("collabAgentToolCall", {
    tool: z.string(),
    receiverThreadIds: z.array(z.string()),
    prompt: z.string().nullish(),
    model: z.string().nullish(),
  }),
]);

const error = z.object({
  message: z.string(),
  codexErrorInfo: z.unknown().optional(),
  additionalDetails: z.string().nullish(),
});
const turn = z.object({ id: z.string(), status: z.string(), error: error.nullish() });

const call = <Method extends string, Shape extends z.ZodRawShape>(method: Method, shape: Shape) =>
  z.object({ method: z.literal(method), params: z.object({ threadId: z.string(), ...shape }) });

export const notification = z.discriminatedUnion("method", [
  call("turn/started", { turn }),
  call("turn/completed", { turn }),
  call("item/started", { item }),
  call("item/completed", { item }),
  call("error", { error, willRetry: z.boolean() }),
  call("warning", { message: z.string() }),
  call("mcpServer/startupStatus/updated", { error: z.string().nullish() }),
]);

export const approvalRequest = z.discriminatedUnion("method", [
  call("item/commandExecution/requestApproval", {
    kind: z.string().default("command"),
    command: z.string(),
    cwd: z.string(),
  }),
  call("item/fileChange/requestApproval", { itemId: z.string() }),
  call("mcpServer/elicitation/request", {
    serverName: z.string(),
    message: z.string().default(""),
    _meta: z
      .object({
        codex_approval_kind: z.string().optional(),
        tool_name: z.string().optional(),
        tool_params: z.unknown().optional(),
      })
      .nullish(),
  }),
]);

export const threadResponse = z.object({ result: z.object({ thread: z.object({ id: z.string() }) }) });

export type Change = z.output<typeof change>;
export type Item = z.output<typeof item>;
export type CodexTurn = z.output<typeof turn>;
export type Notification = z.output<typeof notification>;
export type ApprovalRequest = z.output<typeof approvalRequest>;
