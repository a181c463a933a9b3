import { setImmediate } from "node:timers/promises";
import type { AnyMessage, Stream } from "@agentclientprotocol/sdk/unstable";
import { z } from "zod";
import type { Running } from "../../../sandbox/contract.ts";
import type { LogTail } from "../../../sandbox/log-tail.ts";
import { forEachLine, toJsonLine, tryParseJson } from "../../lines.ts";

const envelope = z.object({ jsonrpc: z.literal("2.0") });

/** The SDK checks the rest of a message. */
const isMessage = (value: unknown): value is AnyMessage => envelope.safeParse(value).success;

/**
 * The messages to and from an agent. Other output goes to the log, because it is often the only explanation of a
 * failure; the SDK's own stream would drop it. `drained` settles when the log is complete.
 */
export function openTransport(running: Running, log: LogTail): Stream & { drained: Promise<unknown> } {
  let inbound: ReadableStreamDefaultController<AnyMessage> | undefined;
  const readable = new ReadableStream<AnyMessage>({
    start: (controller) => void (inbound = controller),
    cancel: () => void (inbound = undefined),
  });
  const writable = new WritableStream<AnyMessage>({
    write: (message) => void running.stdin.write(toJsonLine(message)),
  });

  const messages = forEachLine(running.stdout, (line) => {
    const message = tryParseJson(line);
    if (isMessage(message)) inbound?.enqueue(message);
    else log.addLine(line);
  }).finally(async () => {
    // When the stream closes, the SDK drops the messages that it has not yet handled.
    await setImmediate();
    inbound?.close();
  });
  const errors = forEachLine(running.stderr, log.addLine);
  return { readable, writable, drained: Promise.allSettled([messages, errors]) };
}
