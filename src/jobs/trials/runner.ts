import type { Outcome, SearchRequest, Trial } from "../../merge/search/contract.ts";
import type { RepositoryDocument } from "../../threads/repository/decide.ts";
import { isOpen, listTrialOwners, listTrials, type StoredTrial } from "../../threads/repository/trials.ts";
import { digest } from "../digest.ts";
import { type RepositoryJob, STOPPING } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { NotRunError, WaitingError } from "./errors.ts";
import { buildRequest, dispatchTrialEvent, resultSchema, type TrialSettings } from "./request.ts";
import { whileWatching } from "./watch.ts";

/** How many trials one search has at once: on workers, and as branches for CI. */
const MAX_JOBS = { commands: 8, ci: 4, none: 1 };

/**
 * A job that has asked for nothing and heard nothing for `stay` milliseconds ends, and comes back after `wait`. It
 * stays for workers, since starting again costs requests. CI takes long, and the end of its trial wakes the job.
 */
const WAITS_MS = { workers: { stay: 15 * 60_000, wait: 0 }, ci: { stay: 200, wait: 10 * 60_000 } };

type RunTrial = (trial: Trial, signal?: AbortSignal) => Promise<Outcome>;
type Trials = { run: RunTrial } & Pick<SearchRequest, "jobs" | "finished">;

/**
 * Gives `use` the means to have workers run the trials of one search or landing. Each outcome is stored, and trials go
 * on without this job, so a job that starts again after a wait or a crash repeats none.
 */
export async function withTrials<Result>(
  job: RepositoryJob,
  repo: RepoMirror,
  settings: TrialSettings,
  use: (trials: Trials) => Promise<Result>,
): Promise<Result> {
  const stored = listTrials(await job.readRepository(), settings.owner);
  const jobs = stored.find((one) => one.jobs)?.jobs ?? (await countJobs(job, settings));
  const finished: Trials["finished"] = [];
  for (const { key, result } of stored) {
    const end = result ? await job.engine.attachments.get(result, resultSchema) : undefined;
    if (end && "outcome" in end)
      finished.push({ key: key.slice(key.indexOf(":") + 1), outcome: end.outcome });
  }
  return job.interruptible((signal) => {
    const runner = new Runner(job, repo, { ...settings, jobs }, signal);
    return whileWatching(job, runner.look, async (lookAgain) => {
      const run: RunTrial = (trial, own) => runner.run(trial, lookAgain, own);
      const result = await use({ run, jobs, finished }).finally(runner.close);
      await runner.cancelRest(listTrials(await job.readRepository(), settings.owner));
      return result;
    });
  });
}

async function countJobs({ engine }: RepositoryJob, { method, config }: TrialSettings): Promise<number> {
  if (method.kind !== "commands") return MAX_JOBS[method.kind];
  const slots = (await engine.registry.workers())
    .filter(({ tags, paused }) => !paused && config["runs-on"].every((tag) => tags.includes(tag)))
    .reduce((sum, { concurrency }) => sum + concurrency, 0);
  return Math.max(1, Math.min(MAX_JOBS.commands, slots));
}

class Runner {
  /** By key, those who wait for the attachment of a result. */
  readonly #waiting = new Map<string, (result: string) => void>();
  readonly #wanted = new Set<string>();
  readonly #counts = new Map<string, number>();
  /** Aborts when this try ends, which cancels no trial. */
  readonly #leaving = new AbortController();
  /** Trials are stored in the order in which they are asked for, since the first matters most. */
  #asking: Promise<unknown> = Promise.resolve();
  #timer?: NodeJS.Timeout;

  constructor(
    private readonly job: RepositoryJob,
    private readonly repo: RepoMirror,
    private readonly settings: TrialSettings & { jobs: number },
    private readonly interrupted: AbortSignal,
  ) {}

