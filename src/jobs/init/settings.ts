import {
  CONFIG_PATHS,
  type ConfigFile,
  FALLBACK_REPOSITORY,
  inheritConfig,
  parseRepositoryConfig,
} from "../../config/read/repository-file.ts";
import { REPOSITORY_CONFIG_PATH } from "../../config/schema/repository.ts";
import { resolveCommands } from "../../environment/detect.ts";
import { type ValidConfig, withoutInitKeys } from "../../threads/init/keys.ts";
import { otherKeysBroken, SHARED_CONFIG } from "../../threads/wording/init.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import { openFilesAt } from "../../worktrees/files.ts";
import { type IssueJob, NeedsHumanError } from "../job.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";

/** The config that holds at a commit, which `/init` starts from. */
export interface PresentConfig extends ValidConfig {
  /** The one file that the thread may change. */
  path: string;
  /** The owner's file, if the repository has none of its own. */
  inherited?: ConfigFile;
  /** Mistakes in the keys that the agent may change. `config` then has none of those keys. */
  mistakes?: string[];
}

async function readConfigFiles(mirror: Mirror, commit: string): Promise<ConfigFile[]> {
  const files = await Promise.all(
    CONFIG_PATHS.map(async (name) => ({ name, text: await mirror.read(commit, name) })),
  );
  return files.filter(({ text }) => text !== undefined);
}

/** Throws if no config that the agent may write could be valid. */
export async function fetchPresentConfig(repo: RepoMirror, commit: string): Promise<PresentConfig> {
  const { owner, repo: name } = repo.repository.repoParams;
  if (name.toLowerCase() === FALLBACK_REPOSITORY) throw new NeedsHumanError(SHARED_CONFIG);
  const own = await readConfigFiles(repo.mirror, commit);
  const inherited = own.length > 0 ? [] : await repo.repository.fetchFallbackConfig();
  const parse = (edit: (text: string) => string) => {
    const files = [...own, ...inherited].map((file) => ({ ...file, text: file.text && edit(file.text) }));
    const parsed = parseRepositoryConfig(files);
    return own.length > 0 ? parsed : inheritConfig(parsed, `${owner}/${FALLBACK_REPOSITORY}`);
  };
  const source = { path: own[0]?.name ?? REPOSITORY_CONFIG_PATH, inherited: inherited[0] };
  const whole = parse((text) => text);
  if ("config" in whole) return { ...source, ...whole };
  const rest = parse(withoutInitKeys);
  if ("problems" in rest) throw new NeedsHumanError(otherKeysBroken(rest.problems));
  return { ...source, ...rest, mistakes: whole.problems };
}

/** For `/init`, a mistake in a key that its agent may change is no reason to stop. */
export const fetchThreadSettings = ({ thread }: IssueJob, repo: RepoMirror) =>
  repo.fetchSettings(thread.init && ((tip) => fetchPresentConfig(repo, tip)));

/** The agent of `/init` works with the config of its own `commit` if that is valid, and starts even if a tool is missing. */
export async function fetchAgentSettings(
  { thread }: IssueJob,
  { mirror }: RepoMirror,
  settings: RepoSettings,
  commit: string,
): Promise<RepoSettings> {
  if (!thread.init) return settings;
  const files = await readConfigFiles(mirror, commit);
  const parsed = parseRepositoryConfig(files);
  const commands =
    files.length > 0 && "config" in parsed
      ? await resolveCommands(parsed.config, openFilesAt(mirror, commit), settings.defaultBranch)
      : settings.commands;
  return { ...settings, commands: { ...commands, required: [] } };
}
