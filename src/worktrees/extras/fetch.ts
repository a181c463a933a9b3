import { createHash } from "node:crypto";
import { errorMessage } from "../../text/errors.ts";
import type { RepoResources } from "../checkout/dirs.ts";
import type { PlacedExtras, Submodule } from "../checkout/state.ts";
import {
  type IncludedFile,
  IncompleteCheckoutError,
  type MissingPart,
  type Sources,
  type TreeEntry,
} from "../contract.ts";
import { decodePath, GITLINK } from "../git/paths.ts";
import { findCheckoutPointers, type Pointer, usesLfs } from "../lfs/pointers.ts";
import { readLfsConfig } from "../lfs/settings.ts";
import { download, type LfsServer, toLfsUrl } from "../lfs/transfer.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { summarizeTree } from "../mirror/tree-summary.ts";
import { nameOnSameGitHub, type Origin, RefusedError, resolveOrigin } from "./addresses.ts";
import { MAX_NESTING, MAX_SUBMODULES, readGitmodules } from "./gitmodules.ts";
import { selectPlaceable } from "./included.ts";

const NO_ACCESS =
  "its repository does not exist or may not be read. A private one is fetched only for a private repository, and only where the same installation of the App covers both";

/** What a checkout needs besides its commit, already fetched to this worker. */
export interface Extras {
  placed: PlacedExtras;
  files: IncludedFile[];
  missing: MissingPart[];
}

type Reason = Pick<MissingPart, "why" | "transient">;

export interface ExtrasOptions {
  /** If set, `IncompleteCheckoutError` is thrown unless each missing part is permanent and has one of these causes. */
  tolerated?: MissingPart["cause"][];
  /** Whether to fetch the newest branches of submodules. */
  refresh?: boolean;
}

/** The top repository or a submodule. `trusted` is its commit on the default branch, which alone may name URLs. */
interface Repository {
  mirror: BareMirror;
  origin: Origin;
  prefix: string;
  depth: number;
  commit: string;
  trusted?: string;
}

/** A 401 with a token means that it expired, which is transient. Without a token, it is permanent. */
function explainError(error: unknown, hadToken = false): Reason {
  if (error instanceof RefusedError) return { why: error.message };
  const status = error instanceof Error && "status" in error ? error.status : undefined;
  if ((status === 401 && !hadToken) || status === 403 || status === 404) return { why: NO_ACCESS };
  return { why: errorMessage(error).slice(0, 500), transient: true };
}

class ExtrasFetcher {
  readonly submodules: Submodule[] = [];
  readonly missing: MissingPart[] = [];
  #bytes = 0;

  constructor(
    private readonly resources: RepoResources,
    private readonly sources: Sources,
    private readonly pinned: Set<string>,
    private readonly refresh?: boolean,
  ) {}

  async visit(repo: Repository, entries: TreeEntry[]): Promise<void> {
    const gitlinks = entries.filter(({ mode }) => mode === GITLINK);
    const lfs = await usesLfs(repo.mirror.plumbing, entries);
    if (!lfs && gitlinks.length === 0) return;
    const trustedEntries = repo.trusted ? await repo.mirror.plumbing.entries(repo.trusted) : [];
    const before = new Map(trustedEntries.map((entry) => [decodePath(entry.path), entry]));
    if (lfs) await this.#lfs(repo, entries, before);
    if (gitlinks.length === 0) return;

    const own = await readGitmodules(repo.mirror, repo.commit);
    const trusted = await readGitmodules(repo.mirror, repo.trusted);
    for (const { id: commit, path: raw } of gitlinks) {
      const path = decodePath(raw);
      const name = trusted.names.get(path) ?? own.names.get(path) ?? "";
      const url = trusted.get(name, "url");
      const old = before.get(trusted.get(name, "path")?.replace(/\/+$/, "") ?? "");
      if (trusted.get(name, "update") === "none") continue;
      const module = { path: repo.prefix + path, within: repo.prefix, name, commit };
      const report = (cause: MissingPart["cause"], reason: Reason) =>
        this.missing.push({ kind: "submodule", path: module.path, cause, ...reason });
      if (!url) {
        report("undeclared", { why: ".gitmodules of the default branch has no URL for it" });
        continue;
      }
      try {
        await this.#submodule(repo, { ...module, url }, old?.mode === GITLINK ? old.id : undefined);
      } catch (error) {
        report(old?.id === commit ? "default-branch" : "change", explainError(error));
      }
    }
  }

