// Paths in this folder start with a slash, which stands for the repository's root.
import { posix } from "node:path";
import { LRUCache } from "lru-cache";
import { decodeText } from "../../config/read/encoding.ts";
import type { Mirror, TreeEntry } from "../../worktrees/contract.ts";
import { decodePath, GITLINK, LINK } from "../../worktrees/git/paths.ts";

export const ROOT = "/";

/** The path itself, and then each folder up to the root. */
export const ancestors = (path: string): string[] =>
  path === ROOT ? [ROOT] : [path, ...ancestors(posix.dirname(path))];

/** A glob with more could take very long to match, so it matches nothing. */
const MAX_WILDCARDS = 6;

/** A single `*` stops at the separator. */
export function matchGlob(glob: string, separator = "/"): (text: string) => boolean {
  if ((glob.match(/\*+|\{/g) ?? []).length > MAX_WILDCARDS) return () => false;
  const translate = (text: string): string =>
    text.replaceAll(/\{[^{}]*\}|\*{2,}\/?|[^\w/-]/g, (token) => {
      if (/^\{.*\}$/s.test(token))
        return `(${[...new Set(token.slice(1, -1).split(/, */))].map(translate).join("|")})`;
      if (!token.startsWith("*")) return `\\${token}`;
      if (token === "*") return `[^${separator}]*`;
      return token.endsWith("/") ? "(.*/)?" : ".*";
    });
  const pattern = new RegExp(`^${translate(glob)}$`);
  return (text) => pattern.test(text);
}

export type Tree = Awaited<ReturnType<typeof openTree>>;

function indexFiles(listed: TreeEntry[]) {
  const entries = new Map(
    listed.filter(({ mode }) => mode !== GITLINK).map((entry) => [`/${decodePath(entry.path)}`, entry]),
  );
  const files = new Set(entries.keys());
  const folders = new Set([ROOT]);
  const filesByFolder = new Map<string, string[]>();
  for (const file of files) {
    const folder = posix.dirname(file);
    if (!filesByFolder.get(folder)?.push(file)) filesByFolder.set(folder, [file]);
    for (let up = folder; !folders.has(up); up = posix.dirname(up)) folders.add(up);
  }
  return { entries, files, folders, filesByFolder };
}

/** By tree. Many changes are compared with one base, so its files are indexed once. */
const indexes = new LRUCache<string, ReturnType<typeof indexFiles>>({
  maxSize: 50_000,
  sizeCalculation: ({ files }) => files.size + 1,
});

export async function openTree(mirror: Mirror, commit: string) {
  const tree = await mirror.tree(commit);
  const index = indexes.get(tree) ?? indexFiles(await mirror.plumbing.entries(tree));
  indexes.set(tree, index);
  const { entries, files, folders, filesByFolder } = index;

  return {
    files,
    folders,
    listFiles: (folder: string) => filesByFolder.get(folder) ?? [],

    /** The files or folders that a word of a command names. It may be a glob, or start with an unknown folder. */
    find(among: Set<string>, folder: string, word: string): string[] {
      if (/^\**$/.test(word)) return [];
      // A loop's variable holds all of its words.
      const choices = /^\{([^{}]*)\}$/.exec(word)?.[1]?.split(",");
      if (choices) return choices.flatMap((choice) => this.find(among, folder, choice));
      const starts = word.startsWith("*/") ? [folder, ROOT].map((start) => `${start}/${word.slice(2)}`) : [];
      const paths = [...starts, word].map((path) => posix.resolve(folder, path));
      const exact = paths.find((path) => among.has(path));
      if (exact) return [exact];
      return /[*{]/.test(word) ? [...among].filter(matchGlob(posix.resolve(folder, word))) : [];
    },

    async read(path: string): Promise<string | undefined> {
      const entry = entries.get(path);
      if (entry?.mode === LINK) return mirror.read(commit, path.slice(1));
      return entry && decodeText(await mirror.plumbing.readBlob(entry.id));
    },

    async readLink(path: string): Promise<string | undefined> {
      const entry = entries.get(path);
      if (entry?.mode !== LINK) return undefined;
      return posix.resolve(posix.dirname(path), String(await mirror.plumbing.readBlob(entry.id)));
    },
  };
}
