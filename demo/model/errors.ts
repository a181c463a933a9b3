import type { Provider } from "./providers/provider.ts";

/** The errors that a script can name. A `rate-limit` asks for a wait of about one second. */
export type ErrorName =
  | "rate-limit"
  | "overloaded"
  | "unknown"
  | "full-context"
  | "too-large"
  | "no-credit"
  | "monthly-cap";

/** `fields` are those of the body's `error`. */
export interface ProviderError {
  status: number;
  fields: Record<string, unknown>;
  headers?: Record<string, string>;
}

function startOfNextMonth(): string {
  const now = new Date();
  return new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1)).toISOString().slice(0, 10);
}

const claude = (status: number, type: string, message: string, details?: object) => ({
  status,
  fields: { type, message, details },
});
const gpt = (status: number, type: string, code: string, message: string) => ({
  status,
  fields: { type, code, message, param: null },
});
const google = (code: number, status: string, message: string) => ({
  status: code,
  fields: { code, status, message },
});

/** Each error as its provider words it. Harnesses recognise some of them by those words. */
export const ERRORS: Record<Provider["api"], Record<ErrorName, ProviderError>> = {
  anthropic: {
    "rate-limit": {
      ...claude(429, "rate_limit_error", "This request would exceed your organization's rate limit."),
      headers: { "retry-after": "1" },
    },
    overloaded: claude(529, "overloaded_error", "Overloaded"),
    unknown: claude(500, "novel_error", "Something new went wrong."),
    "full-context": claude(
      400,
      "invalid_request_error",
      "prompt is too long: 1100000 tokens > 1000000 maximum",
    ),
    "too-large": claude(413, "request_too_large", "Request exceeds the maximum size"),
    "no-credit": claude(400, "invalid_request_error", "Your credit balance is too low to access the API."),
    "monthly-cap": claude(
      429,
      "rate_limit_error",
      `You have reached your API usage limits. You will regain access on ${startOfNextMonth()} at 00:00 UTC.`,
      { error_code: "enforced_spend_limit_reached" },
    ),
  },
  openai: {
    "rate-limit": gpt(
      429,
      "tokens",
      "rate_limit_exceeded",
      "Rate limit reached on tokens per min (TPM): Limit 30000, Used 22999, Requested 7528. Please try again in 1.054s.",
    ),
    overloaded: gpt(503, "service_unavailable_error", "server_is_overloaded", "Our servers are overloaded."),
    unknown: gpt(500, "novel_error", "novel_error", "Something new went wrong."),
    "full-context": gpt(
      400,
      "invalid_request_error",
      "context_length_exceeded",
      "Your input exceeds the context window of this model.",
    ),
    "too-large": gpt(
      429,
      "tokens",
      "rate_limit_exceeded",
      "Request too large on tokens per min (TPM): Limit 30000, Requested 45000.",
    ),
    "no-credit": gpt(429, "insufficient_quota", "credit_balance_exhausted", "You have no credits remaining."),
    "monthly-cap": gpt(
      429,
      "insufficient_quota",
      "project_spend_limit_exceeded",
      "Your project has reached its spend limit.",
    ),
  },
  gemini: {
    "rate-limit": google(
      429,
      "RESOURCE_EXHAUSTED",
      "You exceeded your current quota. Please retry in 1.054s.",
    ),
    overloaded: google(503, "UNAVAILABLE", "The model is overloaded."),
    unknown: google(500, "UNKNOWN", "Something new went wrong."),
    "full-context": google(
      400,
      "INVALID_ARGUMENT",
      "The input token count (1100000) exceeds the maximum number of tokens allowed (1048576).",
    ),
    // A plan without the model has a quota of zero, for which any request is too large.
    "too-large": google(
      429,
      "RESOURCE_EXHAUSTED",
      "Quota exceeded for metric: generate_content_free_tier_requests, limit: 0\nPlease retry in 7.2s.",
    ),
    "no-credit": google(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
    "monthly-cap": google(429, "RESOURCE_EXHAUSTED", "Your project has exceeded its monthly spending cap."),
  },
};
