import type { FileEdit, Mirror } from "../../worktrees/contract.ts";
import { settleFile } from "./file.ts";
import { isHeading, isRelease, splitStatements } from "./statements.ts";

const EMPTY = Buffer.alloc(0);

const split = (text: Buffer) => splitStatements(text.toString("latin1").split(/(?<=\n)/), "changelog");
const listReleases = (text: Buffer) =>
  split(text).flatMap((one) => (isRelease(one) ? one.lines.join("") : []));
const sortEntries = (text: Buffer) =>
  split(text)
    .flatMap((one) => (isHeading(one) ? [] : one.lines))
    .toSorted()
    .join("");

/**
 * When the older side cut a release, git may merge a changelog cleanly and leave a new entry under the released heading.
 * This gives the changelog of `tree` with such entries moved back, and never with one added or lost.
 */
export async function moveSlidEntries(
  mirror: Mirror,
  path: string,
  { tree, older, newer }: Record<"tree" | "older" | "newer", string>,
): Promise<FileEdit | undefined> {
  const { plumbing } = mirror;
  const [merged = EMPTY, olderText = EMPTY, newerText = EMPTY] = await plumbing.readPath(
    [tree, older, newer],
    path,
  );
  const known = new Set(listReleases(newerText));
  if (listReleases(olderText).every((release) => known.has(release))) return undefined;
  const mergeBase = await mirror.mergeBase(older, newer);
  const [ancestor] = await plumbing.readPath(mergeBase ? [mergeBase] : [], path);
  const content = (await settleFile(path, { ancestor, older: olderText, newer: newerText }))?.content;
  if (!content || content.equals(merged) || sortEntries(content) !== sortEntries(merged)) return undefined;
  const entry = (await plumbing.entries(tree)).find((one) => one.path === path);
  return entry && { path, mode: entry.mode, content };
}
