import { LRUCache } from "lru-cache";
import type { ParsedConfig } from "../../config/read/repository-file.ts";
import type { Commands } from "../../config/schema/commands.ts";
import { parsePerson } from "../../config/schema/conventions.ts";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { resolveCommands } from "../../environment/detect.ts";
import { withRetry } from "../../github/client/retry.ts";
import { fetchRepoConfig } from "../../github/config/read.ts";
import { fetchCommitAuthor } from "../../github/people.ts";
import { getRemote, type Repository } from "../../github/repository.ts";
import type { Conventions } from "../../threads/wording/conventions.ts";
import { configMistakes, EMPTY_REPOSITORY } from "../../threads/wording/notices.ts";
import type { Author, Mirror, Remote } from "../../worktrees/contract.ts";
import { openFilesAt } from "../../worktrees/files.ts";
import { RemoteError } from "../../worktrees/git/network.ts";
import { digest } from "../digest.ts";
import { type Job, NeedsHumanError, type WorkerContext } from "../job.ts";
import { buildAuthor, readConventions } from "./conventions.ts";

/** The repository's config, commands and conventions. They come from the default branch, where no agent can change them. */
export interface RepoSettings {
  defaultBranch: string;
  defaultTip: string;
  config: RepositoryConfig;
  commands: Commands;
  conventions: Conventions;
}

/** Nearly every job needs them, and reading a repository's workflows takes a while. */
const knownCommands = new LRUCache<string, Commands, () => Promise<Commands>>({
  max: 200,
  ignoreFetchAbort: true,
  fetchMethod: (_key, _stale, { context }) => context(),
});

/** A repository on GitHub, and this worker's mirror of it. */
export class RepoMirror {
  /** The author of Coppice's commits. It is the App, until `fetchSettings` has applied the repository's conventions. */
  author: Author;
  private tags?: Promise<Map<string, string>>;
  private settingsSource?: { branch?: string; tip: string };

  constructor(
    readonly repository: Repository,
    readonly mirror: Mirror,
    private readonly app: Author,
    private readonly signal: AbortSignal,
    readonly worker: WorkerContext,
  ) {
    this.author = app;
  }

  /** Retries server errors. Fetches and pushes are safe to repeat. */
  async withRemote<Result>(use: (remote: Remote) => Promise<Result>): Promise<Result> {
    const send = () => {
      this.signal.throwIfAborted();
      return use(getRemote(this.repository));
    };
    return withRetry(send, (error) => error instanceof RemoteError && (error.status ?? 500) >= 500);
  }

  fetchTip(branch: string): Promise<string | undefined> {
    return this.withRemote((remote) => this.mirror.fetch(remote, `refs/heads/${branch}`));
  }

  /** Once for each job, so that all its checkouts have the same tags. */
  fetchTags(): Promise<Map<string, string>> {
    return (this.tags ??= this.withRemote((remote) => this.mirror.fetchTags(remote)).catch(
      (error: unknown) => {
        this.tags = undefined;
        throw error;
      },
    ));
  }

  /** False if GitHub does not have it. */
  fetchCommit(commit: string): Promise<boolean> {
    return this.withRemote((remote) => this.mirror.fetchCommit(remote, commit));
  }

  async fetchPullHead(number: number) {
    await this.withRemote((remote) => this.mirror.fetch(remote, `refs/pull/${number}/head`));
  }

  /** Like `fetchTip`, but the default branch is not fetched again after `fetchSettings`. */
  async fetchBaseTip(branch: string): Promise<string | undefined> {
    return this.settingsSource?.branch === branch ? this.settingsSource.tip : this.fetchTip(branch);
  }

  /** `fetchConfig` takes the place of the usual reading of the config. */
  async fetchSettings(fetchConfig?: (tip: string) => Promise<ParsedConfig>): Promise<RepoSettings> {
    let defaultBranch = await this.repository.defaultBranch();
    // A first push or a rename may have changed the default branch.
    const defaultTip =
      (await this.fetchTip(defaultBranch)) ??
      (await this.fetchTip((defaultBranch = await this.repository.defaultBranch({ now: true }))));
    if (!defaultTip) throw new NeedsHumanError(EMPTY_REPOSITORY);
    this.settingsSource = { branch: defaultBranch, tip: defaultTip };
    const read = (path: string) => this.mirror.read(defaultTip, path);
    const reading = await (fetchConfig?.(defaultTip) ??
      fetchRepoConfig(this.repository, { fromMirror: read }));
    if ("problems" in reading) throw new NeedsHumanError(configMistakes(reading.problems));
    const { config } = reading;
    const conventions = await readConventions(this.mirror, defaultTip, config);
    this.author = buildAuthor(this.app, config, conventions);
    const key = digest([this.repository.id, defaultBranch, defaultTip, config]);
    const context = () => resolveCommands(config, openFilesAt(this.mirror, defaultTip), defaultBranch);
    const commands = await knownCommands.forceFetch(key, { context });
    return { defaultBranch, defaultTip, config, conventions, commands };
  }

  /** For a job that does a part of another's work, and so takes that one's tip of the default branch. */
  trust(tip: string): void {
    this.settingsSource = { tip };
  }

  /** The tip of the default branch, as `fetchSettings` last found it. */
  async fetchTrustedTip(): Promise<string> {
    return this.settingsSource?.tip ?? (await this.fetchSettings()).defaultTip;
  }
}

export async function openMirror(
  worker: WorkerContext,
  repository: Repository,
  signal: AbortSignal,
): Promise<RepoMirror> {
  const { worktrees, signing } = worker;
  const mirror = await worktrees.mirror(repository.id);
  const signer = signing && { ...parsePerson(signing.committer), key: signing.key };
  const app = { ...(await fetchCommitAuthor(repository)), signer };
  return new RepoMirror(repository, mirror, app, signal, worker);
}

export const openJobMirror = async (job: Job, worker: WorkerContext) =>
  openMirror(worker, await job.repository(), job.claim.lost);
