import { type Commands, resolveCommands } from "../../config/schema/commands.ts";
import { parsePerson } from "../../config/schema/conventions.ts";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { withRetry, withTokenRefresh } from "../../github/client/retry.ts";
import { fetchRepoConfig } from "../../github/config/read.ts";
import { fetchCommitAuthor } from "../../github/people.ts";
import type { Repository } from "../../github/repository.ts";
import type { Conventions } from "../../threads/wording/conventions.ts";
import { configMistakes, EMPTY_REPOSITORY } from "../../threads/wording/notices.ts";
import type { Author, Mirror, Remote } from "../../worktrees/contract.ts";
import type { Included, Sources } from "../../worktrees/extras/contract.ts";
import { RemoteError } from "../../worktrees/git/network.ts";
import { NeedsHumanError, type WorkerContext } from "../job.ts";
import { buildAuthor, readConventions } from "./conventions.ts";
import { openFilesAt } from "./toolchains.ts";

/** The repository's rules. They come from the default branch, where no agent can change them. */
export interface Rules {
  defaultBranch: string;
  defaultTip: string;
  config: RepositoryConfig;
  commands: Commands;
  conventions: Conventions;
}

export type Parts = [
  workshop: WorkerContext,
  repository: Repository,
  mirror: Mirror,
  app: Author,
  lost: AbortSignal,
];

/** A repository on GitHub, as a worker knows it through its mirror. */
export class RepoMirror {
  /** The App, until `rules` has read what the repository asks for. */
  author: Author;
  private rulesSource?: { branch: string; tip: string };

  constructor(
    readonly workshop: WorkerContext,
    readonly repository: Repository,
    readonly mirror: Mirror,
    private readonly app: Author,
    private readonly lost: AbortSignal,
  ) {
    this.author = app;
  }

  static async partsOf(workshop: WorkerContext, repository: Repository, lost: AbortSignal): Promise<Parts> {
    const mirror = await workshop.worktrees.mirror(repository.id);
    const { signing } = workshop;
    const signer = signing && { ...parsePerson(signing.committer), key: signing.key };
    return [workshop, repository, mirror, { ...(await fetchCommitAuthor(repository)), signer }, lost];
  }

  /** Talks to the remote, with a new token if the one at hand has expired. Fetches and pushes are safe to repeat. */
  async withRemote<Result>(use: (remote: Remote) => Promise<Result>): Promise<Result> {
    const { cloneUrl, token, dropToken } = this.repository;
    const remote = { url: cloneUrl, token };
    const send = () => {
      this.lost.throwIfAborted();
      return use(remote);
    };
    return withRetry(
      withTokenRefresh(send, dropToken),
      (error) => error instanceof RemoteError && (error.status ?? 500) >= 500,
    );
  }

  fetchTip(branch: string): Promise<string | undefined> {
    return this.withRemote((remote) => this.mirror.fetch(remote, `refs/heads/${branch}`));
  }

  /** The same, but the default branch is not fetched again after `rules`. */
  async fetchBaseTip(branch: string): Promise<string | undefined> {
    return this.rulesSource?.branch === branch ? this.rulesSource.tip : this.fetchTip(branch);
  }

  async fetchRules(): Promise<Rules> {
    let defaultBranch = await this.repository.defaultBranch();
    // A first push or a renaming makes another branch the default.
    const defaultTip =
      (await this.fetchTip(defaultBranch)) ??
      (await this.fetchTip((defaultBranch = await this.repository.defaultBranch({ now: true }))));
    if (!defaultTip) throw new NeedsHumanError(EMPTY_REPOSITORY);
    this.rulesSource = { branch: defaultBranch, tip: defaultTip };
    const read = (path: string) => this.mirror.read(defaultTip, path);
    const reading = await fetchRepoConfig(this.repository, { fromMirror: read });
    if ("problems" in reading) throw new NeedsHumanError(configMistakes(reading.problems));
    const { config } = reading;
    const conventions = await readConventions(this.mirror, defaultTip, config);
    this.author = buildAuthor(this.app, config, conventions);
    return {
      defaultBranch,
      defaultTip,
      config,
      conventions,
      commands: await resolveCommands(config, openFilesAt(this.mirror, defaultTip)),
    };
  }

  /** The tip of the default branch, as `rules` last found it. */
  async fetchTrustedTip(): Promise<string> {
    return this.rulesSource?.tip ?? (await this.fetchRules()).defaultTip;
  }

  async included(): Promise<Included> {
    const { id: repo, at } = this.repository;
    return this.workshop.worktrees.readIncluded({
      repo,
      trusted: await this.fetchTrustedTip(),
      owner: at.owner,
      name: at.repo,
    });
  }

  /** Where a checkout of trusted code gets its submodules, LFS content and included files. */
  async sources(): Promise<Sources & { included: Included }> {
    const { cloneUrl: url, token, sibling } = this.repository;
    const included = await this.included();
    return {
      trusted: await this.fetchTrustedTip(),
      remote: { url, token },
      allow: this.workshop.allow,
      fetchSiblingToken: sibling,
      included,
    };
  }

  setupOf({ setup: command, env }: Pick<Commands, "setup" | "env">) {
    const { setup: time, output } = this.workshop.limits;
    return command ? { command, env, limits: { time, output } } : undefined;
  }
}
