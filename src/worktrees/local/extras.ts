import { realpath } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import { ConfigError } from "../../text/errors.ts";
import { printableLine } from "../../text/printable.ts";
import type { MissingPart, Remote } from "../contract.ts";
import { nameOnSameGitHub, parseAddress } from "../extras/addresses.ts";
import { MAX_NESTING, MAX_SUBMODULES, readGitmodules } from "../extras/gitmodules.ts";
import { decodePath, GITLINK } from "../git/paths.ts";
import { summarizeTree } from "../mirror/tree-summary.ts";
import type { Scratch } from "../scratch.ts";
import { downloadCommit } from "./downloads.ts";
import { gatherLfs } from "./lfs.ts";
import { type LocalMirror, openLocalMirror } from "./mirror.ts";
import type { LocalRepository, Tip } from "./repository.ts";

const MAX_LISTED = 10;

export interface ExtrasSettings {
  local: LocalMirror;
  scratch: Scratch;
  /** The base's commit. Only its files may name an address to fetch from. */
  trusted: string;
  /** Where the repository comes from. A token goes to no other host. */
  origin?: Remote;
  signal: AbortSignal;
  note(this: void, text: string): void;
  /** The one thing to do about a part of this revision that cannot be had. */
  advise(this: void, kind: MissingPart["kind"], revision: string): string;
}

/** The top repository or a submodule, at one commit. `path` is "" or ends with a slash. */
interface Part {
  local: LocalMirror;
  commit: string;
  path: string;
  depth: number;
  trusted?: string;
  origin?: Remote;
  /** Its name and address in the `.gitmodules` of the part at `within`. */
  module?: { name: string; url: string; within: string };
}

interface Found {
  parts: Part[];
  missing: Pick<MissingPart, "kind" | "path" | "why">[];
}

/** Makes whole checkouts. Submodules and LFS content come from the user's clone, or else from their servers. */
export class LocalExtras {
  /** By address, the mirrors of the submodules that were fetched. */
  readonly #fetched = new Map<string, LocalMirror>();
  #own?: Promise<LocalMirror[]>;

  constructor(private readonly settings: ExtrasSettings) {}

  get mirror() {
    return this.settings.local.mirror;
  }

  /** Throws if a checkout of the commit would lack something, since its checks would then fail for that alone. */
  async require({ name, commit }: Tip): Promise<Part[]> {
    const { local, trusted, origin, advise } = this.settings;
    const found: Found = { parts: [], missing: [] };
    await this.#visit({ local, commit, path: "", depth: 0, trusted, origin }, found);
    const { parts, missing } = found;
    if (missing.length === 0) return parts;
    const lines = missing.map(
      ({ kind, path, why }) => `The ${kind === "lfs" ? "Git LFS file" : "submodule"} ${path}: ${why}.`,
    );
    const more = lines.length > MAX_LISTED ? [`And ${lines.length - MAX_LISTED} more.`] : [];
    throw new ConfigError([
      `There is no verdict, because a checkout of ${name} would be incomplete:`,
      ...[...lines.slice(0, MAX_LISTED), ...more].map((line) => `  ${printableLine(line)}`),
      ...new Set(missing.map(({ kind }) => advise(kind, name))),
    ]);
  }

  /** Returns the folders of the objects that the checkout borrows. */
  async checkOut(commit: string, folder: string): Promise<string[]> {
    const parts = await this.require({ name: commit, commit });
    for (const part of parts) {
      const target = join(folder, part.path.slice(0, -1));
      // A crafted tree could put a symbolic link where a submodule goes.
      if (part.module && (await realpath(target)) !== target)
        throw new ConfigError(`The submodule ${printableLine(part.path)} lies behind a symbolic link.`);
      // With these, a `git submodule update --init` in `setup` finds nothing to do.
      const modules = parts.flatMap(({ module }) => (module?.within === part.path ? module : []));
      await part.local.checkOut(part.commit, target, modules);
    }
    return [...new Set(parts.flatMap(({ local }) => local.objectFolders))];
  }

