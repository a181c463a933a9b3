import { z } from "zod";
import { usesLfs } from "../lfs/pointers.ts";
import { litterAmong } from "../git/ignore-patterns.ts";
import type { BareMirror } from "./mirror.ts";
import { GITLINK } from "../git/paths.ts";

const outlineSchema = z.object({
  files: z.number(),
  submodules: z.boolean(),
  lfs: z.boolean(),
  litter: z.array(z.string()),
});

/** What is worth remembering of a tree, whose list of files is long. */
export async function outlineOf(mirror: BareMirror, commit: string): Promise<z.output<typeof outlineSchema>> {
  const tree = await mirror.tree(commit);
  const known = await mirror.git.facts.find(`outline ${tree}`, async () => {
    const entries = await mirror.plumbing.entries(tree);
    const submodules = entries.some(({ mode }) => mode === GITLINK);
    const litter = litterAmong(entries.map(({ path }) => path));
    return JSON.stringify({ files: entries.length, submodules, litter, lfs: await usesLfs(mirror, entries) });
  });
  return outlineSchema.parse(JSON.parse(known));
}
