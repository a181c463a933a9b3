import { randomUUID } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";

/** A piece of a conversation: the user's words, a tool call, its result, or anything else. */
export interface Part {
  kind: "user" | "call" | "result" | "other";
  text: string;
}

export interface Call {
  tool: string;
  input: unknown;
}

/** What the model says. With a `seal` it thinks first. `usage` is laid over the usual counts, in the API's own fields. */
export type Said = ({ text: string } | Call) & { seal?: string; usage?: object };

export interface ApiFailure {
  status: number;
  error: string | { type: string; code?: string; message: string };
  headers?: Record<string, string>;
}

/** An HTTP response. */
export interface HttpReply {
  status: number;
  headers: Record<string, string>;
  text: string;
}

/** A request for the model's next message. */
export interface ParsedRequest {
  model: string;
  body: Record<string, unknown>;
  parts: Part[];
  tools: string[];
  wantsJson: boolean;
  answerWith(reply: Said, inputTokens: number): HttpReply;
}

/** One provider's API. */
export interface Provider {
  api: "anthropic" | "openai" | "gemini";
  paths: RegExp;
  getKeys(headers: IncomingHttpHeaders, url: URL): unknown[];
  badKey: ApiFailure;
  /** Its answer to thinking that was sealed for another account. */
  badSeal: ApiFailure;
  /** Reads a POST. It answers by itself what needs no model, and returns undefined for an unknown route. */
  read(url: URL, body: Record<string, unknown>): ParsedRequest | HttpReply | undefined;
  refuse(refusal: ApiFailure): HttpReply;
  /** The account's usage limit, which lasts until a time in milliseconds since 1970. */
  limited(until: number): HttpReply;
}

/** A reply reports these tokens unless its script says otherwise, so every request to one model costs the same. */
export const TOKENS = { input: 1000, output: 100 };

export const newId = () => randomUUID().replaceAll("-", "");

export const getBearerToken = ({ authorization }: IncomingHttpHeaders) =>
  authorization?.match(/^Bearer (.*)/)?.[1];

export const secondsUntil = (time: number) => Math.max(0, Math.ceil((time - Date.now()) / 1000));

export function jsonReply(body: unknown, status = 200, headers: HttpReply["headers"] = {}): HttpReply {
  return { status, headers: { "content-type": "application/json", ...headers }, text: JSON.stringify(body) };
}

/** Server-sent events. One that has a `type` is named for it. */
export function streamReply(events: Record<string, unknown>[]): HttpReply {
  const blocks = events.map((event) => {
    const name = typeof event.type === "string" ? `event: ${event.type}\n` : "";
    return `${name}data: ${JSON.stringify(event)}\n\n`;
  });
  return { status: 200, headers: { "content-type": "text/event-stream" }, text: blocks.join("") };
}
