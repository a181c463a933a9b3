import { createHash } from "node:crypto";
import { errorMessage } from "../../text/errors.ts";
import { readConfig } from "../git/config-file.ts";
import type { TreeEntry } from "../contract.ts";
import type { IncludedFile, MissingPart, Sources } from "./contract.ts";
import { findCheckoutPointers, usesLfs } from "../lfs/pointers.ts";
import { readLfsConfig } from "../lfs/settings.ts";
import { download, type LfsServer, toLfsUrl } from "../lfs/transfer.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { GITLINK, decodePath } from "../git/paths.ts";
import type { RepoResources } from "../checkout/dirs.ts";
import { resolveOrigin, nameOnSameGitHub, type Origin, RefusedError } from "./addresses.ts";
import { selectPlaceable } from "./included.ts";
import { summarizeTree } from "../mirror/tree-summary.ts";

const MAX_SUBMODULES = 200;
const MAX_NESTING = 8;
const NO_ACCESS =
  "its repository does not exist or may not be read. A private one is fetched only for a private repository, and only where the same installation of the App covers both";

export interface Submodule {
  /** From the top of the checkout. */
  path: string;
  /** The path of the submodule that holds it, with a slash; empty at the top. */
  within: string;
  name: string;
  url: string;
  commit: string;
  /** The name of its mirror. */
  mirror: string;
}

/** What a checkout of one commit needs besides the commit, ready on this worker. */
export interface Extras {
  /** Each comes after the one that holds it. */
  submodules: Submodule[];
  included: IncludedFile[];
  missing: MissingPart[];
  /** Checkouts that differ in this are not alike even where their commits are. Empty for the usual one. */
  fingerprint: string;
}

/** A repository in the checkout. `trusted` is what the default branch has of it, which alone may name addresses. */
interface Repository {
  mirror: BareMirror;
  origin: Origin;
  prefix: string;
  depth: number;
  commit: string;
  trusted?: string;
}

/** A token that is refused has expired, while a request with none is refused for good. */
function explainError(error: unknown, hadToken = false): Pick<MissingPart, "why" | "transient"> {
  if (error instanceof RefusedError) return { why: error.message };
  const status = error instanceof Error && "status" in error ? error.status : undefined;
  if ((status === 401 && !hadToken) || status === 403 || status === 404) return { why: NO_ACCESS };
  return { why: errorMessage(error).slice(0, 500), transient: true };
}

/** The names of the submodules by their paths, and their settings. */
async function readGitmodules(mirror: BareMirror, commit: string | undefined) {
  const config = commit ? await readConfig(mirror, commit, ".gitmodules") : new Map<string, string>();
  const names = [...config].flatMap(([key, path]) => {
    const name = /^submodule\.(.+)\.path$/.exec(key)?.[1];
    return name ? [[path.replace(/\/+$/, ""), name] as const] : [];
  });
  return {
    names: new Map(names),
    get: (name: string, key: string) => config.get(`submodule.${name}.${key}`),
  };
}

class ExtrasFetcher {
  readonly submodules: Submodule[] = [];
  readonly missing: MissingPart[] = [];
  #bytes = 0;

  constructor(
    private readonly grounds: RepoResources,
    private readonly sources: Sources,
    private readonly held: Set<string>,
    private readonly refresh: boolean,
  ) {}

