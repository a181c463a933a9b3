import type { Mirror } from "../contract.ts";
import type { Git } from "./git.ts";

export type FileReader = Pick<Mirror, "read"> & { git: Git };

/** Quotes a value, or the name of a subsection, for a git config file. */
export const quoteConfig = (value: string) =>
  `"${value.replaceAll(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

/** Reads a file in git's config format from a commit. A missing or malformed file has no settings. */
export async function readConfig(mirror: FileReader, commit: string, path: string) {
  const input = await mirror.read(commit, path);
  if (!input) return new Map<string, string>();
  const args = ["config", "-z", "--no-includes", "--file", "-", "--list"];
  const records = await mirror.git.cachedRecords(args, { input, okCodes: [128] });
  return new Map(
    records.map((record) => {
      const [key = "", ...lines] = record.split("\n");
      return [key, lines.join("\n")];
    }),
  );
}
