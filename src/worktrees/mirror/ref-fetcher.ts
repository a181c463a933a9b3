import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Remote } from "../contract.ts";
import type { Git } from "../git/git.ts";
import { requireRemote, runRemote, toRemoteError } from "../git/network.ts";
import { listRefs } from "../git/remote-refs.ts";

export const FETCH = ["fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "origin"];

/** Hashed, so that `a` and `a/b`, or `A` and `a`, never collide on disk. */
export function fetchedRef(ref: string): string {
  return `refs/coppice/fetched/${createHash("sha256").update(ref).digest("hex")}`;
}

/** Where this process last saw a ref of the remote. */
interface LastSeen {
  commit: string;
  /** Whether the mirror's own ref for it is there too. */
  hasLocalRef: boolean;
}

const TAGS = "refs/tags/";
/** Not under `refs/tags`, where one could be named like a commit. */
const OWN_TAGS = "refs/coppice/tags/";

/** Fetches refs, and starts no git for one that has not moved. Callers must not fetch one ref twice at once. */
export class RefFetcher {
  readonly lastSeen = new LRUCache<string, LastSeen>({ maxSize: 1000, sizeCalculation: () => 1 });
  /** The tags as of the last fetch. */
  #tags = new Map<string, string>();

  constructor(private readonly git: Git) {}

  async fetch(remote: Remote, ref: string): Promise<string | undefined> {
    const last = this.lastSeen.get(ref);
    this.lastSeen.delete(ref);
    const unmoved = last && (await listRefs(remote, ref))?.get(ref) === last.commit;
    if (unmoved && !last.hasLocalRef) await this.git.run(["update-ref", fetchedRef(ref), last.commit]);
    const commit = unmoved ? last.commit : await this.#download(remote, ref);
    if (commit !== undefined) this.lastSeen.set(ref, { commit, hasLocalRef: true });
    return commit;
  }

  async tags(remote: Remote): Promise<Map<string, string>> {
    const listed = await listRefs(remote, TAGS);
    const isKnown = ([ref, id]: [string, string]) => this.#tags.get(ref.slice(TAGS.length)) === id;
    if (listed?.size === this.#tags.size && [...listed].every(isKnown)) return this.#tags;
    const args = [...FETCH, "--prune", `+${TAGS}*:${OWN_TAGS}*`];
    await requireRemote(this.git.directory, remote, args, "fetch the tags");
    const format = "--format=%(objectname) %(refname:lstrip=3)";
    const lines = await this.git.lines(["for-each-ref", format, OWN_TAGS]);
    return (this.#tags = new Map(lines.map((line) => [line.slice(41), line.slice(0, 40)])));
  }

  async #download(remote: Remote, ref: string): Promise<string | undefined> {
    const own = fetchedRef(ref);
    const reply = await runRemote(this.git.directory, remote, [...FETCH, `+${ref}:${own}`]);
    if (/^fatal: couldn't find remote ref/m.test(reply.stderr)) return undefined;
    if (!reply.ok) throw toRemoteError(`fetch ${ref}`, reply);
    const [commit, tree] = await this.git.findIds([`${own}^{commit}`, `${own}^{tree}`]);
    if (!commit) throw new Error(`${ref} does not point at a commit.`);
    this.git.cache.set(`has ${commit}`, commit);
    this.git.cache.set(`tree ${commit}`, tree);
    return commit;
  }
}
