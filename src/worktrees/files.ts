import { posix } from "node:path";
import type { Mirror } from "./contract.ts";

/** The files of one commit. `list` gives the names in a folder, and "" is the root. */
export const openFilesAt = (mirror: Mirror, commit: string) => ({
  read: (path: string) => mirror.read(commit, path),
  list: async (folder: string) => (await mirror.list(commit, [folder])).map((path) => posix.basename(path)),
});
