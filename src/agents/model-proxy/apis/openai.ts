import { z } from "zod";
import { lenientCount, secondsToMs, lenient, type ModelApi, type Usage, lenientText } from "./api.ts";

const details = lenient(z.object({ cached_tokens: lenientCount, cache_write_tokens: lenientCount }));

/** Responses and Chat Completions name the same numbers differently. */
const usageSchema = z.object({
  input_tokens: lenientCount,
  input_tokens_details: details,
  output_tokens: lenientCount,
  prompt_tokens: lenientCount,
  prompt_tokens_details: details,
  completion_tokens: lenientCount,
});

const errorSchema = z.object({
  type: lenientText,
  code: lenientText,
  resets_at: lenientCount,
  resets_in_seconds: lenientCount,
});

const replySchema = z.object({
  usage: lenient(usageSchema),
  service_tier: lenientText,
  error: lenient(errorSchema),
  output: lenient(z.array(z.object({ type: lenientText }))),
});

const eventSchema = z
  .object({
    ...replySchema.shape,
    type: lenientText,
    code: lenientText,
    response: lenient(replySchema),
    delta: lenientText,
    choices: lenient(z.array(z.object({ delta: lenient(z.record(z.string(), z.unknown())) }))),
  })
  .catch({});

const FINAL_EVENTS = ["response.completed", "response.incomplete", "response.failed"];
const STATUSES = new Map([
  ["rate_limit_exceeded", 429],
  ["server_error", 500],
  ["server_is_overloaded", 503],
  ["slow_down", 503],
]);

function toUsage({ usage, service_tier: tier, output }: z.output<typeof replySchema>): Partial<Usage> {
  if (!usage) return {};
  const all = usage.input_tokens ?? usage.prompt_tokens;
  const cache = usage.input_tokens_details ?? usage.prompt_tokens_details;
  const { cached_tokens: cacheRead = 0, cache_write_tokens: cacheWrite = 0 } = cache ?? {};
  return {
    input: all && Math.max(0, all - cacheRead - cacheWrite),
    output: usage.output_tokens ?? usage.completion_tokens,
    cacheRead,
    cacheWrite,
    searches: output?.filter(({ type }) => type === "web_search_call").length,
    tier,
  };
}

export const openai: ModelApi = {
  url: "https://api.openai.com/v1",
  urlVariable: "OPENAI_BASE_URL",
  keyVariable: "OPENAI_API_KEY",
  prefix: "/v1",
  paidPaths: /^\/v1\/(responses|responses\/compact|chat\/completions)$/,
  freePaths: /^\/v1\/responses\/input_tokens$/,
  queryParameters: ["api-version"],
  buildAuthHeaders: (secret) => ({ authorization: `Bearer ${secret}` }),
  getModel: (_path, body) => body.model,

  prepare(path, body) {
    if (body.background) return { refusal: "a `background` response goes on costing after its request ends" };
    // A stream of Chat Completions has no usage unless it is asked for.
    const silent = path === "/v1/chat/completions" && body.stream;
    return silent ? { set: { stream_options: { include_usage: true } } } : undefined;
  },

  parseEvent(data) {
    const event = eventSchema.parse(data);
    const reply = event.response ?? event;
    const error = reply.error ?? (event.type === "error" ? { code: event.code } : undefined);
    const usage = toUsage(reply);
    const pieces = event.choices?.flatMap(({ delta }) => Object.values(delta ?? {})).filter(Boolean) ?? [];
    const text = pieces.map((piece) => (typeof piece === "string" ? piece : JSON.stringify(piece)));
    return {
      usage,
      hasFinalOutputCount: usage.output !== undefined,
      outputLength: (event.delta ?? text.join("")).length,
      isLast: FINAL_EVENTS.includes(event.type ?? "") || data === "[DONE]",
      error: error && { status: STATUSES.get(error.code ?? "") ?? 400, body: { error } },
    };
  },

  classifyError({ body }) {
    const { type, code, resets_at, resets_in_seconds } = eventSchema.parse(body).error ?? {};
    const is = (...names: string[]) => names.some((name) => name === type || name === code);
    if (is("usage_limit_reached")) {
      const wait = secondsToMs(resets_in_seconds);
      return { kind: "limited", resetsAt: secondsToMs(resets_at) ?? (wait && Date.now() + wait) };
    }
    return is("insufficient_quota", "billing_hard_limit_reached", "usage_not_included")
      ? { kind: "no-credit" }
      : undefined;
  },

  errorBody: (status, message) => ({
    error: {
      message,
      type: status < 500 ? "invalid_request_error" : "server_error",
      param: null,
      code: null,
    },
  }),
};
