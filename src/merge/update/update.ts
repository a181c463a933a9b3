import type { Plumbing, TreeEntry } from "../../worktrees/contract.ts";
import { decodePath } from "../../worktrees/git/paths.ts";
import {
  type FileConflict,
  describeConflict,
  readConflicts,
  markedFile,
  readText,
} from "./conflict-details.ts";
import type { ConflictChoice, UpdateResult, UpdateRequest } from "../contract.ts";
import { endsInHunk, hasHunks, MARKER_SIZE, resolveHunks, withUsualMarkers } from "./hunks.ts";
import { originalPath } from "../paths.ts";

async function withText(plumbing: Plumbing, { mode, path }: TreeEntry, text: string): Promise<TreeEntry> {
  return { mode, path, id: await plumbing.writeBlob(Buffer.from(text, "latin1")) };
}

/** What takes the place of a clash, or nothing when the choice does not settle it. */
async function applyChoice(
  plumbing: Plumbing,
  clash: FileConflict,
  side: ConflictChoice["side"],
): Promise<TreeEntry[] | undefined> {
  const { path } = clash;
  const file = markedFile(clash);
  if (file !== undefined) {
    const text = resolveHunks(file.marked, side);
    // Git ends a last line that had no line end, to put a marker after it.
    const last = endsInHunk(file.marked)
      ? await readText(plumbing, side === "ours" ? clash.ours : clash.theirs)
      : "";
    const unended = last !== "" && !last.endsWith("\n");
    return [await withText(plumbing, { ...file, path }, unended ? text.replace(/\r?\n$/, "") : text)];
  }
  if (side === "both") return undefined;
  const version = clash[side];
  if (version === undefined) return [];
  // A side's version of a renamed file is itself a merge, and may have hunks.
  const text = await readText(plumbing, version);
  const entry = { ...version, path };
  return [hasHunks(text) ? await withText(plumbing, entry, resolveHunks(text, side)) : entry];
}

/** Has the name of a side where git put a commit's id. */
const pathWithSide = ({ path }: TreeEntry, clash: FileConflict, ours: string) =>
  path === clash.path ? path : `${clash.path}~${path.endsWith(ours) ? "ours" : "theirs"}`;

/** A clash as an agent gets it, with the usual markers. */
async function keepConflict(plumbing: Plumbing, clash: FileConflict, ours: string): Promise<TreeEntry[]> {
  const entries = [];
  for (const { marked, ...entry } of clash.merged) {
    entry.path = pathWithSide(entry, clash, ours);
    entries.push(marked === undefined ? entry : await withText(plumbing, entry, withUsualMarkers(marked)));
  }
  return entries;
}

export async function update(request: UpdateRequest): Promise<UpdateResult> {
  const { mirror, ours, theirs, oldTip, choices = [], message, author } = request;
  const { plumbing } = mirror;
  if (await mirror.isAncestor(theirs, ours)) return { kind: "merged", commit: ours };

  // Git 2.39 cannot be given a merge base, but finds the old tip through a commit that has it as a parent.
  const standIn =
    oldTip === undefined ? theirs : await mirror.commit(theirs, [theirs, oldTip], "Stand-in", author);
  const [merge] = await plumbing.mergePairs([[ours, standIn]], { markerSize: MARKER_SIZE });
  if (merge === undefined) throw new Error(`Git gave no result for the merge of ${theirs} into ${ours}.`);

  const clashes = merge.clean ? [] : await readConflicts(plumbing, merge, [ours, standIn]);
  const entries: TreeEntry[] = [];
  const files = [];
  const versions = [];
  for (const clash of clashes) {
    const names = clash.related.map(decodePath);
    const choice = choices.findLast(({ path }) => path === undefined || names.includes(path));
    const settled = choice && (await applyChoice(plumbing, clash, choice.side));
    if (settled === undefined) {
      files.push(describeConflict(clash));
      const own = merge.versions.filter(({ path }) => originalPath(path, [ours, standIn]) === clash.path);
      versions.push(...own.map((version) => ({ ...version, path: pathWithSide(version, clash, ours) })));
    }
    entries.push(...(settled ?? (await keepConflict(plumbing, clash, ours))));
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
