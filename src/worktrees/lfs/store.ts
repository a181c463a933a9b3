import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { mkdir, readFile, rename, rm, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { type Git, objectId, temporaryPath } from "../git/git.ts";
import { ifMissing, listFolder } from "../scratch.ts";
import { type LfsObject, type Pointer, findAddedPointers } from "./pointers.ts";

/**
 * The LFS content of one mirror. Checkouts read it from a cache among the mirror's objects. What a thread has made may
 * be nowhere else, so it is also a blob of the mirror, and travels in the bundles of the work until it is uploaded.
 */
export class LfsStore {
  readonly cache: string;
  /** A file for each object that a thread has made, which holds the id of its blob. */
  readonly #made: string;

  constructor(private readonly git: Git) {
    this.cache = join(git.directory, "objects", "lfs");
    this.#made = join(git.directory, "lfs-made");
  }

  /** Whether checkouts can read it, which counts as a use. */
  async has(object: LfsObject): Promise<boolean> {
    const now = new Date();
    if (await utimes(join(this.cache, object.oid), now, now).then(() => true, ifMissing)) return true;
    const blob = await this.#blobOf(object.oid);
    return blob !== undefined && this.add(object, this.git.stream(["cat-file", "blob", blob]));
  }

  /** False when the content is not that of the object. No more is read than the object's size. */
  async add({ oid, size }: LfsObject, content: Readable, { made = false } = {}): Promise<boolean> {
    await mkdir(this.cache, { recursive: true });
    const partial = temporaryPath(this.git.directory);
    const hash = createHash("sha256");
    let left = size;
    async function* measured() {
      for await (const chunk of content as AsyncIterable<Buffer>) {
        if ((left -= chunk.length) < 0) return;
        hash.update(chunk);
        yield chunk;
      }
    }
    try {
      await pipeline(measured, createWriteStream(partial, { flush: true }));
      if (left !== 0 || hash.digest("hex") !== oid) return false;
      if (made) await this.record(oid, await this.git.line(["hash-object", "-w", "--no-filters", partial]));
      await rename(partial, join(this.cache, oid));
      return true;
    } finally {
      await rm(partial, { force: true });
    }
  }

  async record(oid: string, blob: string): Promise<void> {
    await mkdir(this.#made, { recursive: true });
    const partial = temporaryPath(this.#made);
    await writeFile(partial, objectId(blob), { flush: true });
    await rename(partial, join(this.#made, oid));
  }

  /** The objects that threads have made, of those that a range of `rev-list` points to. */
  async findNew(range: string[], input?: string): Promise<(Pointer & { blob: string })[]> {
    if ((await listFolder(this.#made)).length === 0) return [];
    const made = [];
    for (const pointer of await findAddedPointers(this.git, range, input)) {
      const blob = await this.#blobOf(pointer.oid);
      if (blob) made.push({ ...pointer, blob });
    }
    return made;
  }

  /** The cached content goes first: while it is there, the same content would not be recorded when it is made again. */
  async forgetNewExcept(oids: Set<string>): Promise<void> {
    for (const oid of (await listFolder(this.#made)).filter((name) => !oids.has(name)))
      for (const folder of [this.cache, this.#made]) await rm(join(folder, oid), { force: true });
  }

  #blobOf(oid: string): Promise<string | undefined> {
    return readFile(join(this.#made, oid), "utf8").catch(ifMissing);
  }
}
