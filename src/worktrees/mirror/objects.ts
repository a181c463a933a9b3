import type { Git } from "../git/git.ts";

/** The objects of a `rev-list` range, each with its path, and the commits outside it that it builds on. */
export async function listObjects(git: Git, range: string[]) {
  const args = ["rev-list", "--objects", "--boundary", "--stdin"];
  const lines = await git.cachedRecords(args, { input: [...new Set(range)] }, "\n");
  const boundary = lines.flatMap((line) => (line.startsWith("-") ? line.slice(1, 41) : []));
  return { boundary, objects: lines.filter((line) => !line.startsWith("-")) };
}

/** The content of each object, in one process. */
export async function readObjects<Sized extends { id: string; size: number }>(git: Git, objects: Sized[]) {
  const { output } = await git.run(["cat-file", "--batch=."], { input: objects.map(({ id }) => id) });
  let end = -1;
  return objects.map((object) => {
    // Each is a line with the dot, the content, and a line end.
    const start = end + 3;
    end = start + object.size;
    return { ...object, content: output.subarray(start, end) };
  });
}
