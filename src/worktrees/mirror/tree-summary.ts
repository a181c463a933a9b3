import { z } from "zod";
import { toolOutputPatterns } from "../git/ignore-patterns.ts";
import { GITLINK } from "../git/paths.ts";
import { usesLfs } from "../lfs/pointers.ts";
import type { BareMirror } from "./mirror.ts";

const summarySchema = z.object({
  files: z.number(),
  submodules: z.boolean(),
  lfs: z.boolean(),
  toolOutput: z.array(z.string()),
});

/** A summary of a tree that is small enough to cache, unlike its list of files. */
export async function summarizeTree(mirror: BareMirror, commit: string) {
  const tree = await mirror.tree(commit);
  const known = await mirror.git.cachedAs(`summary ${tree}`, async () => {
    const entries = await mirror.plumbing.entries(tree);
    const submodules = entries.some(({ mode }) => mode === GITLINK);
    const toolOutput = toolOutputPatterns(entries.map(({ path }) => path));
    const lfs = await usesLfs(mirror.plumbing, entries);
    return JSON.stringify({ files: entries.length, submodules, toolOutput, lfs });
  });
  return summarySchema.parse(JSON.parse(known));
}
