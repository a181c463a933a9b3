import { decodeText } from "../../config/read/encoding.ts";
import {
  CONFIG_PATHS,
  type ConfigFile,
  type ParsedConfig,
  FALLBACK_REPOSITORY,
  inheritConfig,
  parseRepositoryConfig,
} from "../../config/read/repository-file.ts";
import type { Repository } from "../repository.ts";
import { ignoreStatus } from "../errors.ts";

interface Options {
  /** Reads all the config's paths from the mirror. Without it, the API is asked only until one exists. */
  fromMirror?: (path: string) => Promise<string | undefined>;
  /** False skips the fallback, for settings that are never inherited. */
  inherit?: boolean;
}

/** The config of the default branch, or else the owner's fallback. */
export async function fetchRepoConfig(
  repository: Repository,
  { fromMirror, inherit = true }: Options = {},
): Promise<ParsedConfig & { skipsFallback?: true }> {
  const { owner, repo } = repository.repoParams;
  const own: ConfigFile[] = [];
  for (const name of CONFIG_PATHS) {
    if (fromMirror) {
      const text = await fromMirror(name);
      if (text !== undefined) own.push({ name, text });
    } else if (own.length === 0) own.push(...(await fetchFiles(repository, [name])));
  }
  if (own.length > 0) return parseRepositoryConfig(own);
  if (repo.toLowerCase() === FALLBACK_REPOSITORY)
    return parseRepositoryConfig(await repository.fetchFallbackConfig());
  if (!inherit) return { ...parseRepositoryConfig([]), skipsFallback: true };
  const fallback = parseRepositoryConfig(await repository.fetchFallbackConfig());
  return inheritConfig(fallback, `${owner}/${FALLBACK_REPOSITORY}`);
}

/** The files that exist among `paths`, on the default branch or at `ref`. That may be the head of a PR from a fork. */
export async function fetchFiles({ octokit, repoParams }: Repository, paths: string[], ref?: string) {
  async function fetchFile(path: string): Promise<ConfigFile[]> {
    // Only a 404 means that there is no such file.
    const reply = await ignoreStatus([404], octokit.rest.repos.getContent({ ...repoParams, path, ref }));
    if (!reply?.data || !("content" in reply.data)) return [];
    const { encoding, content } = reply.data;
    return [
      { name: path, text: encoding === "none" ? undefined : decodeText(Buffer.from(content, "base64")) },
    ];
  }
  return (await Promise.all(paths.map(fetchFile))).flat();
}
