import type { Readable } from "node:stream";
import { z } from "zod";
import type { Ended, Running } from "../sandbox/contract.ts";

/** Splits only at line feeds. Node's readline also splits at characters that JSON leaves unescaped. */
export async function forEachLine(output: Readable, onLine: (line: string) => void): Promise<void> {
  let partial = "";
  for await (const chunk of output.setEncoding("utf8")) {
    const [first = "", ...others] = String(chunk).split("\n");
    const lines = [partial + first, ...others];
    partial = lines.pop() ?? "";
    for (const line of lines) onLine(line.endsWith("\r") ? line.slice(0, -1) : line);
  }
  if (partial) onLine(partial);
}

/** Reads a process's output until it ends. If a listener throws, the process is killed first. */
export async function readOutput(
  running: Running,
  onStdout: (line: string) => void,
  onStderr: (line: string) => void,
): Promise<Ended> {
  try {
    await Promise.all([forEachLine(running.stdout, onStdout), forEachLine(running.stderr, onStderr)]);
  } catch (error) {
    running.stop();
    await running.ended;
    throw error;
  }
  return running.ended;
}

/** The schema of one kind of JSON message. */
export const ofType = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

export const toJsonLine = (message: object) => `${JSON.stringify(message)}\n`;

export function tryParseJson(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
