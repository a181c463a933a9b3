import { type ErrorName, ERRORS } from "./errors.ts";
import {
  type HttpReply,
  jsonReply,
  newId,
  type Provider,
  streamReply,
  TOKENS,
} from "./providers/provider.ts";

/**
 * A reply that goes wrong. With `inStream`, the error comes inside a 200 stream, `after` this text if there is any.
 * `refuses` is the reason with which the model refuses the task.
 */
export type Trouble = { fails: ErrorName; inStream?: boolean; after?: string } | { refuses: string };

type Event = Record<string, unknown>;

/** The events of one kind of stream. */
interface Format {
  begin(model: string, text?: string): Event[];
  fail(error: Event): string;
  refuse(reason: string): Event[];
}

const write = (...events: Event[]) => streamReply(events).text;

const messages: Format = {
  begin(model, text) {
    const usage = { input_tokens: TOKENS.input, output_tokens: 1 };
    const message = { id: `msg_${newId()}`, type: "message", role: "assistant", model, content: [], usage };
    const output = [
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
      { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } },
    ];
    return [{ type: "message_start", message }, { type: "ping" }, ...(text ? output : [])];
  },
  fail: (error) => write({ type: "error", error }),
  refuse: (explanation) => [
    {
      type: "message_delta",
      delta: { stop_reason: "refusal", stop_details: { type: "refusal", category: "cyber", explanation } },
      usage: { output_tokens: 1 },
    },
    { type: "message_stop" },
  ],
};

const failedResponse = (error: Event) => ({
  type: "response.failed",
  response: { id: "resp_failed", status: "failed", output: [], usage: null, error },
});

const responses: Format = {
  begin(model, delta) {
    const response = {
      id: "resp_failed",
      created_at: 0,
      model,
      status: "in_progress",
      output: [],
      usage: null,
    };
    const item = { type: "message", id: `msg_${newId()}`, role: "assistant", content: [] };
    const at = { output_index: 0, content_index: 0, item_id: item.id };
    const output = [
      { type: "response.output_item.added", output_index: 0, item },
      {
        type: "response.content_part.added",
        ...at,
        part: { type: "output_text", text: "", annotations: [] },
      },
      { type: "response.output_text.delta", ...at, delta },
    ];
    const opening = ["response.created", "response.in_progress"].map((type) => ({ type, response }));
    return [...opening, ...(delta ? output : [])];
  },
  fail: (error) =>
    write({ type: "error", error }, failedResponse({ code: error.code, message: error.message })),
  refuse: (message) => [failedResponse({ code: "cyber_policy", message })],
};

const chunk = (delta: Event, reason?: string) => ({ choices: [{ index: 0, delta, finish_reason: reason }] });

const chat: Format = {
  begin: (_model, content = "") => [chunk({ role: "assistant", content })],
  fail: (error) => write({ error }),
  refuse: (refusal) => [chunk({ refusal }), chunk({}, "content_filter")],
};

const candidates: Format = {
  begin: (_model, text) =>
    text ? [{ candidates: [{ content: { role: "model", parts: [{ text }] } }] }] : [],
  // Gemini's error is no event, but plain JSON.
  fail: (error) => `${JSON.stringify({ error }, undefined, 2)}\n`,
  refuse: (finishMessage) => [
    {
      candidates: [{ finishReason: "PROHIBITED_CONTENT", finishMessage }],
      usageMetadata: { promptTokenCount: TOKENS.input, totalTokenCount: TOKENS.input },
    },
  ],
};

export function answerWithTrouble(
  trouble: Trouble,
  { api, url, model, body }: { api: Provider["api"]; url: URL; model: string; body: Event },
): HttpReply {
  const openai = url.pathname.endsWith("/responses") ? responses : chat;
  const format = { anthropic: messages, openai, gemini: candidates }[api];
  const isStream = body.stream === true || url.searchParams.get("alt") === "sse";
  if ("refuses" in trouble) {
    if (!isStream) throw new Error("The scripted model refuses only in a stream.");
    return streamReply([...format.begin(model), ...format.refuse(trouble.refuses)]);
  }
  const { status, fields: error, headers } = ERRORS[api][trouble.fails];
  if (!trouble.inStream || !isStream)
    return jsonReply(api === "anthropic" ? { type: "error", error } : { error }, status, headers);
  const begun = streamReply(format.begin(model, trouble.after));
  return { ...begun, text: begun.text + format.fail(error) };
}
