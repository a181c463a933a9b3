import { type Commands, resolveCommands } from "../config/commands.ts";
import { personOf } from "../config/conventions.ts";
import type { RepositoryConfig } from "../config/repository.ts";
import type { Repository } from "../github/client.ts";
import { readConfigOf } from "../github/config.ts";
import { statusOf } from "../github/errors.ts";
import { commitAuthor } from "../github/people.ts";
import type { Work } from "../threads/documents.ts";
import type { Conventions } from "../threads/wording/conventions.ts";
import { commitGone, configMistakes, EMPTY_REPOSITORY, tooLargeToKeep } from "../threads/wording/notices.ts";
import type { Author, Mirror, Remote, Worktree } from "../worktrees/contract.ts";
import type { Included } from "../worktrees/supplies/contract.ts";
import { authorOf, conventionsOf } from "./conventions.ts";
import { type Errand, type Job, Stuck, type Workshop } from "./job.ts";
import { filesAt } from "./toolchains.ts";
import { persistently } from "../github/retry.ts";
import { RemoteFailure } from "../worktrees/network.ts";

/** The repository's rules. They come from the default branch, where no agent can change them. */
export interface Rules {
  defaultBranch: string;
  defaultTip: string;
  config: RepositoryConfig;
  commands: Commands;
  conventions: Conventions;
}

/** A job on a worker, with its repository's mirror. */
export class Site<Of extends Errand = Job> {
  /** The App, until `rules` has read what the repository asks for. */
  author: Author;
  private defaultTip?: string;

  private constructor(
    readonly job: Of,
    readonly workshop: Workshop,
    readonly repository: Repository,
    readonly mirror: Mirror,
    private readonly app: Author,
  ) {
    this.author = app;
  }

  static async open<Of extends Errand>(job: Of, workshop: Workshop): Promise<Site<Of>> {
    const repository = await job.repository();
    const mirror = await workshop.worktrees.mirror(job.task.key.repo);
    const { signing } = workshop;
    const signer = signing && { ...personOf(signing.committer), key: signing.key };
    return new Site(job, workshop, repository, mirror, { ...(await commitAuthor(repository)), signer });
  }

  /** Talks to the remote, with a new token if the one at hand has expired. Fetches and pushes are safe to repeat. */
  async remotely<Result>(use: (remote: Remote) => Promise<Result>): Promise<Result> {
    const { cloneUrl, token, dropToken } = this.repository;
    const remote = { url: cloneUrl, token };
    const send = () => {
      this.job.task.lost.throwIfAborted();
      return use(remote);
    };
    const renewing = () =>
      send().catch((error: unknown) => {
        if (statusOf(error) !== 401) throw error;
        dropToken();
        return send();
      });
    return persistently(renewing, (error) => error instanceof RemoteFailure && (error.status ?? 500) >= 500);
  }

  tipOf(branch: string): Promise<string | undefined> {
    return this.remotely((remote) => this.mirror.fetch(remote, `refs/heads/${branch}`));
  }

  async rules(): Promise<Rules> {
    let defaultBranch = await this.repository.defaultBranch();
    // A first push or a renaming makes another branch the default.
    const defaultTip =
      (await this.tipOf(defaultBranch)) ??
      (await this.tipOf((defaultBranch = await this.repository.defaultBranch({ now: true }))));
    if (!defaultTip) throw new Stuck(EMPTY_REPOSITORY);
    this.defaultTip = defaultTip;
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
    return this.defaultTip ?? (await this.rules()).defaultTip;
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

  /** The newest commit of the base branch that `head` holds, which is what its changes are counted from. */
  async forkPoint(this: Site, head: string, { defaultBranch, defaultTip }: Rules): Promise<string> {
    const { branch, commit } = this.job.thread.base;
    const tip = branch === defaultBranch ? defaultTip : (branch && (await this.tipOf(branch))) || commit;
    return (tip && (await this.mirror.mergeBase(tip, head))) || commit || head;
  }

  /** What `work` adds to `base`, as a bundle that Redis can hold. */
  async pack(work: Work, base: string): Promise<Buffer | undefined> {
    return this.withinLimit("The thread's commits have", await this.mirror.pack(work, base));
  }

  async packConversation(worktree: Worktree): Promise<Buffer> {
    return this.withinLimit("The conversation has", await worktree.packConversation());
  }

  private withinLimit<Packed extends Buffer | undefined>(what: string, packed: Packed): Packed {
    const most = this.workshop.limits.work;
    if (packed && packed.length > most) throw new Stuck(tooLargeToKeep(what, packed.length, most));
    return packed;
  }

  /** Saves commits where any worker finds them. */
  async keep(this: Site, work: Work, base: string): Promise<void> {
    const bundle = await this.pack(work, base);
    if (bundle)
      await this.job.engine.archive(this.job.issue.key, this.job.thread.id).putCommits(work.files, bundle);
  }

  /** Brings work into this worker's mirror: from what a thread of the issue has saved, or else from GitHub. */
  async restore(this: Site, { files }: Work): Promise<void> {
    if (await this.mirror.has(files)) return;
    const { engine, issue } = this.job;
    const fetch = (commit: string) => this.remotely((remote) => this.mirror.fetchCommit(remote, commit));
    for (const { id, base, pushed } of issue.threads) {
      const bundle = await engine.archive(issue.key, id).commits(files);
      // A bundle from before the thread changed its base builds on commits that only its branch holds.
      if (bundle && pushed) await fetch(pushed);
      if (bundle && base.commit && (await fetch(base.commit))) return this.mirror.unpack(bundle);
    }
    if (issue.isPull)
      await this.remotely((remote) => this.mirror.fetch(remote, `refs/pull/${issue.key.number}/head`));
    if (!(await fetch(files))) throw new Stuck(commitGone(files));
  }
}
