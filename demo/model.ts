import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { z } from "zod";

const block = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  get content() {
    return z.union([z.string(), z.array(block)]).optional();
  },
});
const message = z.looseObject({ role: z.string(), content: z.union([z.string(), z.array(block)]) });
const requestBody = z.looseObject({
  model: z.string(),
  messages: z.array(message),
  tools: z.array(z.unknown()).default([]),
  stream: z.boolean().default(false),
});
type Block = z.output<typeof block>;

export interface ModelRequest {
  body: z.output<typeof requestBody>;
  headers: IncomingHttpHeaders;
  /** All the text of the request's messages, with the results of tools. */
  text: string;
  /** What the user last wrote, without the harness's own reminders. */
  lastUserText: string;
  /** Tool calls since then. */
  step: number;
  lastToolResult: string | undefined;
}

export type Reply =
  | { text: string }
  | { tool: string; input: unknown }
  | { status: number; error: string | { type: string; message: string }; headers?: Record<string, string> };

export interface ScriptedModel {
  url: string;
  /** The requests that the script was asked about. */
  requests: ModelRequest[];
  close(): Promise<void>;
}

export interface ModelOptions {
  key: string;
  script: (request: ModelRequest) => Reply | Promise<Reply>;
}

/** Every reply claims the same usage, so every request to one model costs the same. */
const USAGE = { input_tokens: 1000, output_tokens: 100 };

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

/** A stand-in for Anthropic's Messages API on loopback, which says what a script tells it to. */
export async function startModel({ key, script }: ModelOptions): Promise<ScriptedModel> {
  const requests: ModelRequest[] = [];

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { headers } = request;
    const route = `${request.method} ${request.url?.split("?")[0]}`;
    if (headers["x-api-key"] !== key && headers.authorization !== `Bearer ${key}`) {
      return refuse(response, { status: 401, error: "The key is not valid." });
    }
    if (route === "POST /v1/messages/count_tokens") {
      return sendJson(response, 200, { input_tokens: USAGE.input_tokens });
    }
    if (route !== "POST /v1/messages") return refuse(response, { status: 404, error: `No route ${route}.` });

    const body = requestBody.parse(await json(request));
    // A harness offers no tools when it only wants a title or the like. That is no step of the script.
    if (body.tools.length === 0) return sendMessage(response, body, { text: "Scripted work" });
    const asked = { body, headers, ...read(body.messages) };
    requests.push(asked);
    const reply = await script(asked);
    return "status" in reply ? refuse(response, reply) : sendMessage(response, body, reply);
  }

  const server = createServer((request, response) => {
    // As a 400, so that no harness tries a broken script again and again.
    answer(request, response).catch((error) => refuse(response, { status: 400, error: String(error) }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = z.object({ port: z.number() }).parse(server.address());
  return {
    url: `http://127.0.0.1:${port}`,
    requests,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

function read(messages: ModelRequest["body"]["messages"]): Omit<ModelRequest, "body" | "headers"> {
  const blocks = messages.flatMap(({ role, content }) => blocksOf(content).map((part) => ({ role, part })));
  const lastUser = blocks.findLastIndex(({ role, part }) => role === "user" && ownWords(part) !== "");
  const since = blocks.slice(lastUser + 1).map(({ part }) => part);
  const result = since.findLast(({ type }) => type === "tool_result");
  return {
    text: blocks.map(({ part }) => textOf(part)).join("\n"),
    lastUserText: ownWords(blocks[lastUser]?.part),
    step: since.filter(({ type }) => type === "tool_use").length,
    lastToolResult: result && textOf(result),
  };
}

function blocksOf(content: Block["content"] = []): Block[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

function textOf(part: Block): string {
  return part.text ?? blocksOf(part.content).map(textOf).join("\n");
}

function ownWords(part: Block | undefined): string {
  return (part?.text ?? "").replaceAll(/<system-reminder>.*?<\/system-reminder>/gs, "").trim();
}

function sendMessage(
  response: ServerResponse,
  { model, stream }: ModelRequest["body"],
  reply: Exclude<Reply, { status: number }>,
): void {
  const id = randomUUID().replaceAll("-", "");
  const call = "tool" in reply && {
    type: "tool_use",
    id: `toolu_${id}`,
    name: reply.tool,
    input: reply.input,
  };
  const text = "text" in reply ? reply.text : "";
  const head = { id: `msg_${id}`, type: "message", role: "assistant", model, usage: USAGE };
  const stop = { stop_reason: call ? "tool_use" : "end_turn", stop_sequence: null };
  if (!stream)
    return sendJson(response, 200, { ...head, ...stop, content: [call || { type: "text", text }] });

  const opening = call ? { ...call, input: {} } : { type: "text", text: "" };
  const delta = call
    ? { type: "input_json_delta", partial_json: JSON.stringify(call.input) }
    : { type: "text_delta", text };
  const events = [
    { type: "message_start", message: { ...head, content: [], stop_reason: null, stop_sequence: null } },
    { type: "content_block_start", index: 0, content_block: opening },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: stop, usage: USAGE },
    { type: "message_stop" },
  ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
}

function refuse(
  response: ServerResponse,
  { status, error, headers }: Extract<Reply, { status: number }>,
): void {
  const detail =
    typeof error === "string" ? { type: ERROR_TYPES[status] ?? "api_error", message: error } : error;
  sendJson(response, status, { type: "error", error: detail }, headers);
}

function sendJson(response: ServerResponse, status: number, body: object, headers = {}): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}
