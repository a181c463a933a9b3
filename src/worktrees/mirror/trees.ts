import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import { LRUCache } from "lru-cache";
import type { TreeEntry } from "../contract.ts";
import { type Git, objectId } from "../git/git.ts";
import { FOLDER, GITLINK, LINK } from "../git/paths.ts";

const ID_BYTES = 20;

/** What was read last, of all mirrors: what is directly in a folder, and all the files below one. Its size is in entries. */
const listings = new LRUCache<string, TreeEntry[]>({
  maxSize: 200_000,
  sizeCalculation: (entries) => entries.length + 1,
});

/** Old versions of git wrote other modes, which git reads as these. */
function normalizeMode(mode: number): string {
  const kind = mode >> 12;
  if (kind === 0o10) return mode & 0o100 ? "100755" : "100644";
  return kind === 0o04 ? FOLDER : kind === 0o12 ? LINK : GITLINK;
}

/** Each entry of a tree object is its mode, a space, its name, a NUL and its id. */
function parseTree(content: Buffer): TreeEntry[] {
  const entries = [];
  for (let at = 0; at < content.length;) {
    const [space, end] = [content.indexOf(0x20, at), content.indexOf(0, at)];
    if (space < 0 || end < space) throw new Error("A tree in the mirror is damaged.");
    const mode = normalizeMode(Number.parseInt(content.toString("latin1", at, space), 8));
    at = end + 1 + ID_BYTES;
    entries.push({
      mode,
      id: content.toString("hex", end + 1, at),
      path: content.toString("latin1", space + 1, end),
    });
  }
  return entries;
}

/** Reads the trees of one mirror. Each folder is cached by its id, so a new commit costs only what it has changed. */
export class Trees {
  readonly #name = randomUUID();

  constructor(private readonly git: Git) {}

  /** The tree of a commit, or the tree itself. */
  async resolve(commit: string): Promise<string> {
    const { git } = this;
    const read = async () => (await git.objects.read(`${objectId(commit)}^{tree}`)).id;
    const tree = await git.cachedAs(`tree ${commit}`, read);
    git.cache.set(`tree ${tree}`, tree);
    return tree;
  }

  /** What is directly in the tree. */
  async listTop(commit: string): Promise<TreeEntry[]> {
    return [...(await this.#list(await this.resolve(commit)))];
  }

  /** All but the folders, in git's order. */
  async listAll(commit: string): Promise<TreeEntry[]> {
    const walk = async (tree: string, prefix: string): Promise<TreeEntry[]> => {
      const key = `${this.#name}${tree} ${prefix}`;
      const known = listings.get(key);
      if (known) return known;
      const entries = await this.#list(tree);
      const inner = await Promise.all(
        entries.filter(({ mode }) => mode === FOLDER).map(({ id, path }) => walk(id, `${prefix}${path}/`)),
      );
      const all: TreeEntry[] = [];
      for (const { mode, id, path } of entries) {
        if (mode !== FOLDER) all.push({ mode, id, path: prefix + path });
        else for (const entry of inner.shift() ?? []) all.push(entry);
      }
      listings.set(key, all);
      return all;
    };
    return [...(await walk(await this.resolve(commit), ""))];
  }

  /** The entry at a latin1 path, or that of the first link on the way to it. "" is the root. */
  async find(commit: string, path: string): Promise<TreeEntry | undefined> {
    let entry: TreeEntry | undefined = { mode: FOLDER, id: await this.resolve(commit), path: "" };
    for (const name of posix.normalize(path).split("/")) {
      if (name === "" || name === "." || entry?.mode === LINK) continue;
      if (entry?.mode !== FOLDER) return undefined;
      const folder: string = entry.path;
      entry = (await this.#list(entry.id)).find((one) => one.path === name);
      entry &&= { ...entry, path: posix.join(folder, name) };
    }
    return entry;
  }

  async #list(tree: string): Promise<TreeEntry[]> {
    const key = this.#name + tree;
    const known = listings.get(key);
    if (known) return known;
    const entries = parseTree((await this.git.objects.read(tree)).content);
    listings.set(key, entries);
    return entries;
  }
}
