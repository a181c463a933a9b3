import { z } from "zod";
import { usesLfs } from "../lfs/pointers.ts";
import type { BareMirror } from "../mirror.ts";

export const GITLINK = "160000";

const outlineSchema = z.object({ files: z.number(), isPlain: z.boolean() });

/** What is worth remembering of a tree, whose list of files is long. A plain one has no submodule and no LFS pattern. */
export async function outlineOf(mirror: BareMirror, commit: string): Promise<z.output<typeof outlineSchema>> {
  const known = await mirror.git.facts.find(`outline ${commit}`, async () => {
    const entries = await mirror.plumbing.entries(commit);
    const isPlain = !entries.some(({ mode }) => mode === GITLINK) && !(await usesLfs(mirror, entries));
    return JSON.stringify({ files: entries.length, isPlain });
  });
  return outlineSchema.parse(JSON.parse(known));
}
