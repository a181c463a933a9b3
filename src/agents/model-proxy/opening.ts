import { setTimeout } from "node:timers/promises";
import { hasOutput, type ReplyChunk } from "./reply.ts";

/** With the waits between tries, this stays below a minute, after which some clients give up on a request. */
const MAX_HOLD_MS = 20_000;

/** The start of a reply, up to its first output or error. `chunks` is the whole reply, with that start. */
interface Opening {
  chunks: AsyncIterable<ReplyChunk>;
  /** The event that turned the request away before any output. */
  rejection?: ReplyChunk;
  /** What cut the reply off before any output. */
  thrown?: unknown;
}

/**
 * Providers answer 200 before they know that they can serve a request. So a reply is held back from the harness until
 * it has output: until then, the request can be sent again, and the harness sees only the try that succeeded.
 */
export async function readOpening(
  source: AsyncIterator<ReplyChunk>,
  maxHold = MAX_HOLD_MS,
): Promise<Opening> {
  const held: ReplyChunk[] = [];
  let next = source.next();
  async function* replay() {
    yield* held;
    for (let read = await next; !read.done; read = await source.next()) yield read.value;
  }
  const chunks = replay();
  const timer = new AbortController();
  const timeout = setTimeout(maxHold, undefined, { signal: timer.signal }).catch(() => undefined);
  try {
    for (; ; next = source.next()) {
      const read = await Promise.race([timeout, next]);
      if (!read || read.done || hasOutput(read.value)) return { chunks };
      if (read.value.error) return { chunks, rejection: read.value };
      if (read.value.isLast) return { chunks };
      held.push(read.value);
    }
  } catch (thrown) {
    return { chunks, thrown };
  } finally {
    timer.abort();
  }
}
