import type { ProbotOctokit } from "probot";
import { createOctokit } from "../client/requests.ts";
import { withRetry } from "../client/retry.ts";

const PAGE_SIZE = 100;

interface TokenScope {
  repositories?: string[];
  repository_ids?: number[];
  permissions?: { metadata?: "read"; contents?: "read" };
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

  async listRepositories(installation: number) {
    const { token } = await this.createToken(installation, { permissions: { metadata: "read" } });
    const { apps } = createOctokit(this.apiUrl, token).rest;
    const all = await fetchAllPages(
      async (page) => (await apps.listReposAccessibleToInstallation(page)).data.repositories,
    );
    return all.map(({ id, full_name: name, archived, pushed_at }) => ({
      id: Number(id),
      name,
      archived,
      pushedAt: Date.parse(pushed_at ?? "") || 0,
    }));
  }
}
