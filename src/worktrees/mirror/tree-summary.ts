import { z } from "zod";
import { usesLfs } from "../lfs/pointers.ts";
import { toolOutputPatterns } from "../git/ignore-patterns.ts";
import type { BareMirror } from "./mirror.ts";
import { GITLINK } from "../git/paths.ts";

const summarySchema = z.object({
  files: z.number(),
  submodules: z.boolean(),
  lfs: z.boolean(),
  litter: z.array(z.string()),
});

/** What is worth remembering of a tree, whose list of files is long. */
export async function summarizeTree(
  mirror: BareMirror,
  commit: string,
): Promise<z.output<typeof summarySchema>> {
  const tree = await mirror.tree(commit);
  const known = await mirror.git.cache.getOrRun(`outline ${tree}`, async () => {
    const entries = await mirror.plumbing.entries(tree);
    const submodules = entries.some(({ mode }) => mode === GITLINK);
    const litter = toolOutputPatterns(entries.map(({ path }) => path));
    return JSON.stringify({ files: entries.length, submodules, litter, lfs: await usesLfs(mirror, entries) });
  });
  return summarySchema.parse(JSON.parse(known));
}
