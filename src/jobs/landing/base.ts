import { fetchRequirements, isOwnCheck } from "../../github/ci/checks.ts";
import type { RequiredCheck } from "../../github/ci/rules.ts";
import { answersMergeGroups } from "../../github/pulls/merge-groups.ts";
import { fetchMergePolicy } from "../../github/pulls/merge-rules.ts";
import { getQueue } from "../../threads/repository/landings.ts";
import type { QueueChange } from "../../threads/repository/queue/changes.ts";
import type { Queue } from "../../threads/repository/queue/documents.ts";
import type { BaseRules } from "../../threads/repository/queue/judge-readiness.ts";
import { noSuchBase } from "../../threads/wording/notices.ts";
import { type Job, NeedsHumanError, type RepositoryJob } from "../job.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";
import { isInHistory } from "../work/commits.ts";

type Rules = BaseRules & { required: RequiredCheck[] };

/** A branch that PRs land on, as one job sees it. */
export class LandingBase<Own extends Job = Job> {
  protected rules?: Promise<Rules>;

  constructor(
    readonly job: Own,
    readonly repo: RepoMirror,
    public settings: RepoSettings,
    readonly branch: string,
  ) {}

  /** Read once for all PRs. `pull` is any PR into the branch. */
  fetchRules(pull: number): Promise<Rules> {
    const { repository } = this.repo;
    const read = async () => {
      const policy = await fetchMergePolicy(repository, this.branch, pull);
      const required = await fetchRequirements(repository, this.branch);
      const wantsOurChecks = policy.queue && required.some(({ name }) => isOwnCheck(name));
      return {
        ...policy,
        required,
        isQueueUnanswered: wantsOurChecks && !(await answersMergeGroups(repository)),
      };
    };
    return (this.rules ??= read());
  }

  async fetchTip(): Promise<string> {
    const tip = await this.repo.fetchTip(this.branch);
    if (!tip) throw new NeedsHumanError(noSuchBase(this.branch, this.settings.config));
    return tip;
  }
}

/** The same for the job of the branch's queue, which alone moves that queue on. */
export class QueueBase extends LandingBase<RepositoryJob> {
  get queue(): Queue | undefined {
    return getQueue(this.job.document, this.branch);
  }

  change(change: QueueChange): Promise<void> {
    return this.job.dispatch({ type: "queue-changed", base: this.branch, change });
  }

  /** The config and the rules may have changed during a merge or a run of the checks. */
  async readAgain(): Promise<void> {
    this.settings = await this.repo.fetchSettings();
    this.rules = undefined;
  }

  /** Tells the queue if the base has moved, and returns whether it has. */
  async noteTip(queue: Queue): Promise<boolean> {
    const tip = await this.fetchTip();
    if (tip === queue.tip) return false;
    const [first] = queue.round?.pulls ?? [];
    const keepsRound =
      first &&
      (await this.fetchRules(first.number)).queue &&
      (await isInHistory(this.repo.mirror, queue.tip, tip));
    await this.change({ kind: "base-seen", tip, keepsRound });
    return true;
  }
}
