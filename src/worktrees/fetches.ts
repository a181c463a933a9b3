import { createHash } from "node:crypto";
import type { Remote } from "./contract.ts";
import type { Git } from "./git.ts";
import { askRemote, failure } from "./network.ts";
import { listRefs } from "./remote-refs.ts";

export const FETCH = ["fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "origin"];

/** Hashed, so that `a` and `a/b`, or `A` and `a`, never collide on disk. */
export function fetchedRef(ref: string): string {
  return `refs/coppice/fetched/${createHash("sha256").update(ref).digest("hex")}`;
}

/** Where this process last saw a ref of the remote. */
interface Sighting {
  commit: string;
  /** Whether the mirror's own ref for it is there too. */
  held: boolean;
}

const MOST_SIGHTINGS = 1000;

/** Fetches refs, but starts no git for one that the remote still has where it was. One task at a time for each ref. */
export class Fetches {
  readonly #sightings = new Map<string, Sighting>();

  constructor(private readonly git: Git) {}

  async fetch(remote: Remote, ref: string): Promise<string | undefined> {
    const last = this.#sightings.get(ref);
    this.forget(ref);
    const unmoved = last && (await listRefs(remote, ref))?.get(ref) === last.commit;
    if (unmoved && !last.held) await this.git.run(["update-ref", fetchedRef(ref), last.commit]);
    const commit = unmoved ? last.commit : await this.#download(remote, ref);
    if (commit !== undefined) this.saw(ref, { commit, held: true });
    return commit;
  }

  saw(ref: string, sighting: Sighting): void {
    if (this.#sightings.size >= MOST_SIGHTINGS) this.#sightings.clear();
    this.#sightings.set(ref, sighting);
  }

  forget(ref: string): void {
    this.#sightings.delete(ref);
  }

  async #download(remote: Remote, ref: string): Promise<string | undefined> {
    const own = fetchedRef(ref);
    const reply = await askRemote(this.git.directory, remote, [...FETCH, `+${ref}:${own}`]);
    if (/^fatal: couldn't find remote ref/m.test(reply.stderr)) return undefined;
    if (!reply.ok) throw failure(`fetch ${ref}`, reply);
    const [commit, tree] = await this.git.lines(["rev-parse", `${own}^{commit}`, `${own}^{tree}`]);
    this.git.facts.learn(`has ${commit}`, commit);
    this.git.facts.learn(`tree ${commit}`, tree);
    return commit;
  }
}
