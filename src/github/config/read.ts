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

type ReadFile = (path: string) => Promise<string | undefined>;

interface Options {
  /** Reads all the config's paths from the mirror. Without it, the API is asked only until one exists. */
  fromMirror?: ReadFile;
  /** False skips the fallback, for settings that are never inherited. */
  inherit?: boolean;
}

/** The config of the default branch, or else the owner's fallback. */
export async function fetchRepoConfig(
  repository: Repository,
  { fromMirror, inherit = true }: Options = {},
): Promise<ParsedConfig> {
  const { owner, repo } = repository.repoParams;
  const own = await readOwnFiles(repository, fromMirror);
  if (own.length > 0) return parseRepositoryConfig(own);
  if (repo.toLowerCase() === FALLBACK_REPOSITORY)
    return parseRepositoryConfig(await repository.fetchFallbackConfig());
  const fallback = parseRepositoryConfig(inherit ? await repository.fetchFallbackConfig() : []);
  return inheritConfig(fallback, `${owner}/${FALLBACK_REPOSITORY}`);
}

async function readOwnFiles(repository: Repository, fromMirror?: ReadFile): Promise<ConfigFile[]> {
  const files: ConfigFile[] = [];
  for (const name of CONFIG_PATHS) {
    if (fromMirror) {
      const text = await fromMirror(name);
      if (text !== undefined) files.push({ name, text });
    } else {
      const file = await fetchFile(repository, name);
      if (file) return [file];
    }
  }
  return files;
}

/** The files that exist among `paths`, on the default branch or at `ref`. That may be the head of a PR from a fork. */
export async function fetchFiles(
  repository: Repository,
  paths: string[],
  ref?: string,
): Promise<ConfigFile[]> {
  const files = await Promise.all(paths.map((path) => fetchFile(repository, path, ref)));
  return files.flatMap((file) => file ?? []);
}

/** Undefined only if GitHub says that there is no such file. Any other failure is thrown. */
async function fetchFile(
  { octokit, repoParams }: Repository,
  path: string,
  ref?: string,
): Promise<ConfigFile | undefined> {
  const data = (await ignoreStatus([404], octokit.rest.repos.getContent({ ...repoParams, path, ref })))?.data;
  if (!data || !("content" in data)) return undefined;
  return {
    name: path,
    text: data.encoding === "none" ? undefined : decodeText(Buffer.from(data.content, "base64")),
  };
}
