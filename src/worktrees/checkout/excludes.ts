import { posix } from "node:path";
import type { Work } from "../contract.ts";
import { joinLatin1 } from "../git/git.ts";
import { parsePatterns, toIgnorePattern } from "../git/ignore-patterns.ts";
import { encodePath } from "../git/paths.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { summarizeTree } from "../mirror/tree-summary.ts";
import type { CheckoutDirs } from "./dirs.ts";

/** The text of `info/exclude`: tools' output, `patterns`, and the included files. */
export async function buildExcludeFile(dirs: CheckoutDirs, work: Work, patterns: string[]): Promise<Buffer> {
  const { toolOutput } = await summarizeTree(dirs.resources.mirror, work.files);
  const included = dirs.extras.included.map((path) => toIgnorePattern(encodePath(path)));
  return joinLatin1([...new Set([...toolOutput, ...patterns, ...included])], "\n");
}

/** The rules of all of a commit's `.gitignore` files, as patterns that start at the top. */
export async function readIgnorePatterns({ plumbing }: BareMirror, commit: string): Promise<string[]> {
  const patterns = [];
  for (const { path, id } of await plumbing.entries(commit)) {
    if (posix.basename(path) !== ".gitignore") continue;
    const folder = toIgnorePattern(path.slice(0, -".gitignore".length));
    for (const line of parsePatterns((await plumbing.readBlob(id)).toString("latin1"))) {
      const [, not = "", rule = ""] = /^(!?)(.*)/s.exec(line) ?? [];
      const isAnchored = /\/./.test(rule.trimEnd());
      patterns.push(`${not}${folder}${isAnchored ? rule.replace(/^\//, "") : `**/${rule}`}`);
    }
  }
  return patterns;
}
