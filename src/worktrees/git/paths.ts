import type { TreeEntry } from "../contract.ts";

/** The mode of a submodule's entry in a tree. */
export const GITLINK = "160000";

/** The mode of a symbolic link. */
export const LINK = "120000";

/** The mode of a folder's entry. */
export const FOLDER = "040000";

/** Git's paths need not be UTF-8, so we hold them as latin1, one character for each byte. This decodes one for display. */
export const decodePath = (path: string) =>
  /[\x80-\xff]/.test(path) ? Buffer.from(path, "latin1").toString() : path;

export const encodePath = (path: string) => Buffer.from(path).toString("latin1");

/** A line for `update-index --index-info`. */
export const indexLine = ({ mode, id, path }: TreeEntry) => `${mode} ${id}\t${path}`;

/** Such a line that removes the path. */
export const removalLine = (path: string) => indexLine({ mode: "0", id: "0".repeat(40), path });

export const byPath = <Entry extends { path: string }>(entries: Entry[]) =>
  new Map(entries.map((entry) => [entry.path, entry]));

/** Parses a line of `ls-tree` or `ls-files --stage`. */
export function parseEntry(line: string): TreeEntry {
  const tab = line.indexOf("\t");
  // The id follows the mode and a type, or it follows the mode and is followed by a stage.
  const start = line[tab - 2] === " " ? tab - 42 : tab - 40;
  return { mode: line.slice(0, 6), id: line.slice(start, start + 40), path: line.slice(tab + 1) };
}
