import type { Readable } from "node:stream";
import { tryParseJson } from "../lines.ts";
import type { ModelApi, ReplyEvent } from "./apis/api.ts";

/** A parsed part of a reply. `text` is forwarded unchanged. */
export type ReplyChunk = ReplyEvent & { text: string };

/** Whether the model has done work, which the provider charges for even if an error follows. */
export const hasOutput = ({ outputLength, endsPart, hasFinalOutputCount, usage }: ReplyEvent) =>
  Boolean(outputLength || endsPart || (hasFinalOutputCount && usage?.output));

/** This also bounds what is buffered for a harness that does not read. */
const MAX_REPLY_LENGTH = 2 ** 27;

/**
 * Yields an event stream line by line, and a JSON reply as one last chunk. The first character decides which it is,
 * because some servers send no content type. Throws if the reply is cut off.
 */
export async function* readChunks(body: Readable, api: ModelApi): AsyncGenerator<ReplyChunk> {
  let rest = "";
  let length = 0;
  let first: string | undefined;
  const isJson = () => first === "{" || first === "[";
  try {
    for await (const chunk of body) {
      const text = String(chunk);
      length += text.length;
      if (length > MAX_REPLY_LENGTH) throw new Error("the reply is too long");
      first ??= text.trimStart()[0];
      rest += text;
      if (isJson() || !text.includes("\n")) continue;
      // Gemini ends a stream with plain JSON when it fails.
      const json = rest.search(/(?<=^|\n)\{/);
      if (json >= 0) first = "{";
      const end = json >= 0 ? json : rest.lastIndexOf("\n") + 1;
      const lines = rest.slice(0, end).split(/(?<=\n)/);
      rest = rest.slice(end);
      for (const line of lines) yield parseLine(line, api);
    }
  } catch (error) {
    yield { text: "", outputLength: rest.length };
    throw error;
  }
  if (!isJson() && !rest.startsWith("{")) return yield parseLine(rest, api);
  const events = [tryParseJson(rest)].flat().map((event) => api.parseEvent(event));
  for (const event of events) yield { ...event, text: "", isLast: false };
  yield { text: rest, outputLength: events.some(({ error }) => error) ? 0 : rest.length, isLast: true };
}

function parseLine(text: string, api: ModelApi): ReplyChunk {
  // A line that is not an event field counts as output in an unknown format.
  if (!text.startsWith("data:")) return { text, outputLength: /^(\w*:|\s*$)/.test(text) ? 0 : text.length };
  const data = text.slice("data:".length).trim();
  return { ...api.parseEvent(tryParseJson(data) ?? data), text };
}
