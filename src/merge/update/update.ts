import type { Plumbing, TreeEntry } from "../../worktrees/contract.ts";
import { decodePath } from "../../worktrees/git/paths.ts";
import type { ConflictChoice, UpdateRequest, UpdateResult } from "../contract.ts";
import { Settler } from "../settle/settler.ts";
import {
  describeConflict,
  type FileConflict,
  markedFile,
  readConflicts,
  readText,
} from "./conflict-details.ts";
import { endsInHunk, hasHunks, MARKER_SIZE, resolveHunks, withUsualMarkers } from "./hunks.ts";

async function withText(plumbing: Plumbing, { mode, path }: TreeEntry, text: string): Promise<TreeEntry> {
  return { mode, path, id: await plumbing.writeBlob(Buffer.from(text, "latin1")) };
}

/** The entries that resolve a conflict. Undefined when the choice cannot resolve it. */
async function applyChoice(
  plumbing: Plumbing,
  conflict: FileConflict,
  side: ConflictChoice["side"],
): Promise<TreeEntry[] | undefined> {
  const { path } = conflict;
  const file = markedFile(conflict);
  if (file !== undefined) {
    const text = resolveHunks(file.marked, side);
    // If the last line had no line ending, git added one to put a marker after it.
    const last = endsInHunk(file.marked)
      ? await readText(plumbing, side === "ours" ? conflict.ours : conflict.theirs)
      : "";
    const lacksLineEnd = last !== "" && !last.endsWith("\n");
    return [await withText(plumbing, { ...file, path }, lacksLineEnd ? text.replace(/\r?\n$/, "") : text)];
  }
  if (side === "both") return undefined;
  const version = conflict[side];
  if (version === undefined) return [];
  // A side's version of a renamed file is itself a merge, and may have hunks.
  const text = await readText(plumbing, version);
  const entry = { ...version, path };
  return [hasHunks(text) ? await withText(plumbing, entry, resolveHunks(text, side)) : entry];
}

/** Replaces the commit id in git's `path~commit` by `ours` or `theirs`. */
const pathWithSide = ({ path }: TreeEntry, conflict: FileConflict, ours: string) =>
  path === conflict.path ? path : `${conflict.path}~${path.endsWith(ours) ? "ours" : "theirs"}`;

/** The entries of an unresolved conflict, with the usual markers, for an agent. */
async function keepConflict(plumbing: Plumbing, conflict: FileConflict, ours: string): Promise<TreeEntry[]> {
  const entries = [];
  for (const { marked, ...entry } of conflict.merged) {
    entry.path = pathWithSide(entry, conflict, ours);
    entries.push(marked === undefined ? entry : await withText(plumbing, entry, withUsualMarkers(marked)));
  }
  return entries;
}

/** The tree with `entries` in place of what git left for these conflicts. */
async function replace(plumbing: Plumbing, tree: string, conflicts: FileConflict[], entries: TreeEntry[]) {
  const paths = conflicts.flatMap(({ merged }) => merged.map(({ path }) => path));
  return conflicts.length === 0 ? tree : plumbing.editTree(tree, paths, entries);
}

export async function update(request: UpdateRequest): Promise<UpdateResult> {
  const { mirror, ours, theirs, oldTip, choices = [], settle, message, author } = request;
  const { plumbing } = mirror;
  if (await mirror.isAncestor(theirs, ours)) return { kind: "merged", commit: ours, settled: [] };

  // Git 2.39 cannot be given a merge base, but finds the old tip through a commit that has it as a parent.
  const mergeWith =
    oldTip === undefined ? theirs : await mirror.commit(theirs, [theirs, oldTip], "Placeholder", author);
  const [merge] = await plumbing.mergePairs([[ours, mergeWith]], { markerSize: MARKER_SIZE });
  if (merge === undefined) throw new Error(`Git gave no result for the merge of ${theirs} into ${ours}.`);

  const conflicts = merge.clean ? [] : await readConflicts(plumbing, merge, [ours, mergeWith]);
  const chosen = new Map<string, TreeEntry[]>();
  for (const conflict of conflicts) {
    const names = conflict.related.map(decodePath);
    const choice = choices.findLast(({ path }) => path === undefined || names.includes(path));
    const resolved = choice && (await applyChoice(plumbing, conflict, choice.side));
    if (resolved) chosen.set(conflict.path, resolved);
  }
  const withChoices = await replace(
    plumbing,
    merge.tree,
    conflicts.filter(({ path }) => chosen.has(path)),
    [...chosen.values()].flat(),
  );

  const settler = new Settler(mirror, settle?.base ?? theirs, settle);
  const [found] = await settler.settle([
    { merge, parents: [ours, mergeWith], older: "theirs", skip: [...chosen.keys()] },
  ]);
  if (found === undefined) throw new Error(`The merge of ${theirs} into ${ours} was not settled.`);
  const { edits, settled } = await settler.finish({ ...found, tree: withChoices });
  const [withEdits = withChoices] = await plumbing.replaceFiles([{ tree: withChoices, edits }]);

  const left = conflicts.filter(({ path }) => !chosen.has(path) && !edits.some((edit) => edit.path === path));
  if (left.length === 0)
    return {
      kind: "merged",
      commit: await mirror.commit(withEdits, [ours, theirs], message, author),
      settled,
    };
  const entries = [];
  for (const conflict of left) entries.push(...(await keepConflict(plumbing, conflict, ours)));
  const tree = await replace(plumbing, withEdits, left, entries);
  return {
    kind: "conflicts",
    files: left.map(describeConflict),
    versions: left.flatMap((conflict) =>
      conflict.versions.map((version) => ({ ...version, path: pathWithSide(version, conflict, ours) })),
    ),
    settled,
    marked: await mirror.commit(tree, [ours], "Unresolved conflicts", author),
  };
}
