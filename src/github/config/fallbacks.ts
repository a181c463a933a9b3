import { randomUUID } from "node:crypto";
import { z } from "zod";
import { type ConfigFile, FALLBACK_PATHS, FALLBACK_REPOSITORY } from "../../config/read/repository-file.ts";
import type { GitHub } from "../repository.ts";
import { fetchFile } from "./read.ts";
import { TtlCache } from "../client/ttl-cache.ts";

const TTL_MS = 60_000;

/** What all of Coppice's processes share. */
export interface SharedCache {
  get<Value>(name: string, schema: z.ZodType<Value>): Promise<Value | undefined>;
  set(name: string, value: unknown): Promise<void>;
}

const versionKey = (fullName: string) => `fallback:${fullName.toLowerCase()}`;

/** Makes every process read the fallback again, if the repository holds one. A reading under way is outdated too. */
export async function invalidateFallback(memos: SharedCache, fullName: string): Promise<void> {
  if (fullName.toLowerCase().endsWith(`/${FALLBACK_REPOSITORY}`))
    await memos.set(versionKey(fullName), randomUUID());
}

/** The config files of each owner's `.github` repository. */
export class Fallbacks {
  private readonly kept = new TtlCache<ConfigFile[]>(TTL_MS);

  constructor(
    private readonly github: Pick<GitHub, "find" | "repository">,
    private readonly memos: SharedCache,
  ) {}

  /** None where there is no such repository, or the App is not installed on it. */
  async get(owner: string): Promise<ConfigFile[]> {
    const fullName = `${owner}/${FALLBACK_REPOSITORY}`;
    const lastPush = await this.memos.get(versionKey(fullName), z.string());
    return this.kept.get(`${fullName} ${lastPush}`, () => this.fetch(fullName));
  }

  private async fetch(fullName: string): Promise<ConfigFile[]> {
    const access = await this.github.find(fullName);
    if (!access) return [];
    // Many jobs wait for this one reading, so the end of none of them may abort it.
    const repository = await this.github.repository({
      ...access,
      fullName,
      signal: new AbortController().signal,
    });
    const files = await Promise.all(FALLBACK_PATHS.map((path) => fetchFile(repository, path)));
    return files.flatMap((file) => (file ? { ...file, name: `${fullName}:${file.name}` } : []));
  }
}
