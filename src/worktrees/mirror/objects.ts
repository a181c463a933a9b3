import { type Git, joinRecords, splitRecords } from "../git/git.ts";

/** The objects of a `rev-list` range, each with its path, and the commits outside it that it builds on. */
export async function listObjects(git: Git, range: string[]) {
  const input = joinRecords([...new Set(range)], "\n");
  const output = await git.cached(["rev-list", "--objects", "--boundary", "--stdin"], { input });
  const lines = splitRecords(output.toString(), "\n");
  const boundary = lines.flatMap((line) => (line.startsWith("-") ? line.slice(1, 41) : []));
  return { boundary, objects: lines.filter((line) => !line.startsWith("-")) };
}

/** What `cat-file` takes in a batch. */
export const idLines = (objects: { id: string }[]) => objects.map(({ id }) => `${id}\n`).join("");

/** The content of each object, in one process. */
export async function readObjects<Sized extends { id: string; size: number }>(git: Git, objects: Sized[]) {
  const { output } = await git.run(["cat-file", "--batch=."], { input: idLines(objects) });
  let end = -1;
  return objects.map((object) => {
    // Each is a line with the dot, the content, and a line end.
    const start = end + 3;
    end = start + object.size;
    return { ...object, content: output.subarray(start, end) };
  });
}
