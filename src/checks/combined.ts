import { formatCount } from "../text/words.ts";
import type { Mirror } from "../worktrees/contract.ts";
import { type Combination, findInUnacceptedDiffs, findInUnacceptedRuns } from "./accepted.ts";
import { Base } from "./base.ts";
import { listRemovedAsTests } from "./compare/by-file.ts";
import { listMissing } from "./compare/by-test.ts";
import type { CheckSettings } from "./contract.ts";
import { compareRuns, hasRunner, listWrittenTestFiles, weighDiff } from "./evidence.ts";
import { runChange, type Findings } from "./failures.ts";
import { leaveToCi, listDifferences } from "./left-to-ci.ts";
import { failsOutsideTests, listTests, readAllStatuses, type Run, toTest, toTests } from "./results.ts";
import { recogniseTestFiles } from "./compare/test-files.ts";
import { listRunnable, runSingly } from "./singly.ts";
import { Tree, withTree } from "./tree.ts";
import { listUnexplained, toFailedBefore, toFailedStep, toFailure, weakened } from "./trial-result.ts";
import {
  type FailedTest,
  formatTest,
  isSameTest,
  type Step,
  type Test,
  type TrialResult,
} from "./verdict.ts";

/** How many times in a row a test must fail within a trial. A first run of only some tests is a guide, and takes one. */
const ATTEMPTS = { first: 2, repeat: 4, singly: 5 };

interface TrialRequest extends Combination, Pick<TrialResult, "unexplained"> {
  /** This tree has just failed, and someone may be blamed for it. */
  repeat: boolean;
  /** A phrase for a log. */
  purpose: string;
  /** Run only these tests. */
  only?: FailedTest[];
  /** For the base: results that are known may answer. */
  ahead?: boolean;
  /** Ends this trial, which then throws, and no other. */
  signal?: AbortSignal;
}

/** What one trial works with. An idle one is used again, with the checkout of the base that it has. */
interface Slot {
  settings: CheckSettings;
  base?: Base;
  abort: AbortController;
}

/**
 * Judges trees that combine branches with one base, by the rules that hold for a single change. Trials may run at once.
 * The caller closes it once they have ended.
 */
export class CombinedChecks {
  /** What the runs have shown of the repository's tests. */
  readonly seen: { flaky: Test[]; failing?: Test[] } = { flaky: [] };
  /** From the first trial on, these lack the checks that are left to CI. */
  settings: CheckSettings;
  #reduced?: Promise<CheckSettings>;
  readonly #idle: Slot[] = [];
  /** By tree. */
  readonly #dropped = new Map<string, Test[]>();

  /** With no `base`, nothing is compared: a tree passes only if all its tests do. */
  constructor(
    private readonly all: CheckSettings,
    private readonly baseCommit?: string,
  ) {
    this.settings = all;
  }

  async check(trial: TrialRequest): Promise<TrialResult> {
    const { signal, only } = trial;
    const slot = this.#idle.pop() ?? (await this.#openSlot());
    const abort = () => slot.abort.abort(signal?.reason);
    signal?.addEventListener("abort", abort);
    try {
      signal?.throwIfAborted();
      return await (only ? this.#checkSome(slot, trial, only) : this.#checkAll(slot, trial));
    } finally {
      signal?.removeEventListener("abort", abort);
      if (slot.abort.signal.aborted) await slot.base?.tree.close();
      else this.#idle.push(slot);
    }
  }

  close = async () => {
    for (const { base } of this.#idle) await base?.tree.close();
  };

  async #openSlot(): Promise<Slot> {
    const { all, baseCommit } = this;
    if (baseCommit !== undefined) this.settings = await (this.#reduced ??= leaveToCi(all, baseCommit));
    const abort = new AbortController();
    const settings: CheckSettings = {
      ...this.settings,
      openCheckout: (commit, purpose) => all.openCheckout(commit, purpose, abort.signal),
    };
    return { settings, abort, base: baseCommit === undefined ? undefined : new Base(settings, baseCommit) };
  }

  async #checkSome({ settings }: Slot, trial: TrialRequest, only: FailedTest[]): Promise<TrialResult> {
    const flaky = [...(settings.knownFlaky ?? []), ...this.seen.flaky];
    const isFlaky = only.some((test) => flaky.some((one) => isSameTest(one, toTest(test))));
    const attempts = trial.repeat ? ATTEMPTS.singly * (isFlaky ? 2 : 1) : 1;
    const { passed, failing, failures, runs } = await runSingly(settings, { ...trial, only, attempts });
    if (failing.length === 0) return { passed: passed === only.length, log: "", failing };
    // The hooks have kept the failed tests out of the exit code.
    const steps = [...runs].map(([step, run]) => ({
      ...toFailedStep(settings, step, run),
      ending: formatCount(listTests([run], "failed").length, "failed test"),
    }));
    return { ...toFailure(steps, failing.map(toTest)), failing, failures };
  }

  async #checkAll(slot: Slot, trial: TrialRequest): Promise<TrialResult> {
    const { settings, base } = slot;
    const { mirror } = settings;
    const { commit } = trial;
    const tree = await mirror.tree(commit);
    if (base && (await mirror.tree(base.commit)) === tree) return this.#checkBase(base, trial);

    const checksChanged = base
      ? await findInUnacceptedDiffs(mirror, base.commit, trial, (from, to) =>
          this.#findChangedChecks(base, from, to),
        )
      : [];
    if (checksChanged.length > 0) return weakened("It changes what the checks run, in:", checksChanged);
    const attempts = trial.repeat ? ATTEMPTS.repeat : ATTEMPTS.first;
    const found = await this.#run(slot, trial, attempts);
    if (found.steps.some(({ result }) => result !== "passed")) {
      const failures =
        found.failing.length > 0 && !found.runs.some(({ runners }) => runners.includes("junit"));
      return {
        ...toFailure(found.steps, toTests(found.failing)),
        failures: failures ? attempts : undefined,
        failing: await listRunnable(settings, commit, found.failing, found.runs),
        unexplained: listUnexplained(found.runs),
      };
    }
    this.#dropped.set(tree, await listDropped(slot, commit, found.runs));
    const findDropped = async (one: string) => (await this.#findDropped(slot, one)).map(formatTest);
    const dropped = base ? await findInUnacceptedRuns(mirror, base.commit, trial, findDropped) : [];
    if (dropped.length > 0) return weakened("These tests pass on the base, and no longer run:", dropped);
    if (hasRunner(found.runs) && listTests(found.runs, "passed").length === 0)
      return { passed: false, log: "No test ran." };
    const leftToCi = listDifferences(settings).leftToCi?.map(({ step }) => step);
    return { passed: true, log: "", excused: found.alreadyFailing.length > 0 || undefined, leftToCi };
  }

  /** The tests that fail on the base are its own, and hold no one back. */
  async #checkBase(base: Base, trial: TrialRequest): Promise<TrialResult> {
    const options = { times: 1, failedBefore: toFailedBefore(trial) };
    const runs = trial.ahead ? (await base.readOrRun(options)).runs : await base.run(options);
    if (!runs.some(failsOutsideTests)) this.seen.failing = toTests(listTests(runs, "failed"));
    const passesNone = hasRunner(runs) && listTests(runs, "passed").length === 0;
    const steps = runs.flatMap((run, step): Step | [] => {
      if (!failsOutsideTests(run) && !(passesNone && run.runners.length > 0)) return [];
      const ending = failsOutsideTests(run) ? run.ending : `no test ${run.tests.size > 0 ? "passed" : "ran"}`;
      return { ...toFailedStep(this.settings, step, run), ending };
    });
    const excused = listTests(runs, "failed").length > 0 || undefined;
    if (steps.length === 0) return { passed: true, log: "", excused };
    const unprepared = await base.tree.prepare();
    return { ...toFailure(unprepared ? [unprepared] : steps, []), unexplained: listUnexplained(runs) };
  }

