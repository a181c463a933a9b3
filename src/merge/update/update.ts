import type { Plumbing, TreeEntry } from "../../worktrees/contract.ts";
import { readable } from "../../worktrees/git/paths.ts";
import { type Clash, describeClash, findClashes, markedFile, textOf } from "./conflict-details.ts";
import type { Choice, Updated, UpdateRequest } from "../contract.ts";
import { endsInHunk, hasHunks, MARKER_SIZE, settleHunks, withUsualMarkers } from "./hunks.ts";
import { homeOf } from "../paths.ts";

async function withText(plumbing: Plumbing, { mode, path }: TreeEntry, text: string): Promise<TreeEntry> {
  return { mode, path, id: await plumbing.writeBlob(Buffer.from(text, "latin1")) };
}

/** What takes the place of a clash, or nothing when the choice does not settle it. */
async function settle(
  plumbing: Plumbing,
  clash: Clash,
  side: Choice["side"],
): Promise<TreeEntry[] | undefined> {
  const { path } = clash;
  const file = markedFile(clash);
  if (file !== undefined) {
    const text = settleHunks(file.marked, side);
    // Git ends a last line that had no line end, to put a marker after it.
    const last = endsInHunk(file.marked)
      ? await textOf(plumbing, side === "ours" ? clash.ours : clash.theirs)
      : "";
    const unended = last !== "" && !last.endsWith("\n");
    return [await withText(plumbing, { ...file, path }, unended ? text.replace(/\r?\n$/, "") : text)];
  }
  if (side === "both") return undefined;
  const version = clash[side];
  if (version === undefined) return [];
  // A side's version of a renamed file is itself a merge, and may have hunks.
  const text = await textOf(plumbing, version);
  const entry = { ...version, path };
  return [hasHunks(text) ? await withText(plumbing, entry, settleHunks(text, side)) : entry];
}

/** Has the name of a side where git put a commit's id. */
const pathFor = ({ path }: TreeEntry, clash: Clash, ours: string) =>
  path === clash.path ? path : `${clash.path}~${path.endsWith(ours) ? "ours" : "theirs"}`;

/** A clash as an agent gets it, with the usual markers. */
async function leave(plumbing: Plumbing, clash: Clash, ours: string): Promise<TreeEntry[]> {
  const entries = [];
  for (const { marked, ...entry } of clash.merged) {
    entry.path = pathFor(entry, clash, ours);
    entries.push(marked === undefined ? entry : await withText(plumbing, entry, withUsualMarkers(marked)));
  }
  return entries;
}

export async function update(request: UpdateRequest): Promise<Updated> {
  const { mirror, ours, theirs, oldTip, choices = [], message, author } = request;
  const { plumbing } = mirror;
  if (await mirror.isAncestor(theirs, ours)) return { kind: "merged", commit: ours };

  // Git 2.39 cannot be given a merge base, but finds the old tip through a commit that has it as a parent.
  const standIn =
    oldTip === undefined ? theirs : await mirror.commit(theirs, [theirs, oldTip], "Stand-in", author);
  const [merge] = await plumbing.merges([[ours, standIn]], { markerSize: MARKER_SIZE });
  if (merge === undefined) throw new Error(`Git gave no result for the merge of ${theirs} into ${ours}.`);

  const clashes = merge.clean ? [] : await findClashes(plumbing, merge, [ours, standIn]);
  const entries: TreeEntry[] = [];
  const files = [];
  const versions = [];
  for (const clash of clashes) {
    const names = clash.related.map(readable);
    const choice = choices.findLast(({ path }) => path === undefined || names.includes(path));
    const settled = choice && (await settle(plumbing, clash, choice.side));
    if (settled === undefined) {
      files.push(describeClash(clash));
      const own = merge.versions.filter(({ path }) => homeOf(path, [ours, standIn]) === clash.path);
      versions.push(...own.map((version) => ({ ...version, path: pathFor(version, clash, ours) })));
    }
    entries.push(...(settled ?? (await leave(plumbing, clash, ours))));
  }

  const replaced = clashes.flatMap(({ merged }) => merged.map(({ path }) => path));
  const tree = merge.clean ? merge.tree : await plumbing.editTree(merge.tree, replaced, entries);
  return files.length === 0
    ? { kind: "merged", commit: await mirror.commit(tree, [ours, theirs], message, author) }
    : {
        kind: "conflicts",
        files,
        versions,
        marked: await mirror.commit(tree, [ours], "Unresolved conflicts", author),
      };
}
