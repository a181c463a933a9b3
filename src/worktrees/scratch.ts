import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rmdir, statfs, utimes } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { z } from "zod";
import { errorCode, tryOrUndefined } from "../text/errors.ts";

const run = promisify(execFile);

/** Rethrows every error but that of a missing file. */
export function ifMissing(error: unknown): undefined {
  if (errorCode(error) === "ENOENT") return undefined;
  throw error;
}

/** Undefined for text that is absent, is not JSON, or does not fit the schema. */
export const parseJson = <T>(schema: z.ZodType<T>, text = "") =>
  tryOrUndefined(() => schema.parse(JSON.parse(text)));

export const readIfExists = (file: string) => readFile(file, "utf8").catch(ifMissing);

/** Sets a file's mtime to now. False if there is no such file. */
export async function touch(path: string): Promise<boolean> {
  return (await utimes(path, new Date(), new Date()).then(() => true, ifMissing)) ?? false;
}

/** Synchronous, since a promise costs more than a small file does. */
export function writeFiles(folder: string, files: Record<string, string | Buffer>): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export async function isDiskLow(folder: string, minFreeBytes: number): Promise<boolean> {
  const { bavail, bsize } = await statfs(folder);
  return bavail * bsize < minFreeBytes;
}

export async function listFolder(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(ifMissing)) ?? [];
}

/**
 * `rm` and `chmod` follow no symbolic link inside the folder, and handle paths too long for Node. The folder itself is
 * always one that the host made.
 */
async function erase(folder: string): Promise<void> {
  const error = await rmdir(folder).catch(ifMissing).catch(String);
  // Only a folder with content needs a process.
  if (!error) return;
  const options = { env: { PATH: process.env.PATH }, maxBuffer: Infinity };
  await run("rm", ["-rf", folder], options).catch(async () => {
    await run("chmod", ["-R", "u+rwx", folder], options);
    await run("rm", ["-rf", folder], options);
  });
}

/** Temporary folders. Any that this process did not create was left by a dead process. */
export class Scratch {
  readonly #live = new Set<string>();

  constructor(private readonly root: string) {}

  async make(): Promise<string> {
    const folder = join(this.root, randomUUID());
    this.#live.add(folder);
    await mkdir(folder, { recursive: true });
    return folder;
  }

  async release(folder: string): Promise<void> {
    await erase(folder).finally(() => this.#live.delete(folder));
  }

  /** Moves a folder out of the scratch space. `to` must not exist. */
  async handOver(folder: string, to: string): Promise<void> {
    await rename(folder, to).finally(() => this.#live.delete(folder));
  }

  async use<T>(task: (folder: string) => Promise<T>): Promise<T> {
    const folder = await this.make();
    try {
      return await task(folder);
    } finally {
      await this.release(folder);
    }
  }

  /** Moves a folder away before erasing it, so that a crash never leaves half of it in its place. */
  async discard(path: string): Promise<void> {
    await this.use((folder) => rename(path, join(folder, "discarded")).catch(ifMissing));
  }

  async sweep(): Promise<void> {
    const folders = (await listFolder(this.root)).map((name) => join(this.root, name));
    for (const folder of folders) {
      if (this.#live.has(folder)) continue;
      this.#live.add(folder);
      await this.release(folder);
    }
  }
}
