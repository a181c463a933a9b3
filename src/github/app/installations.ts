import type { ProbotOctokit } from "probot";
import { createOctokit, requestOptions } from "../client/requests.ts";
import { withRetry } from "../client/retry.ts";

const PAGE_SIZE = 100;

/** Reads page after page, each with a time limit of its own. */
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

/** Where the App is installed. */
export class Installations {
  constructor(
    private readonly asApp: ProbotOctokit,
    private readonly apiUrl: string,
  ) {}

  async list(): Promise<{ id: number; suspended: boolean }[]> {
    const all = await fetchAllPages(
      async (page) => (await this.asApp.request("GET /app/installations", page)).data,
    );
    return all.map(({ id, suspended_at }) => ({ id: Number(id), suspended: Boolean(suspended_at) }));
  }

  async listRepositories(
    installation: number,
  ): Promise<{ id: number; name: string; archived: boolean; pushedAt: number }[]> {
    const { data } = await this.asApp.request("POST /app/installations/{installation_id}/access_tokens", {
      installation_id: installation,
      permissions: { metadata: "read" },
    });
    const { apps } = createOctokit(this.apiUrl, data.token).rest;
    const all = await fetchAllPages(
      async (page) =>
        (await apps.listReposAccessibleToInstallation({ ...requestOptions(), ...page })).data.repositories,
    );
    return all.map(({ id, full_name: name, archived, pushed_at }) => ({
      id: Number(id),
      name,
      archived,
      pushedAt: Date.parse(pushed_at ?? "") || 0,
    }));
  }
}
