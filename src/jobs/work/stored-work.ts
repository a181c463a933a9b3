import { commitsNeededBy } from "../../threads/model/bundles.ts";
import type { Issue, Run, Work } from "../../threads/model/documents.ts";
import { commitGone } from "../../threads/wording/notices.ts";
import { conversationTooLarge, tooMuchWork } from "../../threads/wording/storage.ts";
import type { Worktree } from "../../worktrees/contract.ts";
import { type IssueJob, type Job, NeedsHumanError, type WorkerContext } from "../job.ts";
import { type Parts, RepoMirror, type Rules } from "../repo/repo-mirror.ts";
import { filterAncestors, packAddition } from "./bundles.ts";

class WorkTooLargeError extends NeedsHumanError {}

/** A job on a worker, with its repository's mirror. */
export class Site<Of extends Job = IssueJob> extends RepoMirror {
  private constructor(
    readonly job: Of,
    parts: Parts,
  ) {
    super(...parts);
  }

  static async open<Of extends Job>(job: Of, workshop: WorkerContext): Promise<Site<Of>> {
    return new Site(job, await RepoMirror.partsOf(workshop, await job.repository(), job.task.lost));
  }

  /** The newest commit of the base branch that `head` holds, which is what its changes are counted from. */
  async forkPoint(this: Site, head: string, { defaultBranch, defaultTip }: Rules): Promise<string> {
    const { branch, commit } = this.job.thread.base;
    const tip = branch === defaultBranch ? defaultTip : (branch && (await this.fetchTip(branch))) || commit;
    return (tip && (await this.mirror.mergeBase(tip, head))) || commit || head;
  }

  /** What `work` adds to `base` and to what the thread has saved, as a bundle that Redis has room for. */
  async pack(this: Site, work: Work, base: string): Promise<Buffer | undefined> {
    return (await this.addition(work, base)).bundle;
  }

  async packConversation(worktree: Worktree): Promise<Buffer> {
    const packed = await worktree.packConversation();
    const limit = this.workshop.limits.work;
    if (packed.length > limit) throw new NeedsHumanError(conversationTooLarge(packed.length, limit));
    return packed;
  }

  /** Saves commits where any worker finds them. */
  async keep(this: Site, work: Work, base: string): Promise<void> {
    for (;;) {
      const { bundle, ...change } = await this.addition(work, base);
      if (!bundle || (await this.archive().putCommits(work.files, bundle, change))) return;
    }
  }

  /**
   * Saves what a run has made, and gives it as saved. A large file that the agent has removed again is still in its
   * commits, so where those do not fit they become one.
   */
  async keepRun(this: Site, work: Work, { from }: Run): Promise<Work> {
    const { mirror, author } = this;
    const { branch, commit: base = from } = this.job.thread.base;
    try {
      await this.keep(work, base);
      return work;
    } catch (error) {
      if (!(error instanceof WorkTooLargeError) || work.head === from) throw error;
    }
    const published = [base, (branch && (await this.fetchTip(branch))) || base];
    // What was merged in stays a parent.
    const squash = async (commit: string, message: string, [old, parent]: [string, string]) => {
      const asked = {
        commit,
        published: [old, ...published],
        maxSize: Infinity,
        secrets: [],
        withPaths: false,
      };
      const merged = (await mirror.inspectUnpushed(asked)).parents.filter((other) => other !== old);
      return mirror.commit(commit, [parent, ...merged], message, author);
    };
    const [message = "Change files"] = await mirror.messages(work.head, 1);
    const head = await squash(work.head, message, [from, from]);
    const files =
      work.files === work.head ? head : await squash(work.files, "Uncommitted files", [work.head, head]);
    await this.keep({ head, files }, base);
    return { head, files };
  }

  /** Brings work into this worker's mirror: from what a thread of the issue has saved, or else from GitHub. */
  async restore(this: Site, { files }: Work): Promise<void> {
    const { issue } = this.job;
    if (await this.fromArchives(issue, files)) return;
    if (issue.isPull)
      await this.withRemote((remote) => this.mirror.fetch(remote, `refs/pull/${issue.key.number}/head`));
    if (!(await this.fromGitHub(files))) throw new NeedsHumanError(commitGone(files));
  }

  /** Takes in a bundle of one of the issue's threads, after all that it builds on. False when some of that is gone. */
  async unpack(issue: Issue, bundle: Buffer, tried = new Set<string>()): Promise<boolean> {
    for (const commit of commitsNeededBy(bundle))
      if (!(await this.fromArchives(issue, commit, tried)) && !(await this.fromGitHub(commit))) return false;
    await this.mirror.unpack(bundle);
    return true;
  }

  /** Whether the mirror has the commit, once the issue's bundles have been tried. */
  async fromArchives(issue: Issue, commit: string, tried = new Set<string>()): Promise<boolean> {
    if (await this.mirror.has(commit)) return true;
    for (const { id, base } of issue.threads) {
      if (tried.has(`${id} ${commit}`)) continue;
      tried.add(`${id} ${commit}`);
      const bundle = await this.job.engine.archive(issue.key, id).commits(commit);
      // Work is compared with its base, which need not be in its history.
      if (bundle && base.commit) await this.fromGitHub(base.commit);
      if (bundle && (await this.unpack(issue, bundle, tried))) return true;
    }
    return false;
  }

  private fromGitHub(commit: string): Promise<boolean> {
    return this.withRemote((remote) => this.mirror.fetchCommit(remote, commit));
  }

  private archive(this: Site) {
    return this.job.engine.archive(this.job.issue.key, this.job.thread.id);
  }

  /** What is pushed is stored too, since a person may force it off the branch. It is the first to go when room is short. */
  private async addition(this: Site, work: Work, base: string) {
    const { mirror } = this;
    const limit = this.workshop.limits.work;
    const pack = async (pushed: string[]) => {
      const { revision, stored } = await this.archive().bundles();
      return { revision, ...(await packAddition(mirror, stored, { work, base, pushed })) };
    };
    await this.fromGitHub(base);
    let addition = await pack([]);
    const tip =
      addition.total > limit && this.job.thread.pull && (await this.fetchTip(this.job.thread.branch));
    const pushed = tip && (await mirror.mergeBase(tip, work.head));
    if (pushed) {
      const { stored } = await this.archive().bundles();
      await this.archive().dropCommits(await filterAncestors(mirror, [pushed], stored.keys()));
      addition = await pack([pushed]);
    }
    if (addition.total > limit) throw new WorkTooLargeError(tooMuchWork(addition.total, limit));
    return addition;
  }
}
