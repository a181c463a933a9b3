import { posix } from "node:path";
import type { Work } from "../contract.ts";
import { toIgnorePattern } from "../setup/leftovers.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { encodePath } from "../git/paths.ts";
import type { CheckoutDirs } from "./dirs.ts";
import { summarizeTree } from "../mirror/tree-summary.ts";

/** The text of `info/exclude`: litter, `patterns`, and the included files. */
export async function buildExcludeFile(site: CheckoutDirs, work: Work, patterns: string[]): Promise<Buffer> {
  const { litter } = await summarizeTree(site.resources.mirror, work.files);
  const included = site.extras.included.map((path) => toIgnorePattern(encodePath(path)));
  const lines = new Set([...litter, ...patterns, ...included]);
  return Buffer.from([...lines].map((pattern) => `${pattern}\n`).join(""), "latin1");
}

export const parsePatterns = (text: string) => text.split(/\r?\n/).filter((line) => /^[^#]/.test(line));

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
