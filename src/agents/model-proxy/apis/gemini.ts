import { z } from "zod";
import { toResetTime } from "../waits.ts";
import { lenient, lenientCount, lenientText, type ModelApi, secondsToMs, type Usage } from "./api.ts";

const usageSchema = z.object({
  promptTokenCount: lenientCount,
  toolUsePromptTokenCount: lenientCount,
  cachedContentTokenCount: lenientCount,
  candidatesTokenCount: lenientCount,
  thoughtsTokenCount: lenientCount,
  totalTokenCount: lenientCount,
});

const candidate = z.object({
  finishReason: lenientText,
  finishMessage: lenientText,
  content: lenient(
    z.object({ parts: z.array(z.object({ text: lenientText, functionCall: lenient(z.unknown()) })) }),
  ),
});

const detail = z.object({
  reason: lenientText,
  retryDelay: lenientText,
  violations: lenient(z.array(z.object({ quotaId: lenientText }))),
});

const eventSchema = z
  .object({
    usageMetadata: lenient(usageSchema),
    candidates: lenient(z.array(candidate)),
    promptFeedback: lenient(z.object({ blockReason: lenientText })),
    error: lenient(z.object({ code: lenientCount, details: lenient(z.array(detail)) })),
  })
  .catch({});

const STATUSES = new Map([
  [401, "UNAUTHENTICATED"],
  [403, "PERMISSION_DENIED"],
  [404, "NOT_FOUND"],
  [429, "RESOURCE_EXHAUSTED"],
  [503, "UNAVAILABLE"],
]);

const FILTERED = /^(SAFETY|RECITATION|BLOCKLIST|PROHIBITED_CONTENT|SPII)$/;

function toUsage(usage: z.output<typeof usageSchema>): Partial<Usage> {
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
  paidPaths: /^\/v1(beta|alpha)?\/models\/[\w.-]+:(generateContent|streamGenerateContent)$/,
  freePaths: /^\/v1(beta|alpha)?\/models\/[\w.-]+:countTokens$/,
  queryParameters: ["alt"],
  buildAuthHeaders: (secret) => ({ "x-goog-api-key": secret }),
  getModel: (path) => /([\w.-]+):/.exec(path)?.[1],

  parseEvent(event) {
    const { usageMetadata: usage, candidates = [], promptFeedback, error } = eventSchema.parse(event);
    const parts = candidates.flatMap(({ content }) => content?.parts ?? []);
    const filtered = candidates.find(({ finishReason = "" }) => FILTERED.test(finishReason));
    const said = filtered?.finishMessage ?? filtered?.finishReason ?? promptFeedback?.blockReason;
    // It leaves out a count that is zero.
    const hasCount = (usage?.candidatesTokenCount ?? (candidates[0] && usage?.totalTokenCount)) !== undefined;
    return {
      usage: usage && toUsage(usage),
      totalTokens: usage?.totalTokenCount,
      hasFinalOutputCount: hasCount && candidates.every((one) => one.finishReason),
      outputLength: parts.map((part) => part.text ?? JSON.stringify(part.functionCall)).join("").length,
      error: error && { status: error.code ?? 500, body: event },
      stop: said ? { kind: "declined", said } : undefined,
    };
  },

  classifyError({ status, body }) {
    const details = eventSchema.parse(Array.isArray(body) ? body[0] : body).error?.details ?? [];
    if (details.some(({ reason }) => reason === "API_KEY_INVALID")) return { kind: "refused" };
    if (details.some(({ reason }) => reason === "BILLING_DISABLED")) return { kind: "no-credit" };
    if (status !== 429) return undefined;
    const wait = secondsToMs(details.find(({ retryDelay }) => retryDelay)?.retryDelay);
    const quotas = details.flatMap(({ violations = [] }) => violations);
    if (quotas.some(({ quotaId }) => quotaId?.includes("PerDay"))) {
      return { kind: "limited", resetsAt: toResetTime(wait) };
    }
    return wait ? { kind: "busy", wait } : undefined;
  },

  errorBody: (code, message) => ({
    error: { code, message, status: STATUSES.get(code) ?? "INVALID_ARGUMENT" },
  }),
};
