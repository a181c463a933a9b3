import { randomUUID } from "node:crypto";
import { z } from "zod";
import { type ConfigFile, FALLBACK_PATHS, FALLBACK_REPOSITORY } from "../../config/read/repository-file.ts";
import { TtlCache } from "../client/ttl-cache.ts";
import type { Repository } from "../repository.ts";
import { fetchFiles } from "./read.ts";

const TTL_MS = 60_000;

/** The cache that all of Coppice's processes share. */
export interface SharedCache {
  get<Value>(name: string, schema: z.ZodType<Value>): Promise<Value | undefined>;
  set(name: string, value: unknown): Promise<void>;
}

const versionKey = (fullName: string) => `fallback:${fullName.toLowerCase()}`;

/** Makes every process fetch the fallback config again, if this is a `.github` repository. Returns the new version. */
export async function invalidateFallback(cache: SharedCache, fullName: string): Promise<string> {
  const version = randomUUID();
  if (fullName.toLowerCase().endsWith(`/${FALLBACK_REPOSITORY}`))
    await cache.set(versionKey(fullName), version);
  return version;
}

/** The config files of each owner's `.github` repository. */
export class Fallbacks {
  private readonly files = new TtlCache<ConfigFile[]>(TTL_MS);

  constructor(
    private readonly open: (fullName: string) => Promise<Repository | undefined>,
    private readonly cache: SharedCache,
  ) {}

  /** Empty if there is no such repository, or the App is not installed on it. */
  async get(owner: string): Promise<ConfigFile[]> {
    const fullName = `${owner}/${FALLBACK_REPOSITORY}`;
    // An emptied cache may have lost the version of a push, so a missing version counts as a push.
    const version =
      (await this.cache.get(versionKey(fullName), z.string())) ??
      (await invalidateFallback(this.cache, fullName));
    return this.files.get(`${fullName} ${version}`, async () => {
      const repository = await this.open(fullName);
      const files = repository ? await fetchFiles(repository, FALLBACK_PATHS) : [];
      return files.map((file) => ({ ...file, name: `${fullName}:${file.name}` }));
    });
  }
}
