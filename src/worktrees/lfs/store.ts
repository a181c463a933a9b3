import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { type Git, objectId, temporaryPath } from "../git/git.ts";
import { listFolder, readIfExists, touch } from "../scratch.ts";
import { findAddedPointers, type LfsObject } from "./pointers.ts";

/** A mirror's git objects and its LFS content. */
export interface Stores {
  git: Git;
  lfs: LfsStore;
}

/**
 * The LFS content of one mirror. Checkouts read it from a cache among the mirror's objects. New content, made by a
 * thread, may exist nowhere else, so it is also stored as a blob and travels in the work's bundles until it is
 * uploaded.
 */
export class LfsStore {
  readonly cache: string;
  /** A folder with a file for each new object, which contains the id of its blob. */
  readonly #newFolder: string;

  constructor(private readonly git: Git) {
    this.cache = join(git.directory, "objects", "lfs");
    this.#newFolder = join(git.directory, "lfs-made");
  }

  /** Whether checkouts can read the object. Marks it as recently used. */
  async has(object: LfsObject): Promise<boolean> {
    if (await touch(join(this.cache, object.oid))) return true;
    const blob = await readIfExists(join(this.#newFolder, object.oid));
    return blob !== undefined && this.add(object, this.git.stream(["cat-file", "blob", blob]));
  }

  /** False when the content does not match the object. Reads no more than the object's size. */
  async add({ oid, size }: LfsObject, content: AsyncIterable<Buffer>, { isNew = false } = {}) {
    await mkdir(this.cache, { recursive: true });
    const hash = createHash("sha256");
    let left = size;
    async function* measured() {
      for await (const chunk of content) {
        if ((left -= chunk.length) < 0) return;
        hash.update(chunk);
        yield chunk;
      }
    }
    return this.git.withTemporaryFile(async (partial) => {
      await pipeline(measured, createWriteStream(partial, { flush: true }));
      if (left !== 0 || hash.digest("hex") !== oid) return false;
      if (isNew) await this.record(oid, await this.git.line(["hash-object", "-w", "--no-filters", partial]));
      await rename(partial, join(this.cache, oid));
      return true;
    });
  }

  async record(oid: string, blob: string): Promise<void> {
    await mkdir(this.#newFolder, { recursive: true });
    const partial = temporaryPath(this.#newFolder);
    await writeFile(partial, objectId(blob), { flush: true });
    await rename(partial, join(this.#newFolder, oid));
  }

  /** The new objects that the pointers in a `rev-list` range point to. */
  async findNew(range: string[], input?: string[]) {
    if ((await listFolder(this.#newFolder)).length === 0) return [];
    const found = [];
    for (const pointer of await findAddedPointers(this.git, range, input)) {
      const blob = await readIfExists(join(this.#newFolder, pointer.oid));
      if (blob) found.push({ ...pointer, blob });
    }
    return found;
  }

  /** Removes the cached content first: while it is cached, the same content would not be recorded when it is made again. */
  async forgetNewExcept(oids: Set<string>): Promise<void> {
    for (const oid of (await listFolder(this.#newFolder)).filter((name) => !oids.has(name)))
      for (const folder of [this.cache, this.#newFolder]) await rm(join(folder, oid), { force: true });
  }
}
