import { z } from "zod";
import type { HttpReply, Said, Part, Provider, ApiFailure } from "./provider.ts";
import { getBearerToken, jsonReply, newId, secondsUntil, streamReply, TOKENS } from "./provider.ts";

const part = z.object({
  text: z.string().default(""),
  functionCall: z.object({}).optional(),
  functionResponse: z.object({ response: z.record(z.string(), z.unknown()).default({}) }).optional(),
});
const request = z.object({
  contents: z.array(z.object({ role: z.string().default("user"), parts: z.array(part).default([]) })),
  tools: z
    .array(z.object({ functionDeclarations: z.array(z.object({ name: z.string() })).default([]) }))
    .default([]),
  generationConfig: z.object({ responseMimeType: z.string().optional() }).optional(),
});

const ROUTE = /^\/v1\w*\/models\/(.+):(generateContent|streamGenerateContent|countTokens)$/;

const STATUSES: Record<number, string> = {
  400: "INVALID_ARGUMENT",
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
};

const detail = (type: string, fields: object) => ({
  "@type": `type.googleapis.com/google.rpc.${type}`,
  ...fields,
});

/** Google's Gemini API. */
export const gemini: Provider = {
  api: "gemini",
  paths: /^\/v1beta\/|:\w+$/,
  getKeys: (headers, url) => [
    headers["x-goog-api-key"],
    url.searchParams.get("key"),
    getBearerToken(headers),
  ],
  // Unlike the others, it calls a bad key a bad request.
  badKey: { status: 400, error: { type: "API_KEY_INVALID", message: "API key not valid." } },
  badSeal: { status: 400, error: "Corrupted thought signature." },
  read({ pathname, searchParams }, body) {
    const [, model, method] = ROUTE.exec(pathname) ?? [];
    if (model === undefined) return undefined;
    if (method === "countTokens") return jsonReply({ totalTokens: TOKENS.input });
    const { contents, tools, generationConfig } = request.parse(body);
    return {
      model,
      body,
      parts: contents.flatMap(({ role, parts }) => parts.map((each) => toPart(role, each))),
      tools: tools.flatMap(({ functionDeclarations }) => functionDeclarations.map(({ name }) => name)),
      wantsJson: generationConfig?.responseMimeType === "application/json",
      answerWith(reply, inputTokens) {
        const response = buildResponse(model, reply, inputTokens);
        if (method === "generateContent") return jsonReply(response);
        return searchParams.get("alt") === "sse" ? streamReply([response]) : jsonReply([response]);
      },
    };
  },
  refuse,
  limited: (until) =>
    refuse({ status: 429, error: "The project has used up its quota." }, [
      detail("QuotaFailure", { violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel" }] }),
      detail("RetryInfo", { retryDelay: `${secondsUntil(until)}s` }),
    ]),
};

function toPart(role: string, { text, functionCall, functionResponse }: z.output<typeof part>): Part {
  if (functionCall) return { kind: "call", text };
  if (!functionResponse) return { kind: role === "user" ? "user" : "other", text };
  const values = Object.values(functionResponse.response);
  const texts = values.map((value) => (typeof value === "string" ? value : JSON.stringify(value)));
  return { kind: "result", text: texts.join("\n") };
}

function buildResponse(model: string, reply: Said, inputTokens: number) {
  const said =
    "text" in reply ? { text: reply.text } : { functionCall: { name: reply.tool, args: reply.input } };
  const sent = { ...said, thoughtSignature: reply.seal };
  return {
    candidates: [{ content: { role: "model", parts: [sent] }, finishReason: "STOP", index: 0 }],
    usageMetadata: {
      promptTokenCount: inputTokens,
      candidatesTokenCount: TOKENS.output,
      totalTokenCount: inputTokens + TOKENS.output,
      ...reply.usage,
    },
    modelVersion: model,
    responseId: newId(),
  };
}

function refuse({ status, error, headers }: ApiFailure, details?: object[]): HttpReply {
  const fields =
    typeof error === "string"
      ? { message: error, details }
      : {
          message: error.message,
          details: [detail("ErrorInfo", { reason: error.type, domain: "googleapis.com" })],
        };
  const body = { error: { code: status, status: STATUSES[status] ?? "INTERNAL", ...fields } };
  return jsonReply(body, status, headers);
}
