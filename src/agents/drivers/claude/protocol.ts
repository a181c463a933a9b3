import { z } from "zod";
import type { AgentEvent, Permission, PermissionRequest } from "../../contract.ts";
import { ofType, toJsonLine } from "../../lines.ts";

const MAX_DETAIL_LENGTH = 200;
const MAX_TOOL_RESULT_LENGTH = 2000;

const toolInput = z.record(z.string(), z.unknown());
const text = ofType("text", { text: z.string() });
const joinedTexts = z
  .array(text.nullable().catch(null))
  .transform((parts) => parts.flatMap((part) => part?.text ?? []).join("\n"));
const toolUse = ofType("tool_use", { name: z.string(), input: toolInput });
const toolResult = ofType("tool_result", {
  content: z.union([z.string(), joinedTexts]).default(""),
  is_error: z.boolean().default(false),
});
/** Kinds of block that we do not show, such as thinking, become null. */
const message = z.object({
  model: z.string().optional(),
  content: z
    .array(z.discriminatedUnion("type", [text, toolUse, toolResult]).nullable().catch(null))
    .catch([]),
});

const result = ofType("result", {
  subtype: z.string(),
  is_error: z.boolean(),
  result: z.string().default(""),
  errors: z.array(z.string()).catch([]),
  total_cost_usd: z.number().catch(0),
  api_error_status: z.number().nullish(),
});

const request = ofType("control_request", {
  request_id: z.string(),
  request: z.object({ subtype: z.literal("can_use_tool"), tool_name: z.string(), input: toolInput }),
});

/** What Claude Code will really use. An older version answers with an error, or without `applied`. */
const settings = ofType("control_response", {
  response: z.object({
    request_id: z.literal("settings"),
    response: z
      .object({ applied: z.object({ model: z.string(), effort: z.string().nullable() }) })
      .optional()
      .catch(undefined),
  }),
});

/** The lines of Claude Code's stream-json that Coppice uses. */
export const lineSchema = z.union([
  // The id comes back as an argument on the next run, so it must not look like an option.
  ofType("system", { subtype: z.literal("init"), session_id: z.guid() }),
  ofType("system", {
    subtype: z.literal("api_retry"),
    attempt: z.number(),
    max_retries: z.number(),
    error_status: z.number().nullish(),
  }),
  ofType("system", {
    subtype: z.literal("task_started"),
    task_id: z.string(),
    task_type: z.string(),
    description: z.string(),
  }),
  ofType("system", { subtype: z.literal("task_notification"), task_id: z.string(), status: z.string() }),
  ofType("assistant", { message, agent_id: z.string().nullish() }),
  ofType("user", { message, agent_id: z.string().nullish(), uuid: z.string().optional() }),
  request,
  settings,
  ofType("control_cancel_request", { request_id: z.string() }),
  result,
]);

export type ClaudeLine = z.output<typeof lineSchema>;
export type ClaudeRequest = z.output<typeof request>;
export type ClaudeResult = z.output<typeof result>;

export function toEvents(line: ClaudeLine): AgentEvent[] {
  if (line.type === "system" && line.subtype === "api_retry") {
    const cause = line.error_status ? `answered ${line.error_status}` : "did not answer";
    return [{ type: "notice", text: `The model ${cause}. Retry ${line.attempt} of ${line.max_retries}.` }];
  }
  if (line.type !== "assistant" && line.type !== "user") return [];
  const from = line.agent_id ? { child: line.agent_id } : {};
  return line.message.content.flatMap((block): AgentEvent[] => {
    switch (block?.type) {
      case "text":
        return line.type === "assistant" ? [{ type: "text", text: block.text, ...from }] : [];
      case "tool_use":
        return [{ type: "tool", name: block.name, detail: getToolDetail(block.input), ...from }];
      case "tool_result": {
        const output = block.content.slice(0, MAX_TOOL_RESULT_LENGTH);
        return [{ type: "tool-result", text: output, failed: block.is_error, ...from }];
      }
      default:
        return [];
    }
  });
}

function getToolDetail(input: Record<string, unknown>): string {
  const main = input.command ?? input.file_path ?? input.pattern ?? input.url ?? input.description;
  return (typeof main === "string" ? main : JSON.stringify(input)).slice(0, MAX_DETAIL_LENGTH);
}

export function userLine(input: string, uuid: string): string {
  // Claude Code would take a leading slash for one of its own commands, such as /clear.
  const content = /^\s*\//.test(input) ? `Message:\n${input}` : input;
  return toJsonLine({ type: "user", uuid, message: { role: "user", content } });
}

export const INTERRUPT_LINE = toJsonLine({
  type: "control_request",
  request_id: "stop",
  request: { subtype: "interrupt" },
});

export const GET_SETTINGS_LINE = toJsonLine({
  type: "control_request",
  request_id: "settings",
  request: { subtype: "get_settings" },
});

export function toPermissionRequest({ tool_name, input }: ClaudeRequest["request"]): PermissionRequest {
  const command = tool_name === "Bash" && input.command;
  return { tool: tool_name, detail: typeof command === "string" ? command : JSON.stringify(input, null, 2) };
}

export function permissionLine(id: string, input: unknown, permission: Permission): string {
  const response = permission.allowed
    ? { behavior: "allow", updatedInput: input }
    : { behavior: "deny", message: permission.reason };
  return toJsonLine({ type: "control_response", response: { subtype: "success", request_id: id, response } });
}
