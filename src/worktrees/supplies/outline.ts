import { z } from "zod";
import { usesLfs } from "../lfs/pointers.ts";
import type { BareMirror } from "../mirror.ts";
import { GITLINK } from "../paths.ts";

const outlineSchema = z.object({ files: z.number(), submodules: z.boolean(), lfs: z.boolean() });

/** What is worth remembering of a tree, whose list of files is long. */
export async function outlineOf(mirror: BareMirror, commit: string): Promise<z.output<typeof outlineSchema>> {
  const tree = await mirror.tree(commit);
  const known = await mirror.git.facts.find(`outline ${tree}`, async () => {
    const entries = await mirror.plumbing.entries(tree);
    const submodules = entries.some(({ mode }) => mode === GITLINK);
    return JSON.stringify({ files: entries.length, submodules, lfs: await usesLfs(mirror, entries) });
  });
  return outlineSchema.parse(JSON.parse(known));
}