  async #visit(part: Part, found: Found): Promise<void> {
    found.parts.push(part);
    const { mirror } = part.local;
    const { lfs, submodules } = await summarizeTree(mirror, part.commit);
    if (!lfs && !submodules) return;
    const entries = await mirror.plumbing.entries(part.commit);
    for (const { path, why } of lfs ? await gatherLfs(part, entries, this.settings) : [])
      found.missing.push({ kind: "lfs", path: part.path + path, why });
    if (!submodules) return;

    const own = await readGitmodules(mirror, part.commit);
    const trusted = await readGitmodules(mirror, part.trusted);
    const before = part.trusted ? await mirror.plumbing.entries(part.trusted) : [];
    for (const { id: commit, path: raw } of entries.filter(({ mode }) => mode === GITLINK)) {
      const inner = decodePath(raw);
      const name = trusted.names.get(inner) ?? own.names.get(inner);
      // Git too leaves the folder empty.
      if (name === undefined || trusted.get(name, "update") === "none") continue;
      const path = part.path + inner;
      const url = trusted.get(name, "url");
      const origin = url ? this.#resolve(url, part.origin) : undefined;
      const local =
        part.depth >= MAX_NESTING || found.parts.length > MAX_SUBMODULES
          ? `a checkout has at most ${MAX_SUBMODULES} submodules, ${MAX_NESTING} deep`
          : await this.#findCommit(commit, path, origin);
      if (typeof local === "string") {
        found.missing.push({ kind: "submodule", path, why: local });
        continue;
      }
      const old = before.find((entry) => entry.mode === GITLINK && entry.path === raw)?.id;
      const known = old && (await local.mirror.has(old)) ? old : undefined;
      const module = { name, url: url ?? own.get(name, "url") ?? "", within: part.path };
      const nested = { local, commit, path: `${path}/`, depth: part.depth + 1, origin, module };
      await this.#visit({ ...nested, trusted: known }, found);
    }
  }

  #resolve(address: string, parent: Remote | undefined): Remote | undefined {
    const { origin } = this.settings;
    const name = origin?.withToken && nameOnSameGitHub(address, origin.url, parent?.url);
    if (name) return { ...origin, url: new URL(`/${name}.git`, origin.url).href };
    if (!/^\.\.?\//.test(address)) return { url: address };
    if (parent && isAbsolute(parent.url)) return { url: join(parent.url, address) };
    const base = parent && parseAddress(parent.url, "");
    return base && { url: new URL(address, `${base.href.replace(/\/+$/, "")}/`).href };
  }

  /** A mirror that has the commit, or why there is none. A commit is looked up by its id, and never by a path. */
  async #findCommit(commit: string, path: string, origin?: Remote): Promise<LocalMirror | string> {
    const { local, scratch, signal, note } = this.settings;
    this.#own ??= openSubmoduleMirrors(scratch, local.source);
    for (const known of [...(await this.#own), ...this.#fetched.values()])
      if (await known.mirror.has(commit)) return known;
    if (!origin) return "the clone lacks its commit, and the base names no address to fetch it from";
    note(`Fetching the submodule ${printableLine(path)}`);
    const fetched = this.#fetched.get(origin.url) ?? (await openLocalMirror(scratch));
    this.#fetched.set(origin.url, fetched);
    return (await downloadCommit(fetched.mirror, origin, commit, signal)) ?? fetched;
  }
}

/** A clone that is partial or broken is passed over, since its submodule can still be fetched. */
async function openSubmoduleMirrors(scratch: Scratch, source?: LocalRepository): Promise<LocalMirror[]> {
  const open = async (clone: LocalRepository) =>
    (await clone.isPartial()) ? [] : openLocalMirror(scratch, clone).catch(() => []);
  return (await Promise.all(((await source?.findSubmodules()) ?? []).map(open))).flat();
}
