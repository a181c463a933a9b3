import type { Repository } from "./repository.ts";
import { ignoreStatus } from "./errors.ts";
import { TtlCache } from "./client/ttl-cache.ts";

const botIds = new TtlCache<number>(24 * 3600_000);

/** Neither `author_association` nor the ability to add a label implies write access. */
export async function isWriter({ octokit, repoParams }: Repository, username: string): Promise<boolean> {
  const request = octokit.rest.repos.getCollaboratorPermissionLevel({ ...repoParams, username });
  const permission = (await ignoreStatus([404], request))?.data.permission;
  return permission === "admin" || permission === "write";
}

export async function filterByWriters<Item extends { author: string; human: boolean }>(
  repository: Repository,
  items: Item[],
): Promise<Item[]> {
  const writers = new Set<string>();
  for (const login of new Set(items.filter(({ human }) => human).map(({ author }) => author))) {
    if (await isWriter(repository, login)) writers.add(login);
  }
  return items.filter(({ author, human }) => human && writers.has(author));
}

/** The name and address by which GitHub shows a commit as the App's. */
export async function fetchCommitAuthor({ octokit, app, cloneUrl }: Repository) {
  const id = await botIds.get(
    app.login,
    async () => (await octokit.rest.users.getByUsername({ username: app.login })).data.id,
  );
  return { name: app.login, email: `${id}+${app.login}@users.noreply.${new URL(cloneUrl).hostname}` };
}

/** A deleted account shows as `ghost`, and is not trusted. */
export const toAuthor = (user: { login: string; type?: string } | null | undefined) => ({
  author: user?.login ?? "ghost",
  human: user?.type === "User",
});
