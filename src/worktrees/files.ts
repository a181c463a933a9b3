import { posix } from "node:path";
import { decodeText } from "../config/read/encoding.ts";
import type { Mirror, TreeEntry } from "./contract.ts";
import { decodePath, encodePath, FOLDER } from "./git/paths.ts";

const LINK = "120000";

/**
 * The files of one commit. `list` gives the names in a folder, and "" is the root. Folders and files are read by their
 * own ids, which the mirror caches, so a new commit costs a run of git only for what it has changed.
 */
export function openFilesAt(mirror: Mirror, commit: string) {
  const listings = new Map<string, Promise<TreeEntry[]>>();

  function listEntries(id: string): Promise<TreeEntry[]> {
    const entries = listings.get(id) ?? mirror.topEntries(id);
    listings.set(id, entries);
    return entries;
  }

  /** The entry of the path, or of the first link on the way to it. */
  async function findEntry(path: string): Promise<TreeEntry | undefined> {
    let entry: TreeEntry | undefined = { mode: FOLDER, id: await mirror.tree(commit), path: "" };
    for (const name of encodePath(posix.normalize(path)).split("/")) {
      if (name === "" || name === "." || entry?.mode === LINK) continue;
      const entries: TreeEntry[] = entry?.mode === FOLDER ? await listEntries(entry.id) : [];
      entry = entries.find((one) => one.path === name);
    }
    return entry;
  }

  return {
    async read(path: string): Promise<string | undefined> {
      const entry = await findEntry(path);
      if (entry?.mode === LINK) return mirror.read(commit, path);
      return entry?.mode.startsWith("100") ? decodeText(await mirror.plumbing.readBlob(entry.id)) : undefined;
    },
    async list(folder: string): Promise<string[]> {
      const entry = await findEntry(folder);
      return entry?.mode === FOLDER ? (await listEntries(entry.id)).map(({ path }) => decodePath(path)) : [];
    },
  };
}
