import { type Commands, resolveCommands } from "../../config/schema/commands.ts";
import { personOf } from "../../config/schema/conventions.ts";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import type { Repository } from "../../github/repository.ts";
import { readConfigOf } from "../../github/config/read.ts";
import { commitAuthor } from "../../github/people.ts";
import type { Conventions } from "../../threads/wording/conventions.ts";
import { configMistakes, EMPTY_REPOSITORY } from "../../threads/wording/notices.ts";
import type { Author, Mirror, Remote } from "../../worktrees/contract.ts";
import type { Included, Sources } from "../../worktrees/extras/contract.ts";
import { authorOf, conventionsOf } from "./conventions.ts";
import { Stuck, type Workshop } from "../job.ts";
import { filesAt } from "./toolchains.ts";
import { persistently, renewing } from "../../github/client/retry.ts";
import { RemoteFailure } from "../../worktrees/git/network.ts";

/** The repository's rules. They come from the default branch, where no agent can change them. */
export interface Rules {
  defaultBranch: string;
  defaultTip: string;
  config: RepositoryConfig;
  commands: Commands;
  conventions: Conventions;
}

export type Parts = [
  workshop: Workshop,
  repository: Repository,
  mirror: Mirror,
  app: Author,
  lost: AbortSignal,
];

/** A repository on GitHub, as a worker knows it through its mirror. */
export class Upstream {
  /** The App, until `rules` has read what the repository asks for. */
  author: Author;
  private ruled?: { branch: string; tip: string };

  constructor(
    readonly workshop: Workshop,
    readonly repository: Repository,
    readonly mirror: Mirror,
    private readonly app: Author,
    private readonly lost: AbortSignal,
  ) {
    this.author = app;
  }

  static async partsOf(workshop: Workshop, repository: Repository, lost: AbortSignal): Promise<Parts> {
    const mirror = await workshop.worktrees.mirror(repository.id);
    const { signing } = workshop;
    const signer = signing && { ...personOf(signing.committer), key: signing.key };
    return [workshop, repository, mirror, { ...(await commitAuthor(repository)), signer }, lost];
  }

  /** Talks to the remote, with a new token if the one at hand has expired. Fetches and pushes are safe to repeat. */
  async remotely<Result>(use: (remote: Remote) => Promise<Result>): Promise<Result> {
    const { cloneUrl, token, dropToken } = this.repository;
    const remote = { url: cloneUrl, token };
    const send = () => {
      this.lost.throwIfAborted();
      return use(remote);
    };
    return persistently(
      renewing(send, dropToken),
      (error) => error instanceof RemoteFailure && (error.status ?? 500) >= 500,
    );
  }

  tipOf(branch: string): Promise<string | undefined> {
    return this.remotely((remote) => this.mirror.fetch(remote, `refs/heads/${branch}`));
  }

  /** The same, but the default branch is not fetched again after `rules`. */
  async baseTip(branch: string): Promise<string | undefined> {
    return this.ruled?.branch === branch ? this.ruled.tip : this.tipOf(branch);
  }

  async rules(): Promise<Rules> {
    let defaultBranch = await this.repository.defaultBranch();
    // A first push or a renaming makes another branch the default.
    const defaultTip =
      (await this.tipOf(defaultBranch)) ??
      (await this.tipOf((defaultBranch = await this.repository.defaultBranch({ now: true }))));
    if (!defaultTip) throw new Stuck(EMPTY_REPOSITORY);
    this.ruled = { branch: defaultBranch, tip: defaultTip };
    const read = (path: string) => this.mirror.read(defaultTip, path);
    const reading = await readConfigOf(this.repository, { fromMirror: read });
    if ("problems" in reading) throw new Stuck(configMistakes(reading.problems));
    const { config } = reading;
    const conventions = await conventionsOf(this.mirror, defaultTip, config);
    this.author = authorOf(this.app, config, conventions);
    return {
      defaultBranch,
      defaultTip,
      config,
      conventions,
      commands: await resolveCommands(config, filesAt(this.mirror, defaultTip)),
    };
  }

  /** The tip of the default branch, as `rules` last found it. */
  async trusted(): Promise<string> {
    return this.ruled?.tip ?? (await this.rules()).defaultTip;
  }

  async included(): Promise<Included> {
    const { id: repo, at } = this.repository;
    return this.workshop.worktrees.included({
      repo,
      trusted: await this.trusted(),
      owner: at.owner,
      name: at.repo,
    });
  }

  /** Where a checkout of trusted code gets its submodules, LFS content and included files. */
  async sources(): Promise<Sources & { included: Included }> {
    const { cloneUrl: url, token, sibling } = this.repository;
    const included = await this.included();
    return {
      trusted: await this.trusted(),
      remote: { url, token },
      allow: this.workshop.allow,
      sibling,
      included,
    };
  }

  setupOf({ setup: command, env }: Pick<Commands, "setup" | "env">) {
    const { setup: time, output } = this.workshop.limits;
    return command ? { command, env, limits: { time, output } } : undefined;
  }
}
