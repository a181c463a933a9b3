import { z } from "zod";
import { findCapEnd } from "../waits.ts";
import {
  errorSchema,
  lenientError,
  parseStatus,
  lenientCount,
  secondsToMs,
  lenient,
  type ModelApi,
  type Usage,
  lenientText,
} from "./api.ts";

const details = lenient(
  z.object({
    cached_tokens: lenientCount,
    cache_write_tokens: lenientCount,
    /** Some gateways' name for the same. */
    cache_creation_tokens: lenientCount,
    cache_write_tokens_details: lenient(z.object({ ttl_12h_tokens: lenientCount })),
  }),
);

/** Responses and Chat Completions name the same numbers differently. */
const usageSchema = z.object({
  input_tokens: lenientCount,
  input_tokens_details: details,
  output_tokens: lenientCount,
  prompt_tokens: lenientCount,
  prompt_tokens_details: details,
  completion_tokens: lenientCount,
  total_tokens: lenientCount,
});

const replySchema = z.object({
  usage: lenient(usageSchema),
  service_tier: lenientText,
  error: lenientError(errorSchema.extend({ resets_at: lenientCount, resets_in_seconds: lenientCount })),
  incomplete_details: lenient(z.object({ reason: lenientText })),
  output: lenient(z.array(z.object({ type: lenientText }))),
});

const eventSchema = z
  .object({
    ...replySchema.shape,
    type: lenientText,
    code: lenientText,
    message: lenientText,
    refusal: lenientText,
    response: lenient(replySchema),
    delta: lenientText,
    choices: lenient(
      z.array(z.object({ delta: lenient(z.record(z.string(), z.unknown())), finish_reason: lenientText })),
    ),
  })
  .catch({});

const FINAL_EVENTS = ["response.completed", "response.incomplete", "response.failed"];
const POLICY = /_policy(_violation)?$|^content_filter$|^invalid_prompt$/;
/** By an error's code, and else by its type. */
const STATUSES = [
  [/^(rate_limit_(exceeded|error)|too_many_requests|slow_down)$/, 429],
  [/^invalid_api_key$/, 401],
  [/^invalid_|^context_length_exceeded$/, 400],
] as const;

/** An unknown error inside a stream counts as the server's, so it is tried again. */
function toStatus({ code, type }: z.output<typeof errorSchema>): number {
  const find = (name = "") => STATUSES.find(([names]) => names.test(name))?.[1];
  return parseStatus(code) ?? find(code?.toString()) ?? find(type) ?? 500;
}

function toUsage({ usage, service_tier: tier, output }: z.output<typeof replySchema>): Partial<Usage> {
  if (!usage) return {};
  const all = usage.input_tokens ?? usage.prompt_tokens;
  const cache = usage.input_tokens_details ?? usage.prompt_tokens_details;
  const cacheRead = cache?.cached_tokens ?? 0;
  const cacheWrite = cache?.cache_write_tokens ?? cache?.cache_creation_tokens ?? 0;
  return {
    input: all && Math.max(0, all - cacheRead - cacheWrite),
    output: usage.output_tokens ?? usage.completion_tokens,
    cacheRead,
    cacheWrite,
    longCacheWrite: cache?.cache_write_tokens_details?.ttl_12h_tokens,
    searches: output?.filter(({ type }) => type === "web_search_call").length,
    tier,
  };
}

/** A total that holds only the prompt comes from a server that does not count its output. */
function getTotal(usage: z.output<typeof usageSchema> = {}): number | undefined {
  const { total_tokens: total = 0, input_tokens, prompt_tokens } = usage;
  return total > (input_tokens ?? prompt_tokens ?? 0) ? total : undefined;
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
    const isError = event.type === "error" || event.type === "response.failed";
    const error = reply.error ?? (isError ? { code: event.code, message: event.message } : undefined);
    const reason = reply.incomplete_details?.reason ?? event.choices?.[0]?.finish_reason;
    const said = event.refusal ?? (reason === "content_filter" ? reason : undefined);
    const usage = toUsage(reply);
    const totalTokens = getTotal(reply.usage);
    const pieces =
      event.choices?.flatMap(({ delta }) => Object.values({ ...delta, role: undefined })).filter(Boolean) ??
      [];
    const text = pieces.map((piece) => (typeof piece === "string" ? piece : JSON.stringify(piece)));
    return {
      usage,
      totalTokens,
      hasFinalOutputCount: (usage.output ?? totalTokens) !== undefined,
      outputLength: (event.delta ?? text.join("")).length,
      isLast: FINAL_EVENTS.includes(event.type ?? "") || data === "[DONE]",
      error: error && { status: toStatus(error), body: { error } },
      endsPart: event.type === "response.output_item.done",
      stop: said ? { kind: "declined", said } : undefined,
    };
  },

  classifyError({ body }) {
    const { type, code, message = "", resets_at, resets_in_seconds } = eventSchema.parse(body).error ?? {};
    const is = (...names: string[]) => names.some((name) => name === type || name === code);
    if (is("usage_limit_reached")) {
      const wait = secondsToMs(resets_in_seconds);
      return { kind: "limited", resetsAt: secondsToMs(resets_at) ?? (wait && Date.now() + wait) };
    }
    // The type of these is `insufficient_quota` too.
    if (/_(spend|usage)_limit_exceeded$/.test(String(code)))
      return { kind: "limited", resetsAt: findCapEnd(message) };
    if (is("context_length_exceeded")) return { kind: "full-context" };
    if (is("invalid_encrypted_content", "previous_response_not_found")) return { kind: "unreadable" };
    if (POLICY.test(String(code))) return { kind: "declined" };
    return is(
      "insufficient_quota",
      "credit_balance_exhausted",
      "billing_hard_limit_reached",
      "usage_not_included",
    )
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
