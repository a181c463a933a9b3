import { posix } from "node:path";
import type { Work } from "../contract.ts";
import { patternFor } from "../setup/leftovers.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { asBytes } from "../git/paths.ts";
import type { Site } from "./dirs.ts";
import { outlineOf } from "../mirror/tree-summary.ts";

/** The text of `info/exclude`: litter, `patterns`, and the included files. */
export async function excludeFile(site: Site, work: Work, patterns: string[]): Promise<Buffer> {
  const { litter } = await outlineOf(site.grounds.mirror, work.files);
  const included = site.furnished.included.map((path) => patternFor(asBytes(path)));
  const lines = new Set([...litter, ...patterns, ...included]);
  return Buffer.from([...lines].map((pattern) => `${pattern}\n`).join(""), "latin1");
}

export const patternsIn = (text: string) => text.split(/\r?\n/).filter((line) => /^[^#]/.test(line));

/** The rules of all of a commit's `.gitignore` files, as patterns that start at the top. */
export async function ignoredBy({ plumbing }: BareMirror, commit: string): Promise<string[]> {
  const patterns = [];
  for (const { path, id } of await plumbing.entries(commit)) {
    if (posix.basename(path) !== ".gitignore") continue;
    const folder = patternFor(path.slice(0, -".gitignore".length));
    for (const line of patternsIn((await plumbing.readBlob(id)).toString("latin1"))) {
      const [, not = "", rule = ""] = /^(!?)(.*)/s.exec(line) ?? [];
      const isAnchored = /\/./.test(rule.trimEnd());
      patterns.push(`${not}${folder}${isAnchored ? rule.replace(/^\//, "") : `**/${rule}`}`);
    }
  }
  return patterns;
}
