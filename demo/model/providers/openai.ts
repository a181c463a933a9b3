import { z } from "zod";
import type { HttpReply, Said, Part, Provider, ApiFailure } from "./provider.ts";
import { getBearerToken, jsonReply, newId, secondsUntil, streamReply, TOKENS } from "./provider.ts";

const tool = z.object({
  type: z.string(),
  name: z.string().optional(),
  get tools() {
    return z.array(tool).optional();
  },
});
/** What one of Codex's agents says to another comes as `encrypted_content`, here just as the script wrote it. */
const piece = z.object({ text: z.string().optional(), encrypted_content: z.string().optional() });
const content = z.union([z.string(), z.array(piece)]).nullish();
const item = z.object({
  type: z.string().default("message"),
  role: z.string().optional(),
  content,
  output: content,
  /** Tools may also come among the items, such as those that a search for tools has found. */
  tools: z.array(tool).default([]),
});
const request = z.object({
  model: z.string(),
  input: z.preprocess(
    (input) => (typeof input === "string" ? [{ role: "user", content: input }] : input),
    z.array(item),
  ),
  tools: z.array(tool).nullish(),
  text: z.object({ format: z.object({ type: z.string() }).nullish() }).nullish(),
  stream: z.boolean().default(false),
});

const buildUsage = (inputTokens: number) => ({
  input_tokens: inputTokens,
  input_tokens_details: { cached_tokens: 0 },
  output_tokens: TOKENS.output,
  output_tokens_details: { reasoning_tokens: 0 },
  total_tokens: inputTokens + TOKENS.output,
});

const ERRORS: Record<number, { type: string; code: string }> = {
  401: { type: "invalid_request_error", code: "invalid_api_key" },
  429: { type: "requests", code: "rate_limit_exceeded" },
  503: { type: "service_unavailable_error", code: "server_is_overloaded" },
};

/** OpenAI's Responses API. A subscription has it under another path. */
export const openai: Provider = {
  api: "openai",
  paths: /\/responses(\/|$)/,
  getKeys: (headers) => [getBearerToken(headers)],
  badKey: { status: 401, error: "The key is not valid." },
  badSeal: {
    status: 400,
    error: {
      type: "invalid_request_error",
      code: "invalid_encrypted_content",
      message: "The encrypted content could not be verified.",
    },
  },
  read({ pathname }, body) {
    if (!pathname.endsWith("/responses")) return undefined;
    const { model, input, tools, text, stream } = request.parse(body);
    return {
      model,
      body,
      parts: input.flatMap(toParts),
      tools: [...(tools ?? []), ...input.flatMap((each) => each.tools)].flatMap(listToolNames),
      wantsJson: (text?.format?.type ?? "text") !== "text",
      answerWith: (reply, inputTokens) => answerWith(model, stream, reply, inputTokens),
    };
  },
  refuse,
  limited(until) {
    const time = Math.ceil(until / 1000);
    const error = {
      type: "usage_limit_reached",
      message: "The account has reached its usage limit.",
      plan_type: "plus",
      resets_at: time,
      resets_in_seconds: secondsUntil(until),
    };
    return jsonReply({ error }, 429, {
      "x-codex-primary-used-percent": "100",
      "x-codex-primary-window-minutes": "300",
      "x-codex-primary-reset-at": String(time),
    });
  },
};

function listToolNames({ type, name = type, tools }: z.output<typeof tool>): string[] {
  if (!tools) return [name];
  // `functions` is the namespace of tools that have none.
  return tools.flatMap(listToolNames).map((inner) => (name === "functions" ? inner : `${name}.${inner}`));
}

function toParts({ type, role, content, output }: z.output<typeof item>): Part[] {
  if (type.endsWith("_call")) return [{ kind: "call", text: "" }];
  if (type.endsWith("_output")) return [{ kind: "result", text: getTexts(output).join("\n") }];
  return getTexts(content).map((text) => ({ kind: role === "user" ? "user" : "other", text }));
}

function getTexts(parts: z.output<typeof content>): string[] {
  return typeof parts === "string"
    ? [parts]
    : (parts ?? []).map((part) => part.text ?? part.encrypted_content ?? "");
}

/** The complete output item, the fields that are empty when its stream starts, and the events that fill them. */
function buildOutput(reply: Said) {
  const id = newId();
  if ("text" in reply) {
    const content = [{ type: "output_text", text: reply.text, annotations: [] }];
    return {
      whole: { type: "message", id: `msg_${id}`, role: "assistant", content },
      empty: { content: [] },
      pieces: [
        { type: "response.content_part.added", content_index: 0, part: { ...content[0], text: "" } },
        { type: "response.output_text.delta", content_index: 0, delta: reply.text },
      ],
    };
  }
  const [name, namespace] = reply.tool.split(".").toReversed();
  const call = { call_id: `call_${id}`, name, namespace };
  // A custom tool takes plain text, and a function takes JSON.
  if (typeof reply.input === "string") {
    return {
      whole: { type: "custom_tool_call", id: `ctc_${id}`, ...call, input: reply.input },
      empty: { input: "" },
      pieces: [{ type: "response.custom_tool_call_input.delta", delta: reply.input }],
    };
  }
  const json = JSON.stringify(reply.input);
  return {
    whole: { type: "function_call", id: `fc_${id}`, ...call, arguments: json },
    empty: { arguments: "" },
    pieces: [{ type: "response.function_call_arguments.delta", delta: json }],
  };
}

function answerWith(model: string, stream: boolean, reply: Said, inputTokens: number): HttpReply {
  const { whole, empty, pieces } = buildOutput(reply);
  const output = { ...whole, status: "completed" };
  const head = {
    id: `resp_${newId()}`,
    object: "response",
    created_at: Math.floor(Date.now() / 1000),
    model,
  };
  const thoughts = reply.seal
    ? [{ type: "reasoning", id: `rs_${newId()}`, summary: [], encrypted_content: reply.seal }]
    : [];
  const usage = { ...buildUsage(inputTokens), ...reply.usage };
  const response = { ...head, status: "completed", output: [...thoughts, output], usage };
  if (!stream) return jsonReply(response);

  const events = [
    { type: "response.created", response: { ...head, status: "in_progress", output: [], usage: null } },
    ...thoughts.flatMap((thought) =>
      ["added", "done"].map((step) => ({
        type: `response.output_item.${step}`,
        output_index: 0,
        item: thought,
      })),
    ),
    {
      type: "response.output_item.added",
      output_index: thoughts.length,
      item: { ...whole, ...empty, status: "in_progress" },
    },
    ...pieces.map((event) => ({ ...event, output_index: thoughts.length, item_id: whole.id })),
    { type: "response.output_item.done", output_index: thoughts.length, item: output },
    { type: "response.completed", response },
  ];
  return streamReply(events.map((event, index) => ({ ...event, sequence_number: index })));
}

function refuse({ status, error, headers }: ApiFailure): HttpReply {
  const usual = ERRORS[status] ?? {
    type: status < 500 ? "invalid_request_error" : "server_error",
    code: null,
  };
  const detail = typeof error === "string" ? { ...usual, message: error } : { code: error.type, ...error };
  return jsonReply({ error: { ...detail, param: null } }, status, headers);
}