  async run(trial: Trial, lookAgain: () => void, own?: AbortSignal): Promise<Outcome> {
    const { method } = this.settings;
    if (method.kind === "none") throw new NotRunError(method.why);
    const count = (this.#counts.get(trial.tree) ?? 0) + 1;
    this.#counts.set(trial.tree, count);
    const key = `${trial.tree}:${trial.key ?? count}`;
    this.#wanted.add(key);
    const left = AbortSignal.any([this.#leaving.signal, this.interrupted]);
    const signal = own ? AbortSignal.any([left, own]) : left;
    try {
      const asked = this.#asking.then(() => (signal.aborted ? undefined : this.#ask(trial, key)));
      this.#asking = asked.catch(() => {});
      await asked;
      signal.throwIfAborted();
      const result = await new Promise<string>((resolve, reject) => {
        signal.addEventListener("abort", () => reject(signal.reason), { once: true });
        this.#waiting.set(key, resolve);
        this.#restartTimer();
        lookAgain();
      });
      const end = await this.job.engine.attachments.get(result, resultSchema);
      if (end && "outcome" in end) return end.outcome;
      if (end && "notRun" in end) throw new NotRunError(end.notRun);
      await this.#cancel([key]);
      throw new Error(end?.error ?? "The result of a trial is no longer stored.");
    } catch (error) {
      if (own?.aborted && !left.aborted) await this.#cancel([key]);
      // The search will abort the other trials, but the next try needs them.
      else if (!(error instanceof NotRunError)) this.#leaving.abort(error);
      throw error;
    } finally {
      this.#wanted.delete(key);
      this.#waiting.delete(key);
      this.#restartTimer();
    }
  }

  look = async (document: RepositoryDocument) => {
    const { owner } = this.settings;
    for (const { key, result } of listTrials(document, owner)) if (result) this.#waiting.get(key)?.(result);
    // A worker that drains may be the only one, and it takes no more trials.
    const own = (await this.job.engine.registry.workers()).find(({ name }) => name === this.repo.worker.name);
    if (own?.paused === STOPPING || !listTrialOwners(document).includes(owner))
      this.#leaving.abort(new WaitingError(0));
  };

  close = () => {
    this.#leaving.abort();
    clearTimeout(this.#timer);
  };

  /** An earlier try may have asked for trials that this one does without. A search asks for all that it wants at once. */
  async cancelRest(own: StoredTrial[]): Promise<void> {
    const rest = own.filter((one) => isOpen(one) && one.request && !this.#wanted.has(one.key));
    if (rest.length > 0) await this.#cancel(rest.map(({ key }) => key));
  }

  async #ask(trial: Trial, key: string): Promise<void> {
    const { job, repo, settings } = this;
    const { owner, jobs, method, base, config } = settings;
    const tags = config["runs-on"];
    const own = listTrials(await job.readRepository(), owner);
    const stored = own.find((one) => one.key === key && (one.request ?? one.result));
    if (stored?.result) return;
    await this.cancelRest(own);
    if (stored) {
      // Its effect is dropped while the App has no access, and no worker may have the tags of an earlier config.
      const effect = { type: "trial", installation: job.installation, tree: trial.tree } as const;
      if (stored.tags?.join() === tags.join() && (await job.engine.isPending(job.claim.key, effect))) return;
      return job.dispatch({ type: "trial-asked", trial: { ...stored, tags } });
    }

    const request = await buildRequest(job, repo, settings, trial);
    const id = await job.engine.attachments.add(request);
    const asked = {
      owner,
      key,
      jobs,
      request: id,
      tags,
      yardstick: trial.only || trial.ahead ? undefined : digest([method, base]).slice(0, 16),
      isFresh: trial.fresh || trial.repeat || undefined,
      ...(method.kind === "ci" && { commit: request.trial.commit, wake: job.claim.effect }),
    };
    // This worker has the commits. Further trials go where most slots are free.
    const prefers = this.#waiting.size === 0 || trial.ahead ? repo.worker.name : undefined;
    await dispatchTrialEvent(job, { type: "trial-asked", trial: asked, prefers }, id);
  }

  #cancel(keys: string[]) {
    return dispatchTrialEvent(this.job, { type: "trials-removed", owners: [this.settings.owner], keys });
  }

  #restartTimer() {
    clearTimeout(this.#timer);
    if (this.#waiting.size === 0 || this.#leaving.signal.aborted) return;
    const { stay, wait } = WAITS_MS[this.settings.method.kind === "ci" ? "ci" : "workers"];
    this.#timer = setTimeout(() => {
      if (this.#waiting.size === this.#wanted.size) this.#leaving.abort(new WaitingError(wait));
    }, stay);
  }
}
