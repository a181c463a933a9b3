// Paths in this folder start with a slash, which stands for the repository's root.
import { posix } from "node:path";
import { decodeText } from "../../config/read/encoding.ts";
import { expandBraces } from "../../config/schema/globs.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import { decodePath, GITLINK } from "../../worktrees/git/paths.ts";

export const ROOT = "/";
const SYMLINK = "120000";

/** The path itself, and then each folder up to the root. */
export const ancestors = (path: string): string[] =>
  path === ROOT ? [ROOT] : [path, ...ancestors(posix.dirname(path))];

/** A single `*` stops at the separator. */
export function matchGlob(glob: string, separator = "/"): (text: string) => boolean {
  const translate = (token: string) => {
    if (!token.startsWith("*")) return `\\${token}`;
    if (token === "*") return `[^${separator}]*`;
    return token.endsWith("/") ? "(.*/)?" : ".*";
  };
  const choices = expandBraces(glob).map((choice) => choice.replaceAll(/\*{2,}\/?|[^\w/-]/g, translate));
  const pattern = new RegExp(`^(${choices.join("|")})$`);
  return (text) => pattern.test(text);
}

export type Tree = Awaited<ReturnType<typeof openTree>>;

export async function openTree(mirror: Mirror, commit: string) {
  const listed = await mirror.plumbing.entries(await mirror.tree(commit));
  const entries = new Map(
    listed.filter(({ mode }) => mode !== GITLINK).map((entry) => [`/${decodePath(entry.path)}`, entry]),
  );
  const files = new Set(entries.keys());
  const folders = new Set([ROOT]);
  for (const file of files)
    for (let up = posix.dirname(file); !folders.has(up); up = posix.dirname(up)) folders.add(up);

  return {
    files,
    folders,

    /** The files or folders that a word of a command names. It may be a glob, or start with an unknown folder. */
    find(among: Set<string>, folder: string, word: string): string[] {
      if (/^\**$/.test(word)) return [];
      const starts = word.startsWith("*/") ? [folder, ROOT].map((start) => `${start}/${word.slice(2)}`) : [];
      const paths = [...starts, word].map((path) => posix.resolve(folder, path));
      const exact = paths.find((path) => among.has(path));
      if (exact) return [exact];
      return /[*{]/.test(word) ? [...among].filter(matchGlob(posix.resolve(folder, word))) : [];
    },

    async read(path: string): Promise<string | undefined> {
      const entry = entries.get(path);
      if (entry?.mode === SYMLINK) return mirror.read(commit, path.slice(1));
      // By its id, a file is cached for every commit that has it.
      return entry && decodeText(await mirror.plumbing.readBlob(entry.id));
    },

    async readLink(path: string): Promise<string | undefined> {
      const entry = entries.get(path);
      if (entry?.mode !== SYMLINK) return undefined;
      return posix.resolve(posix.dirname(path), String(await mirror.plumbing.readBlob(entry.id)));
    },
  };
}
