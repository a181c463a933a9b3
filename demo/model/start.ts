import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";
import { z } from "zod";
import { type Paced, send } from "./pace.ts";
import { anthropic } from "./providers/anthropic.ts";
import { chatCompletions } from "./providers/chat-completions.ts";
import { gemini } from "./providers/gemini.ts";
import { openai } from "./providers/openai.ts";
import type { HttpReply, Call, Part, Provider, ApiFailure, Said } from "./providers/provider.ts";
import { TOKENS } from "./providers/provider.ts";
import { hasForeignSeal, newSeal } from "./seals.ts";
import { toToolCall } from "./tools/list.ts";
import type { Action } from "./tools/tool-set.ts";
import { answerWithTrouble, type Trouble } from "./trouble.ts";

export interface ModelRequest {
  api: Provider["api"];
  /** Gemini has it in the address, and not in the body. */
  model: string;
  body: Record<string, unknown>;
  headers: IncomingHttpHeaders;
  /** All the text of the request's messages, with the results of tools. */
  text: string;
  /** What the user last wrote, without the harness's own reminders. */
  lastUserText: string;
  /** The number of tool calls since the user last wrote. */
  step: number;
  lastToolResult: string | undefined;
  /** The names of the tools on offer. One inside a namespace is `namespace.name`. */
  tools: string[];
}

/**
 * `limitedUntil` is in milliseconds since 1970. Many `inputTokens` make a harness compact its conversation. A reply that
 * `thinks` binds the conversation to this model's key.
 */
export type Reply =
  | (({ text: string } | Call | Action) & { inputTokens?: number; thinks?: boolean; usage?: object } & Paced)
  | ApiFailure
  | Trouble
  | { limitedUntil: number };

export interface ScriptedModel {
  url: string;
  /** The requests that the script was asked about. */
  requests: ModelRequest[];
  /** Each reply that reported tokens, including replies to side requests such as for a title. */
  served: { api: Provider["api"]; model: string }[];
  close(): Promise<void>;
}

export interface ModelOptions {
  key: string;
  script: (request: ModelRequest) => Reply | Promise<Reply>;
}

const anyObject = z.record(z.string(), z.unknown());

/** Serves the APIs of Anthropic, OpenAI and Gemini on loopback, and replies as a script tells it to. */
export async function startModel({ key, script }: ModelOptions): Promise<ScriptedModel> {
  const requests: ModelRequest[] = [];
  const served: ScriptedModel["served"] = [];

  async function answer(provider: Provider, url: URL, request: IncomingMessage): Promise<HttpReply & Paced> {
    const { headers, method } = request;
    if (!provider.getKeys(headers, url).includes(key)) return provider.refuse(provider.badKey);
    const parsed = method === "POST" ? provider.read(url, anyObject.parse(await json(request))) : undefined;
    if (!parsed) return provider.refuse({ status: 404, error: `No route ${method} ${url.pathname}.` });
    if ("status" in parsed) return parsed;

    const { model, body, parts, tools, wantsJson } = parsed;
    if (hasForeignSeal(body, key)) return provider.refuse(provider.badSeal);
    const answerWith = (reply: Said, inputTokens = TOKENS.input) => {
      const sent = parsed.answerWith(reply, inputTokens);
      served.push({ api: provider.api, model });
      return sent;
    };
    // A harness that only wants a title or the like offers no tools, or asks for JSON. That is no step of the script.
    if (wantsJson) return answerWith({ text: JSON.stringify({ title: "Scripted work" }) });
    if (tools.length === 0) return answerWith({ text: "Scripted work" });

    const modelRequest = { api: provider.api, model, body, headers, tools, ...summarize(parts) };
    requests.push(modelRequest);
    const reply = await script(modelRequest);
    if ("status" in reply) return provider.refuse(reply);
    if ("limitedUntil" in reply) return provider.limited(reply.limitedUntil);
    if ("fails" in reply || "refuses" in reply)
      return answerWithTrouble(reply, { api: provider.api, url, model, body });
    const { pace, ...rest } = reply;
    const said = "text" in rest || "tool" in rest ? rest : toToolCall(rest, tools);
    const seal = reply.thinks ? newSeal(key) : undefined;
    return { ...answerWith({ ...said, seal, usage: reply.usage }, reply.inputTokens), pace };
  }

  const server = createServer((request, response) => {
    const url = new URL(request.url ?? "/", "http://model");
    const provider =
      [openai, chatCompletions, gemini, anthropic].find(({ paths }) => paths.test(url.pathname)) ?? anthropic;
    void answer(provider, url, request)
      // As a 400, so that no harness tries a broken script again and again.
      .catch((error) => provider.refuse({ status: 400, error: String(error) }))
      .then((reply) => send(response, reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = z.object({ port: z.number() }).parse(server.address());
  return {
    url: `http://127.0.0.1:${port}`,
    requests,
    served,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

function summarize(parts: Part[]): Pick<ModelRequest, "text" | "lastUserText" | "step" | "lastToolResult"> {
  const lastUser = parts.findLastIndex((part) => getUserText(part) !== "");
  const since = parts.slice(lastUser + 1);
  return {
    text: parts.map(({ text }) => text).join("\n"),
    lastUserText: getUserText(parts[lastUser]),
    step: since.filter(({ kind }) => kind === "call").length,
    lastToolResult: since.findLast(({ kind }) => kind === "result")?.text,
  };
}

/** The tags of text that harnesses add to the user's messages. */
const REMINDERS =
  /<(system-reminder|environment_context|turn_aborted|subagent_notification|session_context)>.*?<\/\1>/gs;

function getUserText(part: Part | undefined): string {
  return part?.kind === "user" ? part.text.replaceAll(REMINDERS, "").trim() : "";
}
