import { z } from "zod";
import { count, fromSeconds, lenient, type ModelApi, type Usage, words } from "./api.ts";

const usageSchema = z.object({
  promptTokenCount: count,
  toolUsePromptTokenCount: count,
  cachedContentTokenCount: count,
  candidatesTokenCount: count,
  thoughtsTokenCount: count,
});

const candidate = z.object({
  finishReason: words,
  content: lenient(
    z.object({ parts: z.array(z.object({ text: words, functionCall: lenient(z.unknown()) })) }),
  ),
});

const detail = z.object({
  reason: words,
  retryDelay: words,
  violations: lenient(z.array(z.object({ quotaId: words }))),
});

const eventSchema = z
  .object({
    usageMetadata: lenient(usageSchema),
    candidates: lenient(z.array(candidate)),
    error: lenient(z.object({ code: count, details: lenient(z.array(detail)) })),
  })
  .catch({});

const STATUSES = new Map([
  [401, "UNAUTHENTICATED"],
  [403, "PERMISSION_DENIED"],
  [404, "NOT_FOUND"],
  [429, "RESOURCE_EXHAUSTED"],
  [503, "UNAVAILABLE"],
]);

/** A day's quota comes with a delay of under a minute at times, which is not when it resets. */
const SHORTEST_DAILY_WAIT = 60_000;

function usageOf(usage: z.output<typeof usageSchema>): Partial<Usage> {
  const { promptTokenCount: prompt, cachedContentTokenCount: cacheRead = 0 } = usage;
  return {
    input: prompt && Math.max(0, prompt - cacheRead) + (usage.toolUsePromptTokenCount ?? 0),
    output: (usage.candidatesTokenCount ?? 0) + (usage.thoughtsTokenCount ?? 0),
    cacheRead,
  };
}

export const gemini: ModelApi = {
  url: "https://generativelanguage.googleapis.com",
  urlVariable: "GOOGLE_GEMINI_BASE_URL",
  keyVariable: "GEMINI_API_KEY",
  prefix: "",
  paid: /^\/v1(beta|alpha)?\/models\/[\w.-]+:(generateContent|streamGenerateContent)$/,
  free: /^\/v1(beta|alpha)?\/models\/[\w.-]+:countTokens$/,
  query: ["alt"],
  credential: (secret) => ({ "x-goog-api-key": secret }),
  modelOf: (path) => /([\w.-]+):/.exec(path)?.[1],

  read(event) {
    const { usageMetadata: usage, candidates = [], error } = eventSchema.parse(event);
    const parts = candidates.flatMap(({ content }) => content?.parts ?? []);
    return {
      usage: usage && usageOf(usage),
      counted: usage?.candidatesTokenCount !== undefined && candidates.every((one) => one.finishReason),
      written: parts.map((part) => part.text ?? JSON.stringify(part.functionCall)).join("").length,
      error: error && { status: error.code ?? 500, body: event },
    };
  },

  trouble({ status, body }) {
    const details = eventSchema.parse(Array.isArray(body) ? body[0] : body).error?.details ?? [];
    if (details.some(({ reason }) => reason === "API_KEY_INVALID")) return { kind: "refused" };
    if (details.some(({ reason }) => reason === "BILLING_DISABLED")) return { kind: "no-credit" };
    if (status !== 429) return undefined;
    const wait = fromSeconds(details.find(({ retryDelay }) => retryDelay)?.retryDelay);
    const quotas = details.flatMap(({ violations = [] }) => violations);
    if (quotas.some(({ quotaId }) => quotaId?.includes("PerDay"))) {
      return {
        kind: "limited",
        resetsAt: wait && wait > SHORTEST_DAILY_WAIT ? Date.now() + wait : undefined,
      };
    }
    return wait ? { kind: "busy", wait } : undefined;
  },

  errorBody: (code, message) => ({
    error: { code, message, status: STATUSES.get(code) ?? "INVALID_ARGUMENT" },
  }),
};
