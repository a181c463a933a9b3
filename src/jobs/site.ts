import type { Work } from "../threads/documents.ts";
import { commitGone, tooLargeToKeep } from "../threads/wording/notices.ts";
import type { Worktree } from "../worktrees/contract.ts";
import { type Errand, type Job, Stuck, type Workshop } from "./job.ts";
import { type Parts, type Rules, Upstream } from "./upstream.ts";

/** A job on a worker, with its repository's mirror. */
export class Site<Of extends Errand = Job> extends Upstream {
  private constructor(
    readonly job: Of,
    parts: Parts,
  ) {
    super(...parts);
  }

  static async open<Of extends Errand>(job: Of, workshop: Workshop): Promise<Site<Of>> {
    return new Site(job, await Upstream.partsOf(workshop, await job.repository(), job.task.lost));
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
