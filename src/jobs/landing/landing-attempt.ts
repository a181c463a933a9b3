import { MERGE_LAG_MS } from "../../github/pulls/merges.ts";
import { fetchMergePolicy, type MergePolicy } from "../../github/pulls/merge-rules.ts";
import type { PullRequest } from "../../github/pulls/pulls.ts";
import type { Outcome } from "../../merge/search/contract.ts";
import type { TrackedPull } from "../../threads/repository/batch.ts";
import { getLandingOwner, type Landing, MAX_WAIT_MS } from "../../threads/repository/landings.ts";
import { STOP_REASONS, waiting } from "../../threads/wording/repository/landing.ts";
import { fetchVerifyMethod, WaitingError, withTrialRunner } from "../batches/trials.ts";
import { openOutcomeCache } from "../deliver/outcomes.ts";
import { NeedsHumanError, type RepositoryJob } from "../job.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";

/** Webhooks wake a landing at once. It also polls, less often the longer it waits. */
const POLL_MS = { min: 2000, max: 10 * 60_000 };
const MIN_LAG_POLL_MS = 250;
const MAX_ANNOUNCED_WAITS = 10;
/** A set must fail this often in a row to stop its landing, so that a flake seldom does. */
const FAILURES_TO_STOP = 3;

/** Something that a landing waits for. If the text can change, `topic` identifies it and `until` is its deadline. */
export type Wait = string | { topic: string; text: string; until: number };

/** One try at a landing. Changes to `landing` are lost unless `save` is called. */
export class LandingAttempt {
  #policy?: MergePolicy;

  constructor(
    readonly job: RepositoryJob,
    readonly repo: RepoMirror,
    readonly settings: RepoSettings,
    readonly landing: Landing,
  ) {}

  /** The base's rules, read once in each try. */
  async fetchPolicy(): Promise<MergePolicy> {
    const { base, pulls } = this.landing;
    return (this.#policy ??= await fetchMergePolicy(this.repo.repository, base, pulls[0]?.number ?? 0));
  }

  /** Throws if someone has asked to stop, so call it before anything that cannot be undone. */
  async save(say?: string) {
    const { job } = this;
    await job.dispatch({ type: "landing-saved", landing: this.landing, say });
    const by = job.document?.landings.find(({ id }) => id === this.landing.id)?.stoppedBy;
    if (by) throw new NeedsHumanError(STOP_REASONS.asked(by));
  }

  /** Call it just before sending a merge. Throws if someone has asked to stop. */
  async saveAsSent(entry: Landing["pulls"][number]) {
    const earlier = entry.mergeSentAt;
    entry.mergeSentAt = await this.job.engine.now();
    await this.save().catch((error: unknown) => {
      entry.mergeSentAt = earlier;
      throw error;
    });
  }

  /** Ends this try. Each reason for waiting is posted once. */
  async wait(waits: Wait[]): Promise<never> {
    const { said, startedAt } = this.landing;
    const now = await this.job.engine.now();
    if (now - startedAt > MAX_WAIT_MS) throw new NeedsHumanError(STOP_REASONS.tooLong);
    const all = waits.map((one) =>
      typeof one === "string" ? { topic: one, text: one, until: Infinity } : one,
    );
    const unannounced = all.map(({ topic }) => topic).filter((topic) => !said.includes(topic));
    if (unannounced.length > 0 && said.length < MAX_ANNOUNCED_WAITS) {
      said.push(...unannounced);
      await this.save(waiting(all.map(({ text }) => text)));
    }
    const poll = Math.min(POLL_MS.max, Math.max(POLL_MS.min, (now - startedAt) / 5));
    throw new WaitingError(Math.min(poll, ...all.map(({ until }) => until - now)));
  }

  /** Call it when a PR seems merged and GitHub does not confirm it. Ends this try, until GitHub has had time to catch up. */
  async allowForLag(entry: LandingEntry): Promise<void> {
    const now = await this.job.engine.now();
    if (entry.doubtedAt === undefined) {
      entry.doubtedAt = now;
      await this.save();
    }
    const waited = now - entry.doubtedAt;
    if (waited < MERGE_LAG_MS) throw new WaitingError(Math.max(MIN_LAG_POLL_MS, waited / 2));
  }

  /** Stops the landing if the base has moved, unless that is a merge of its own that GitHub does not show yet. */
  async requireTip() {
    const { repo, landing } = this;
    const tip = await repo.fetchTip(landing.base);
    if (tip === landing.tip) return;
    const tree = tip && (await repo.mirror.tree(tip));
    const cause = (landing.integration ? [landing.integration] : landing.pulls).find(
      (entry) => !entry.merged && (entry.mergeSentAt !== undefined || entry.tree === tree),
    );
    if (cause) await this.allowForLag(cause);
    throw new NeedsHumanError(STOP_REASONS.baseMoved(landing.base, tip ?? ""));
  }

  /** Reuses a cached pass in which no test failed. Anything else is run again, since someone has asked to land. */
  async verify(commit: string): Promise<Outcome & { tree: string }> {
    const { job, repo, settings, landing } = this;
    const method = await fetchVerifyMethod(repo.repository, settings, landing.base);
    const tree = await repo.mirror.tree(commit);
    const cache = openOutcomeCache(job, method, landing.base, Infinity);
    const base = { branch: landing.base, commit: landing.firstTip ?? landing.tip };
    const trials = {
      owner: getLandingOwner(landing),
      method,
      base,
      config: settings.config,
      members: landing.pulls,
    };
    const names = landing.pulls.map(({ number }) => String(number));
    const outcome =
      (await cache.get(tree)) ??
      (await withTrialRunner(job, repo, trials, async (run) => {
        for (let failures = 0; ;) {
          const last = await run({ commit, tree, names, repeat: failures > 0 });
          failures += last.failures ?? 1;
          if (last.passed || last.weakened || last.cutShort || failures >= FAILURES_TO_STOP) return last;
        }
      }));
    if (outcome.passed) await cache.set(tree, outcome);
    return { ...outcome, tree };
  }
}

export type LandingEntry = Landing["pulls"][number];
export type LandingPull = PullRequest & Pick<TrackedPull, "issue" | "thread"> & { entry: LandingEntry };
