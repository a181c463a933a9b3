import { setImmediate } from "node:timers/promises";
import type { AnyMessage, Stream } from "@agentclientprotocol/sdk/unstable";
import { z } from "zod";
import type { Running } from "../../../sandbox/contract.ts";
import type { LogTail } from "../../../sandbox/log-tail.ts";
import { forEachLine, readLines, tryParseJson } from "../../lines.ts";

const envelope = z.object({ jsonrpc: z.literal("2.0") });

/** The SDK checks the rest of a message. */
const isMessage = (value: unknown): value is AnyMessage => envelope.safeParse(value).success;

/**
 * The messages to and from an agent. All else that it prints goes to the log, where the SDK's own stream would drop
 * it: that is often the only word of why it failed. `drained` settles when the log is whole.
 */
export function openTransport(running: Running, log: LogTail): Stream & { drained: Promise<unknown> } {
  let inbound: ReadableStreamDefaultController<AnyMessage> | undefined;
  const readable = new ReadableStream<AnyMessage>({
    start: (controller) => void (inbound = controller),
    cancel: () => void (inbound = undefined),
  });
  const writable = new WritableStream<AnyMessage>({
    write: (message) => void running.stdin.write(`${JSON.stringify(message)}\n`),
  });

  async function readMessages(): Promise<void> {
    try {
      for await (const line of readLines(running.stdout)) {
        const message = tryParseJson(line);
        if (isMessage(message)) inbound?.enqueue(message);
        else log.add(`${line}\n`);
      }
    } finally {
      // The SDK drops what it has not yet handled when the stream closes.
      await setImmediate();
      inbound?.close();
    }
  }
  const errors = forEachLine(running.stderr, (line) => log.add(`${line}\n`));
  return { readable, writable, drained: Promise.allSettled([readMessages(), errors]) };
}
