import type { Plumbing, TreeEntry, TreeMerge } from "../../worktrees/contract.ts";
import { decodePath, GITLINK } from "../../worktrees/git/paths.ts";
import { originalPath, pathsInConflict } from "../paths.ts";
import { hasHunks, showHunks } from "./hunks.ts";

/** One path in conflict. Its paths and text are latin1, which preserves any bytes. */
export interface FileConflict {
  path: string;
  versions: TreeMerge["versions"];
  ours?: TreeEntry;
  theirs?: TreeEntry;
  /** What the merged tree holds for it, with the text of a file that has hunks. */
  merged: (TreeEntry & { marked?: string })[];
  kinds: string[];
  /** Its own path, and those that must be resolved with it, such as both new names of a file that was renamed twice. */
  related: string[];
}

export async function readText(plumbing: Plumbing, entry: TreeEntry | undefined): Promise<string> {
  if (entry === undefined || entry.mode === GITLINK) return "";
  return (await plumbing.readBlob(entry.id)).toString("latin1");
}

export async function readConflicts(
  plumbing: Plumbing,
  merge: TreeMerge,
  commits: string[],
): Promise<FileConflict[]> {
  const original = (path: string) => originalPath(path, commits);
  const paths = pathsInConflict(merge, commits);
  const inTree = (await plumbing.entries(merge.tree)).filter(({ path }) =>
    merge.versions.some((version) => version.path === path),
  );
  const found = [];
  for (const path of paths) {
    const versions = merge.versions.filter((version) => original(version.path) === path);
    const conflicts = merge.conflicts.filter((conflict) => conflict.paths.map(original).includes(path));
    const merged = [];
    for (const entry of inTree.filter((one) => original(one.path) === path)) {
      const text = await readText(plumbing, entry);
      merged.push(hasHunks(text) ? { ...entry, marked: text } : entry);
    }
    const nested = paths.filter((other) => other.startsWith(`${path}/`) || path.startsWith(`${other}/`));
    found.push({
      path,
      versions,
      ours: versions.find(({ side }) => side === "ours"),
      theirs: versions.find(({ side }) => side === "theirs"),
      merged,
      kinds: conflicts.map(({ kind }) => kind),
      related: [path, ...nested, ...conflicts.flatMap((conflict) => conflict.paths.map(original))],
    });
  }
  return found;
}

/** The file with hunks, if both sides have it, so that it can be resolved hunk by hunk. */
export function markedFile({ ours, theirs, merged }: FileConflict) {
  const [file] = merged;
  return ours && theirs && file?.marked !== undefined ? { ...file, marked: file.marked } : undefined;
}

function explainConflict({ path, ours, kinds, related }: FileConflict): string {
  const [has, lacks] = ours === undefined ? ["theirs", "ours"] : ["ours", "theirs"];
  const names = [...new Set(related)].filter((other) => other !== path).join(", ");
  const is = (kind: string) => kinds.some((one) => one.includes(kind));
  if (is("file/directory")) return `This is a file in ${has} and a folder in ${lacks}.`;
  if (is("rename/rename")) return `The two sides gave one file different names. See also ${names}.`;
  if (is("rename/delete")) return `This file was renamed from ${names} in ${has} and deleted in ${lacks}.`;
  if (is("modify/delete")) return `This file was changed in ${has} and deleted in ${lacks}.`;
  if (is("dir")) return "One side moved a folder, and the other put a file in it.";
  if (is("binary")) return "Both sides changed this binary file.";
  if (is("submodule")) return "The two sides point this submodule at different commits.";
  return "The two sides differ in this file's type, mode or link target.";
}

export function describeConflict(conflict: FileConflict): { path: string; hunks: string } {
  const file = markedFile(conflict);
  return {
    path: decodePath(conflict.path),
    hunks: decodePath(file ? showHunks(file.marked) : explainConflict(conflict)),
  };
}