  async #run(
    { settings, base }: Slot,
    trial: Pick<TrialRequest, "commit" | "purpose" | "unexplained">,
    attempts: number,
  ): Promise<Findings> {
    const { commit, purpose } = trial;
    const testFiles = base ? listWrittenTestFiles(await settings.mirror.changes(base.commit, commit)) : [];
    const knownFlaky = [...(settings.knownFlaky ?? []), ...this.seen.flaky];
    const found = await withTree(new Tree(settings, commit, purpose), (change) =>
      runChange({
        settings: { ...settings, knownFlaky },
        change,
        base,
        attempts: { test: attempts, command: 1 },
        testFiles,
        failedBefore: toFailedBefore(trial),
      }),
    );
    this.seen.flaky.push(...found.flaky);
    if (found.alreadyFailing.length > 0) this.seen.failing = toTests(found.alreadyFailing);
    return found;
  }

  async #findChangedChecks(known: Base, base: string, commit: string): Promise<string[]> {
    const { mirror, verify: commands, fromCi } = this.all;
    const changes = await mirror.changes(base, commit);
    const isTest = recogniseTestFiles(await known.read());
    const request = { mirror, base, commit, changes, commands, isTest };
    const { findChangedChecks } = await import("./definition/changed.ts");
    return findChangedChecks({ ...request, fromCi: Boolean(fromCi?.length) });
  }

  async #findDropped(slot: Slot, commit: string): Promise<Test[]> {
    const tree = await slot.settings.mirror.tree(commit);
    const known = this.#dropped.get(tree);
    if (known) return known;
    const { runs } = await this.#run(slot, { commit, purpose: "the accepted changes" }, ATTEMPTS.first);
    const dropped = await listDropped(slot, commit, runs);
    this.#dropped.set(tree, dropped);
    return dropped;
  }
}

/** Only a tree that lacks tests needs the runs that tell a rename from a deletion. */
async function listDropped({ settings, base }: Slot, commit: string, runs: Run[]): Promise<Test[]> {
  if (!base) return [];
  const changes = await settings.mirror.changes(base.commit, commit);
  const onBase = (await base.read()) ?? [];
  const getStatus = readAllStatuses(runs);
  const lacksFailed = listTests(onBase, "failed").some((test) =>
    ["absent", "skipped"].includes(getStatus(test)),
  );
  if (!lacksFailed && listMissing({ runs, onBase }).length + listRemovedAsTests(changes).length === 0)
    return [];
  return (await compareRuns({ settings, base, commit, changes, runs })).dropped ?? [];
}

/** For a repository whose own CI is its checks. A tree passes if its diff does not weaken them. */
export async function checkDiff(mirror: Mirror, base: string, trial: TrialRequest): Promise<TrialResult> {
  const files = await findInUnacceptedDiffs(mirror, base, trial, async (from, to) => {
    const { dropped, checksChanged } = await weighDiff(mirror, from, to);
    return [...dropped.map(formatTest), ...checksChanged];
  });
  return files.length > 0
    ? weakened("It deletes tests, or changes what CI runs, in:", files)
    : { passed: true, log: "" };
}
