import { z } from "zod";
import type { Tokens } from "../../contract.ts";
import { findCapEnd } from "../waits.ts";
import {
  errorSchema,
  lenientCount,
  lenientError,
  secondsToMs,
  lenient,
  parseStatus,
  mapTokens,
  type ModelApi,
  type ReplyEvent,
  type Usage,
  lenientText,
} from "./api.ts";

const tokensSchema = z.object({
  input_tokens: lenientCount,
  output_tokens: lenientCount,
  cache_read_input_tokens: lenientCount,
  cache_creation_input_tokens: lenientCount,
  cache_creation: lenient(z.object({ ephemeral_1h_input_tokens: lenientCount })),
});

const usageSchema = tokensSchema.extend({
  iterations: lenient(z.array(tokensSchema.extend({ type: lenientText, model: lenientText }))),
  server_tool_use: lenient(z.object({ web_search_requests: lenientCount })),
});

const stopSchema = z.object({
  stop_reason: lenientText,
  stop_details: lenient(z.object({ explanation: lenientText })),
});

const eventSchema = z
  .object({
    ...stopSchema.shape,
    type: lenientText,
    usage: lenient(usageSchema),
    message: lenient(z.object({ usage: lenient(usageSchema) })),
    delta: lenient(
      stopSchema.extend({ text: lenientText, thinking: lenientText, partial_json: lenientText }),
    ),
    error: lenientError(errorSchema.extend({ details: lenient(z.object({ error_code: lenientText })) })),
  })
  .catch({});

const ERROR_TYPES = new Map([
  [400, "invalid_request_error"],
  [401, "authentication_error"],
  [402, "billing_error"],
  [403, "permission_error"],
  [404, "not_found_error"],
  [413, "request_too_large"],
  [429, "rate_limit_error"],
  [500, "api_error"],
  [529, "overloaded_error"],
]);

/** These are billed, but are only among the iterations. Of the others, the usage holds all or only the last. */
const SIDE_CALLS = new Set(["compaction", "advisor_message"]);

const toTokens = (counts: z.output<typeof tokensSchema>) => ({
  input: counts.input_tokens ?? 0,
  output: counts.output_tokens ?? 0,
  cacheRead: counts.cache_read_input_tokens ?? 0,
  cacheWrite: counts.cache_creation_input_tokens ?? 0,
  longCacheWrite: counts.cache_creation?.ephemeral_1h_input_tokens,
});

function toUsage({ iterations = [], server_tool_use, ...counts }: z.output<typeof usageSchema>): Usage {
  const top = toTokens(counts);
  const parts = iterations.map((one) => ({
    ...toTokens(one),
    model: one.model,
    isSide: SIDE_CALLS.has(one.type ?? ""),
  }));
  const sum = (field: keyof Tokens, isSide: boolean) =>
    parts.reduce((all, part) => all + (part.isSide === isSide ? part[field] : 0), 0);
  return {
    ...top,
    ...mapTokens((field) => Math.max(top[field], sum(field, false)) + sum(field, true)),
    searches: server_tool_use?.web_search_requests,
    parts: parts.length > 0 ? parts : undefined,
  };
}

function toStop({ stop_reason: reason, stop_details }: z.output<typeof stopSchema>): ReplyEvent["stop"] {
  if (reason === "refusal") return { kind: "declined", said: stop_details?.explanation ?? "" };
  return reason === "model_context_window_exceeded" ? { kind: "full-context", said: reason } : undefined;
}

export const anthropic: ModelApi = {
  url: "https://api.anthropic.com",
  urlVariable: "ANTHROPIC_BASE_URL",
  keyVariable: "ANTHROPIC_API_KEY",
  prefix: "",
  paidPaths: /^\/v1\/messages$/,
  freePaths: /^\/v1\/messages\/count_tokens$/,
  queryParameters: ["beta"],
  buildAuthHeaders: (secret, kind): Record<string, string> =>
    kind === "key" ? { "x-api-key": secret } : { authorization: `Bearer ${secret}` },
  getModel: (_path, body) => body.model,
  prepare: (_path, { speed }) =>
    speed === "fast" ? { refusal: "fast mode costs several times the model's listed price" } : undefined,

  parseEvent(event) {
    const { type, usage, message, delta, error, ...whole } = eventSchema.parse(event);
    if (error) {
      const [status = 500] = [...ERROR_TYPES].find(([, name]) => name === error.type) ?? [];
      return { error: { status: parseStatus(error.code) ?? status, body: event }, isLast: true };
    }
    const seen = usage ?? message?.usage;
    return {
      usage: seen && toUsage(seen),
      hasFinalOutputCount: usage?.output_tokens !== undefined,
      outputLength: (delta?.text ?? delta?.thinking ?? delta?.partial_json)?.length,
      isLast: type === "message_stop",
      endsPart: type === "content_block_stop",
      stop: toStop(delta ?? whole),
    };
  },

  classifyError({ status, headers, body }) {
    if (status === 429 && headers["anthropic-ratelimit-unified-status"] === "rejected") {
      return { kind: "limited", resetsAt: secondsToMs(headers["anthropic-ratelimit-unified-reset"]) };
    }
    const { message = "", details } = eventSchema.parse(body).error ?? {};
    if (details?.error_code === "enforced_spend_limit_reached")
      return { kind: "limited", resetsAt: findCapEnd(message) };
    return /blocked by content filtering/i.test(message) ? { kind: "declined" } : undefined;
  },

  errorBody: (status, message) => ({
    type: "error",
    error: { type: ERROR_TYPES.get(status) ?? "api_error", message },
  }),
};
