import { createHash } from "node:crypto";
import { z } from "zod";
import { toolOutputPatterns } from "../git/ignore-patterns.ts";
import { GITLINK } from "../git/paths.ts";
import { usesLfs } from "../lfs/pointers.ts";
import type { BareMirror } from "./mirror.ts";

/** These decide how other files are written, and which are ignored. */
const RULE_FILE = /(^|\/)\.(gitattributes|gitignore|gitmodules|lfsconfig)$/;

const summarySchema = z.object({
  files: z.number(),
  submodules: z.boolean(),
  lfs: z.boolean(),
  toolOutput: z.array(z.string()),
  /** A hash of the rule files, and of the submodules' commits. */
  rules: z.string(),
});

/** A summary of a tree that is small enough to cache, unlike its list of files. */
export async function summarizeTree(mirror: BareMirror, commit: string) {
  const tree = await mirror.tree(commit);
  const known = await mirror.git.cachedAs(`summary ${tree}`, async () => {
    const entries = await mirror.plumbing.entries(tree);
    const rules = entries.filter(({ mode, path }) => mode === GITLINK || RULE_FILE.test(path));
    return JSON.stringify({
      files: entries.length,
      submodules: rules.some(({ mode }) => mode === GITLINK),
      lfs: await usesLfs(mirror.plumbing, rules),
      toolOutput: toolOutputPatterns(entries.map(({ path }) => path)),
      rules: createHash("sha256").update(JSON.stringify(rules)).digest("hex"),
    });
  });
  return summarySchema.parse(JSON.parse(known));
}
