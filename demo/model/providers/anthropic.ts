import { z } from "zod";
import type { HttpReply, Said, Part, Provider, ApiFailure } from "./provider.ts";
import { getBearerToken, jsonReply, newId, secondsUntil, streamReply, TOKENS } from "./provider.ts";

const block = z.object({
  type: z.string(),
  text: z.string().optional(),
  get content() {
    return z.union([z.string(), z.array(block)]).optional();
  },
});
const request = z.object({
  model: z.string(),
  messages: z.array(z.object({ role: z.string(), content: z.union([z.string(), z.array(block)]) })),
  tools: z.array(z.object({ name: z.string() })).default([]),
  stream: z.boolean().default(false),
});
type Block = z.output<typeof block>;

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

/** Anthropic's Messages API. */
export const anthropic: Provider = {
  api: "anthropic",
  paths: /^\/v1\/messages/,
  getKeys: (headers) => [headers["x-api-key"], getBearerToken(headers)],
  badKey: { status: 401, error: "The key is not valid." },
  badSeal: { status: 400, error: "messages.1.content.0: Invalid `signature` in `thinking` block" },
  read({ pathname }, body) {
    if (pathname === "/v1/messages/count_tokens") return jsonReply({ input_tokens: TOKENS.input });
    if (pathname !== "/v1/messages") return undefined;
    const { model, messages, tools, stream } = request.parse(body);
    return {
      model,
      body,
      parts: messages.flatMap(({ role, content }) => toBlocks(content).map((part) => toPart(role, part))),
      tools: tools.map(({ name }) => name),
      wantsJson: false,
      answerWith: (reply, inputTokens) => answerWith(model, stream, reply, inputTokens),
    };
  },
  refuse,
  limited: (until) =>
    refuse({
      status: 429,
      error: "The account has reached its usage limit.",
      headers: {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": String(Math.ceil(until / 1000)),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "retry-after": String(secondsUntil(until)),
      },
    }),
};

function toPart(role: string, part: Block): Part {
  const text = getText(part);
  if (part.type === "tool_use") return { kind: "call", text };
  if (part.type === "tool_result") return { kind: "result", text };
  return { kind: role === "user" && part.type === "text" ? "user" : "other", text };
}

function toBlocks(content: Block["content"] = []): Block[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

function getText(part: Block): string {
  return part.text ?? toBlocks(part.content).map(getText).join("\n");
}

function answerWith(model: string, stream: boolean, reply: Said, inputTokens: number): HttpReply {
  const usage = { input_tokens: inputTokens, output_tokens: TOKENS.output };
  const id = newId();
  const call = "tool" in reply && {
    type: "tool_use",
    id: `toolu_${id}`,
    name: reply.tool,
    input: reply.input,
  };
  const text = "text" in reply ? reply.text : "";
  const head = { id: `msg_${id}`, type: "message", role: "assistant", model, usage };
  const stop = { stop_reason: call ? "tool_use" : "end_turn", stop_sequence: null };
  const end = { usage: { ...usage, ...reply.usage } };
  const thoughts = reply.seal ? [{ type: "thinking", thinking: "Let me see.", signature: reply.seal }] : [];
  if (!stream)
    return jsonReply({ ...head, ...stop, ...end, content: [...thoughts, call || { type: "text", text }] });

  const opening = call ? { ...call, input: {} } : { type: "text", text: "" };
  const delta = call
    ? { type: "input_json_delta", partial_json: JSON.stringify(call.input) }
    : { type: "text_delta", text };
  const index = thoughts.length;
  return streamReply([
    { type: "message_start", message: { ...head, content: [], stop_reason: null, stop_sequence: null } },
    ...thoughts.flatMap(({ type, thinking, signature }) => [
      { type: "content_block_start", index: 0, content_block: { type, thinking: "", signature: "" } },
      { type: "content_block_delta", index: 0, delta: { type: "thinking_delta", thinking } },
      { type: "content_block_delta", index: 0, delta: { type: "signature_delta", signature } },
      { type: "content_block_stop", index: 0 },
    ]),
    { type: "content_block_start", index, content_block: opening },
    { type: "content_block_delta", index, delta },
    { type: "content_block_stop", index },
    { type: "message_delta", delta: stop, ...end },
    { type: "message_stop" },
  ]);
}

function refuse({ status, error, headers }: ApiFailure): HttpReply {
  const detail =
    typeof error === "string" ? { type: ERROR_TYPES[status] ?? "api_error", message: error } : error;
  return jsonReply({ type: "error", error: detail }, status, headers);
}
