import { splitRecords } from "./git.ts";
import type { BareMirror } from "../mirror/mirror.ts";

/** A value, or the name of a subsection, as a config file has it. */
export const quoteConfig = (value: string) =>
  `"${value.replaceAll(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

/** The settings in a commit's file of git's config format. One that is missing or malformed has none. */
export async function readConfig(
  mirror: BareMirror,
  commit: string,
  path: string,
): Promise<Map<string, string>> {
  const input = await mirror.read(commit, path);
  if (!input) return new Map();
  const args = ["config", "-z", "--no-includes", "--file", "-", "--list"];
  const output = await mirror.git.cached(args, { input, okCodes: [128] });
  return new Map(
    splitRecords(output.toString()).map((record) => {
      const [key = "", ...lines] = record.split("\n");
      return [key, lines.join("\n")];
    }),
  );
}
