import type { Readable } from "node:stream";

/** Only a line feed ends a line. Node's readline also splits at characters that JSON leaves unescaped. */
export async function* readLines(output: Readable): AsyncGenerator<string> {
  let partial = "";
  for await (const chunk of output.setEncoding("utf8")) {
    const [first = "", ...others] = String(chunk).split("\n");
    const lines = [partial + first, ...others];
    partial = lines.pop() ?? "";
    for (const line of lines) yield line.endsWith("\r") ? line.slice(0, -1) : line;
  }
  if (partial) yield partial;
}

export async function forEachLine(output: Readable, onLine: (line: string) => void): Promise<void> {
  for await (const line of readLines(output)) onLine(line);
}

export function tryParseJson(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
