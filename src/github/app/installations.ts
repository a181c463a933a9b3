import type { ProbotOctokit } from "probot";
import { createOctokit } from "../client/requests.ts";
import { withRetry } from "../client/retry.ts";
import { Token, withToken } from "../client/token.ts";
import { TtlCache } from "../client/ttl-cache.ts";

const PAGE_SIZE = 100;
/**
 * For this long, polls list repositories with one token, and so with its ETag. GitHub does not promise that a token sees
 * a repository that was added after it was made.
 */
export const LISTING_TOKEN_TTL_MS = 2 * 60_000;

export interface TokenScope {
  repositories?: string[];
  repository_ids?: number[];
  permissions?: { metadata?: "read"; contents?: "read" | "write"; workflows?: "write" };
}

/** Retries each page by itself. */
export async function fetchAllPages<Item>(
  read: (page: { page: number; per_page: number }) => Promise<Item[]>,
) {
  const all: Item[] = [];
  for (let page = 1; ; page++) {
    const items = await withRetry(() => read({ page, per_page: PAGE_SIZE }));
    all.push(...items);
    if (items.length < PAGE_SIZE) return all;
  }
}

export class Installations {
  private readonly listingTokens = new TtlCache<Token>(LISTING_TOKEN_TTL_MS);

  constructor(
    private readonly asApp: ProbotOctokit,
    private readonly apiUrl: string,
  ) {}

  async list() {
    const all = await fetchAllPages(
      async (page) => (await this.asApp.request("GET /app/installations", page)).data,
    );
    return all.map(({ id, suspended_at }) => ({ id: Number(id), suspended: Boolean(suspended_at) }));
  }

  /** The token has only the repositories and permissions in `scope`. */
  async createToken(installation: number, scope: TokenScope) {
    const route = "POST /app/installations/{installation_id}/access_tokens";
    return (await this.asApp.request(route, { installation_id: installation, ...scope })).data;
  }

  async listRepositories(installation: number, { isPoll = false } = {}) {
    const key = String(installation);
    if (!isPoll) this.listingTokens.forget(key);
    const create = async () =>
      new Token((await this.createToken(installation, { permissions: { metadata: "read" } })).token);
    const tokens = {
      get: () => this.listingTokens.get(key, create),
      drop: () => this.listingTokens.forget(key),
    };
    const all = await withToken(tokens, (token) => {
      const { apps } = createOctokit(this.apiUrl, token.value).rest;
      return fetchAllPages(
        async (page) =>
          (await token.prove(() => apps.listReposAccessibleToInstallation(page))).data.repositories,
      );
    });
    return all.map(({ id, full_name: name, archived, pushed_at }) => ({
      id: Number(id),
      name,
      archived,
      pushedAt: Date.parse(pushed_at ?? "") || 0,
    }));
  }
}
