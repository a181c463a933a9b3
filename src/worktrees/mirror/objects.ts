import type { Git } from "../git/git.ts";

/** The objects of a `rev-list` range, each with its path, and the commits outside it that it builds on. */
export async function listObjects(git: Git, range: string[]) {
  const args = ["rev-list", "--objects", "--boundary", "--stdin"];
  const lines = await git.cachedRecords(args, { input: [...new Set(range)] }, "\n");
  const boundary = lines.flatMap((line) => (line.startsWith("-") ? line.slice(1, 41) : []));
  return { boundary, objects: lines.filter((line) => !line.startsWith("-")) };
}

/** The type and size of each object that the mirror has. */
export async function describeObjects<Named extends { id: string }>(git: Git, objects: Named[]) {
  const found = await Promise.all(objects.map(({ id }) => git.objects.describe(id)));
  return objects.flatMap((object, index) => (found[index] ? [{ ...object, ...found[index] }] : []));
}

export function readObjects<Named extends { id: string }>(git: Git, objects: Named[]) {
  return Promise.all(objects.map(async (object) => ({ ...object, ...(await git.objects.read(object.id)) })));
}
