import type { FileEdit, Mirror } from "../../worktrees/contract.ts";
import { isHeading, isRelease, splitStatements } from "./statements.ts";
import { mergeText } from "./text.ts";

const split = (text: string) => splitStatements(text.split(/(?<=\n)/), "changelog");
const listReleases = (text: string) =>
  split(text).flatMap((one) => (isRelease(one) ? one.lines.join("") : []));
const sortEntries = (text: string) =>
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
  const read = async (...trees: string[]) =>
    (await plumbing.readPath(trees, path)).map((content) => content?.toString("latin1") ?? "");
  const [merged = "", olderText = "", newerText = ""] = await read(tree, older, newer);
  const known = new Set(listReleases(newerText));
  if (listReleases(olderText).every((release) => known.has(release))) return undefined;
  const mergeBase = await mirror.mergeBase(older, newer);
  const [ancestor = ""] = mergeBase ? await read(mergeBase) : [];
  const text = mergeText({ ancestor, older: olderText, newer: newerText }, "changelog");
  if (text === undefined || text === merged || sortEntries(text) !== sortEntries(merged)) return undefined;
  const entry = (await plumbing.entries(tree)).find((one) => one.path === path);
  return entry && { path, mode: entry.mode, content: Buffer.from(text, "latin1") };
}
