import { createHash } from "node:crypto";
import type { Remote } from "../contract.ts";
import type { Git } from "../git/git.ts";
import { runRemote, toRemoteError } from "../git/network.ts";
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

const MAX_REMEMBERED_REFS = 1000;

const TAGS = "refs/tags/";
/** Not under `refs/tags`, where one could be named like a commit. */
const OWN_TAGS = "refs/coppice/tags/";

/** Fetches refs, but starts no git for one that the remote still has where it was. One task at a time for each ref. */
export class RefFetcher {
  readonly #sightings = new Map<string, LastSeen>();
  /** As they were last fetched. */
  #tags = new Map<string, string>();

  constructor(private readonly git: Git) {}

  async fetch(remote: Remote, ref: string): Promise<string | undefined> {
    const last = this.#sightings.get(ref);
    this.forget(ref);
    const unmoved = last && (await listRefs(remote, ref))?.get(ref) === last.commit;
    if (unmoved && !last.hasLocalRef) await this.git.run(["update-ref", fetchedRef(ref), last.commit]);
    const commit = unmoved ? last.commit : await this.#download(remote, ref);
    if (commit !== undefined) this.remember(ref, { commit, hasLocalRef: true });
    return commit;
  }

  /** The id of each of the remote's tags, by its name. */
  async tags(remote: Remote): Promise<Map<string, string>> {
    const listed = await listRefs(remote, TAGS);
    const isKnown = ([ref, id]: [string, string]) => this.#tags.get(ref.slice(TAGS.length)) === id;
    if (listed?.size === this.#tags.size && [...listed].every(isKnown)) return this.#tags;
    const reply = await runRemote(this.git.directory, remote, [
      ...FETCH,
      "--prune",
      `+${TAGS}*:${OWN_TAGS}*`,
    ]);
    if (!reply.ok) throw toRemoteError("fetch the tags", reply);
    const lines = await this.git.lines([
      "for-each-ref",
      "--format=%(objectname) %(refname:lstrip=3)",
      OWN_TAGS,
    ]);
    return (this.#tags = new Map(lines.map((line) => [line.slice(41), line.slice(0, 40)])));
  }

  remember(ref: string, sighting: LastSeen): void {
    if (this.#sightings.size >= MAX_REMEMBERED_REFS) this.#sightings.clear();
    this.#sightings.set(ref, sighting);
  }

  forget(ref: string): void {
    this.#sightings.delete(ref);
  }

  async #download(remote: Remote, ref: string): Promise<string | undefined> {
    const own = fetchedRef(ref);
    const reply = await runRemote(this.git.directory, remote, [...FETCH, `+${ref}:${own}`]);
    if (/^fatal: couldn't find remote ref/m.test(reply.stderr)) return undefined;
    if (!reply.ok) throw toRemoteError(`fetch ${ref}`, reply);
    const [commit, tree] = await this.git.lines(["rev-parse", `${own}^{commit}`, `${own}^{tree}`]);
    this.git.cache.set(`has ${commit}`, commit);
    this.git.cache.set(`tree ${commit}`, tree);
    return commit;
  }
}