  async #submodule(parent: Repository, module: Omit<Submodule, "mirror">, trusted?: string): Promise<void> {
    if (parent.depth >= MAX_NESTING || this.submodules.length >= MAX_SUBMODULES)
      throw new RefusedError(`a checkout has at most ${MAX_SUBMODULES} submodules, ${MAX_NESTING} deep`);
    const { extrasCache, repo } = this.resources;
    const { commit, path } = module;
    const origin = await resolveOrigin(this.sources, module.url, parent.origin.url);
    const name = extrasCache.mirrorName(origin);
    const mirror = await extrasCache.mirror(repo, name);
    if (!(await mirror.has(commit))) await extrasCache.refresh(mirror, origin);
    // The checkout works without the newest branches, so a failure is ignored.
    else if (this.refresh) await extrasCache.refresh(mirror, origin).catch(() => {});
    if (!(await mirror.fetchCommit(origin, commit)))
      throw new RefusedError(`its repository has no commit ${commit}`);
    this.submodules.push({ ...module, url: origin.url, mirror: name });
    const known = trusted && (await mirror.fetchCommit(origin, trusted)) ? trusted : undefined;
    const nested = { mirror, origin, prefix: `${path}/`, depth: parent.depth + 1, commit, trusted: known };
    await this.visit(nested, await mirror.plumbing.entries(commit));
  }

  async #lfs(
    { mirror, origin, commit, trusted, prefix }: Repository,
    entries: TreeEntry[],
    before: Map<string, TreeEntry>,
  ) {
    const { extrasCache } = this.resources;
    const config = trusted ? await readLfsConfig(mirror, trusted, origin.url) : undefined;
    const pointers = await findCheckoutPointers(mirror.git, commit, entries, config);
    const isNew = ({ id, path }: Pointer) => before.get(decodePath(path))?.id !== id;
    const report = (pointer: Pointer, reason: Reason) => {
      const cause = isNew(pointer) ? "change" : "default-branch";
      this.missing.push({ kind: "lfs", path: prefix + decodePath(pointer.path), cause, ...reason });
    };

    // Count the default branch's files first, so that the files reported as over the limit are the change's.
    const fitting = pointers
      .toSorted((one, other) => Number(isNew(one)) - Number(isNew(other)))
      .filter((pointer) => {
        if ((this.#bytes += pointer.size) <= extrasCache.limits.checkout) return true;
        report(pointer, { why: "the checkout's LFS files are larger than limits.lfs of server.yml allows" });
        return false;
      });
    for (const { oid } of fitting) this.pinned.add(oid);
    await extrasCache.locks.run(mirror.lfs.cache, async () => {
      const absent = [];
      for (const pointer of fitting) if (!(await mirror.lfs.has(pointer))) absent.push(pointer);
      if (absent.length === 0) return;
      try {
        const server = await this.#lfsServer(origin, config?.otherServer);
        const failures = await download(server, absent, (object, content) => mirror.lfs.add(object, content));
        for (const pointer of absent) {
          const why = failures.get(pointer.oid);
          if (why) report(pointer, { why });
        }
      } catch (error) {
        for (const pointer of absent)
          if (!(await mirror.lfs.has(pointer)))
            report(pointer, explainError(error, origin.withToken !== undefined));
      }
    });
  }

  async #lfsServer(origin: Origin, otherServer: string | undefined): Promise<LfsServer> {
    if (!otherServer) return { ...origin, url: toLfsUrl(origin.url) };
    const address = otherServer.replace(/\/info\/lfs\/?$/, "");
    const onGitHub = nameOnSameGitHub(address, this.sources.remote.url);
    const found = await resolveOrigin(this.sources, onGitHub ? address : otherServer, origin.url);
    return { ...found, url: onGitHub ? toLfsUrl(found.url) : found.url.replace(/\/+$/, "") };
  }
}

/** Fetches the extras of `commit`, and keeps them in the cache during `use`. Fetching starts no sandbox. */
export function withExtras<Result>(
  resources: RepoResources,
  commit: string,
  { tolerated, refresh }: ExtrasOptions,
  use: (extras: Extras | undefined) => Promise<Result>,
): Promise<Result> {
  const { mirror, sources, extrasCache } = resources;
  if (!sources) return use(undefined);
  return extrasCache.withPins(async (pinned) => {
    const summary = await summarizeTree(mirror, commit);
    const needsNothing = !summary.submodules && !summary.lfs && sources.included.files.length === 0;
    const entries = needsNothing ? [] : await mirror.plumbing.entries(commit);
    const fetcher = new ExtrasFetcher(resources, sources, pinned, refresh);
    const origin = { ...sources.remote, key: "" };
    await fetcher.visit({ mirror, origin, prefix: "", depth: 0, commit, trusted: sources.trusted }, entries);
    const { submodules, missing } = fetcher;
    const fatal = missing.filter(
      ({ cause, transient }) => tolerated && (transient || !tolerated.includes(cause)),
    );
    if (fatal.length > 0) throw new IncompleteCheckoutError(fatal);
    const files = selectPlaceable(sources.included.files, entries);
    const hashed = [
      ...files.map(({ path, content, executable }) => [path, executable, content.toString("base64")]),
      ...submodules.map(({ path }) => ({ path })),
      ...missing.map(({ path }) => path),
    ];
    const fingerprint =
      hashed.length > 0 ? createHash("sha256").update(JSON.stringify(hashed)).digest("hex") : "";
    return use({
      placed: { submodules, included: files.map(({ path }) => path), fingerprint },
      files,
      missing,
    });
  });
}