  async visit(part: Repository, entries: TreeEntry[]): Promise<void> {
    const gitlinks = entries.filter(({ mode }) => mode === GITLINK);
    const lfs = await usesLfs(part.mirror, entries);
    if (!lfs && gitlinks.length === 0) return;
    const trustedEntries = part.trusted ? await part.mirror.plumbing.entries(part.trusted) : [];
    const before = new Map(trustedEntries.map((entry) => [decodePath(entry.path), entry]));
    if (lfs) await this.#lfs(part, entries, before);
    if (gitlinks.length === 0) return;

    const [own, trusted] = [
      await readGitmodules(part.mirror, part.commit),
      await readGitmodules(part.mirror, part.trusted),
    ];
    for (const { id: commit, path: raw } of gitlinks) {
      const path = decodePath(raw);
      const name = trusted.names.get(path) ?? own.names.get(path) ?? "";
      const url = trusted.get(name, "url");
      const old = before.get(trusted.get(name, "path")?.replace(/\/+$/, "") ?? "");
      const lack = { kind: "submodule" as const, path: part.prefix + path };
      if (trusted.get(name, "update") === "none") continue;
      if (!url) {
        this.missing.push({
          ...lack,
          why: ".gitmodules of the default branch has no URL for it",
          cause: "undeclared",
        });
        continue;
      }
      const module = { path: lack.path, within: part.prefix, name, url, commit };
      await this.#submodule(part, module, old?.mode === GITLINK ? old.id : undefined).catch(
        (error: unknown) => {
          this.missing.push({
            ...lack,
            ...explainError(error),
            cause: old?.id === commit ? "default-branch" : "change",
          });
        },
      );
    }
  }

  async #submodule(parent: Repository, module: Omit<Submodule, "mirror">, trusted?: string): Promise<void> {
    if (parent.depth >= MAX_NESTING || this.submodules.length >= MAX_SUBMODULES)
      throw new RefusedError(`a checkout has at most ${MAX_SUBMODULES} submodules, ${MAX_NESTING} deep`);
    const { extrasCache: depot, repo } = this.grounds;
    const { commit, path } = module;
    const origin = await resolveOrigin(this.sources, module.url, parent.origin.url);
    const mirror = await depot.mirror(repo, depot.mirrorName(origin));
    if (!(await mirror.has(commit))) await depot.refresh(mirror, origin);
    // The newest branches are a convenience, which the checkout can do without.
    else if (this.refresh) await depot.refresh(mirror, origin).catch(() => {});
    if (!(await mirror.fetchCommit(origin, commit)))
      throw new RefusedError(`its repository has no commit ${commit}`);
    this.submodules.push({ ...module, url: origin.url, mirror: depot.mirrorName(origin) });
    const known = trusted && (await mirror.fetchCommit(origin, trusted)) ? trusted : undefined;
    const part = { mirror, origin, prefix: `${path}/`, depth: parent.depth + 1, commit, trusted: known };
    await this.visit(part, await mirror.plumbing.entries(commit));
  }

  async #lfs(
    { mirror, origin, commit, trusted, prefix }: Repository,
    entries: TreeEntry[],
    before: Map<string, TreeEntry>,
  ) {
    const { extrasCache: depot } = this.grounds;
    const config = trusted ? await readLfsConfig(mirror, trusted, origin.url) : undefined;
    const pointers = await findCheckoutPointers(
      mirror.git,
      commit,
      entries,
      config ?? { only: [], except: [] },
    );
    const lack = (
      { id, path }: { id: string; path: string },
      why: Pick<MissingPart, "why" | "transient">,
    ) => {
      const cause = before.get(decodePath(path))?.id === id ? "default-branch" : "change";
      this.missing.push({ kind: "lfs", path: prefix + decodePath(path), cause, ...why });
    };

    // What the default branch has comes first, so that a change which breaks the limit is the one to be named.
    const isNew = ({ id, path }: { id: string; path: string }) =>
      Number(before.get(decodePath(path))?.id !== id);
    const fitting = pointers
      .toSorted((one, other) => isNew(one) - isNew(other))
      .filter((pointer) => {
        if ((this.#bytes += pointer.size) <= depot.limits.checkout) return true;
        lack(pointer, { why: "the checkout's LFS files are larger than limits.lfs of server.yml allows" });
        return false;
      });
    for (const { oid } of fitting) this.held.add(oid);
    await depot.locks.run(mirror.lfs.cache, async () => {
      const absent = [];
      for (const pointer of fitting) if (!(await mirror.lfs.has(pointer))) absent.push(pointer);
      if (absent.length === 0) return;
      try {
        const server = await this.#lfsServer(origin, config?.elsewhere);
        const failures = await download(server, absent, (object, content) => mirror.lfs.add(object, content));
        for (const pointer of absent) {
          const why = failures.get(pointer.oid);
          if (why) lack(pointer, { why });
        }
      } catch (error) {
        for (const pointer of absent)
          if (!(await mirror.lfs.has(pointer)))
            lack(pointer, explainError(error, origin.token !== undefined));
      }
    });
  }

  async #lfsServer(origin: Origin, elsewhere: string | undefined): Promise<LfsServer> {
    if (!elsewhere) return { ...origin, url: toLfsUrl(origin.url) };
    const repository = elsewhere.replace(/\/info\/lfs\/?$/, "");
    const onGitHub = nameOnSameGitHub(repository, this.sources.remote.url);
    const found = await resolveOrigin(this.sources, onGitHub ? repository : elsewhere, origin.url);
    return { ...found, url: onGitHub ? toLfsUrl(found.url) : found.url.replace(/\/+$/, "") };
  }
}

/** Fetches what a checkout of `commit` needs, and keeps it at hand during `use`. Nothing of this starts a sandbox. */
export function withExtras<Result>(
  grounds: RepoResources,
  { commit, refresh = false }: { commit: string; refresh?: boolean },
  use: (supplies: Extras | undefined) => Promise<Result>,
): Promise<Result> {
  const { mirror, sources, extrasCache: depot } = grounds;
  if (!sources) return use(undefined);
  return depot.withPins(async (held) => {
    const outline = await summarizeTree(mirror, commit);
    const needsNothing = !outline.submodules && !outline.lfs && sources.included.files.length === 0;
    const entries = needsNothing ? [] : await mirror.plumbing.entries(commit);
    const gathering = new ExtrasFetcher(grounds, sources, held, refresh);
    const origin = { ...sources.remote, key: "" };
    await gathering.visit(
      { mirror, origin, prefix: "", depth: 0, commit, trusted: sources.trusted },
      entries,
    );
    const { submodules, missing: lacks } = gathering;
    const included = selectPlaceable(sources.included, entries);
    const marks = [
      ...included.map(({ path, content, executable }) => [path, executable, content.toString("base64")]),
      ...submodules.map(({ path }) => ({ path })),
      ...lacks.map(({ path }) => path),
    ];
    const fingerprint =
      marks.length > 0 ? createHash("sha256").update(JSON.stringify(marks)).digest("hex") : "";
    return use({ submodules, included, missing: lacks, fingerprint });
  });
}
