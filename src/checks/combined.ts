import { cut } from "../text/cut.ts";
import type { Mirror } from "../worktrees/contract.ts";
import { type Combination, findInUnacceptedDiffs, findInUnacceptedRuns } from "./accepted.ts";
import { Base } from "./base.ts";
import { listRemovedAsTests } from "./compare/by-file.ts";
import { listMissing } from "./compare/by-test.ts";
import type { CheckSettings } from "./contract.ts";
import { findChangedChecks } from "./definition/changed.ts";
import { compareRuns, hasRunner, listWrittenTestFiles, weighDiff } from "./evidence.ts";
import { runChange, type Findings } from "./failures.ts";
import { leaveToCi, listDifferences } from "./left-to-ci.ts";
import { failsOutsideTests, listTests, readAllStatuses, type Run, toTests } from "./results.ts";
import { recogniseTestFiles } from "./compare/test-files.ts";
import { Tree, withTree } from "./tree.ts";
import { formatTest, MAX_LOG_LENGTH, type Step, type Test, type TrialResult } from "./verdict.ts";

const MAX_NAMED = 20;

interface TrialRequest extends Combination {
  /** This tree has just failed, and someone may be blamed for it. */
  repeat: boolean;
  /** A phrase for a log. */
  purpose: string;
  /** Ends this trial, which then throws, and no other. */
  signal?: AbortSignal;
}

/** Judges trees that combine branches with one base, by the rules that hold for a single change. The caller closes it. */
export class CombinedChecks {
  /** What the runs have shown of the repository's tests. */
  readonly seen: { flaky: Test[]; failing?: Test[] } = { flaky: [] };
  /** From the first trial on, these lack the checks that are left to CI. */
  settings: CheckSettings;
  #base?: Base;
  /** By commit, the commands that failed with no result of any test. */
  readonly #failedBefore = new Map<string, Map<number, Run>>();
  readonly #dropped = new Map<string, Promise<Test[]>>();

  /** With no `base`, nothing is compared: a tree passes only if all its tests do. */
  constructor(
    private readonly all: CheckSettings,
    private readonly baseCommit?: string,
  ) {
    this.settings = all;
  }

  async check(trial: TrialRequest): Promise<TrialResult> {
    const { commit, repeat } = trial;
    if (!this.#base && this.baseCommit !== undefined) {
      this.settings = await leaveToCi(this.all, this.baseCommit);
      this.#base = new Base(this.settings, this.baseCommit);
    }
    const base = this.#base;
    const { mirror } = this.settings;
    if (base && (await mirror.tree(base.commit)) === (await mirror.tree(commit)))
      return this.#checkBase(base, repeat);

    const checksChanged = base
      ? await findInUnacceptedDiffs(mirror, base.commit, trial, (from, to) =>
          this.#findChangedChecks(from, to),
        )
      : [];
    if (checksChanged.length > 0) return weakened("It changes what the checks run, in:", checksChanged);
    const attempts = repeat ? 4 : 2;
    const found = await this.#run(commit, trial.purpose, attempts);
    if (found.steps.some(({ result }) => result !== "passed")) {
      const failures =
        found.failing.length > 0 && !found.runs.some(({ runners }) => runners.includes("junit"));
      return { ...toFailure(found.steps, toTests(found.failing)), failures: failures ? attempts : undefined };
    }
    this.#dropped.set(commit, this.#listDropped(commit, found.runs));
    const findDropped = async (one: string) => (await this.#findDropped(one)).map(formatTest);
    const dropped = base ? await findInUnacceptedRuns(mirror, base.commit, trial, findDropped) : [];
    if (dropped.length > 0) return weakened("These tests pass on the base, and no longer run:", dropped);
    if (hasRunner(found.runs) && listTests(found.runs, "passed").length === 0)
      return { passed: false, log: "No test ran." };
    const leftToCi = listDifferences(this.settings).leftToCi?.map(({ step }) => step);
    return { passed: true, log: "", excused: found.alreadyFailing.length > 0 || undefined, leftToCi };
  }

  close = async () => this.#base?.tree.close();

  /** The tests that fail on the base are its own, and hold no one back. */
  async #checkBase(base: Base, repeat: boolean): Promise<TrialResult> {
    const runs = await base.run({ times: 1, repeat });
    if (!runs.some(failsOutsideTests)) this.seen.failing = toTests(listTests(runs, "failed"));
    const passesNone = hasRunner(runs) && listTests(runs, "passed").length === 0;
    const unprepared = await base.tree.prepare();
    const steps = runs.flatMap((run, step): Step | [] => {
      if (!failsOutsideTests(run) && !(passesNone && run.runners.length > 0)) return [];
      const ending = failsOutsideTests(run) ? run.ending : `no test ${run.tests.size > 0 ? "passed" : "ran"}`;
      return {
        ...run,
        tests: undefined,
        ending,
        command: this.settings.verify[step] ?? "",
        result: "failed",
      };
    });
    return steps.length > 0 ? toFailure(unprepared ? [unprepared] : steps, []) : { passed: true, log: "" };
  }

  async #run(commit: string, purpose: string, attempts: number): Promise<Findings> {
    const { settings } = this;
    const base = this.#base;
    const testFiles = base ? listWrittenTestFiles(await settings.mirror.changes(base.commit, commit)) : [];
    const knownFlaky = [...(settings.knownFlaky ?? []), ...this.seen.flaky];
    const found = await withTree(new Tree(settings, commit, purpose), (change) =>
      runChange({
        settings: { ...settings, knownFlaky },
        change,
        base,
        attempts: { test: attempts, command: 1 },
        testFiles,
        failedBefore: this.#failedBefore.get(commit),
      }),
    );
    const unexplained = [...found.runs.entries()].filter(
      ([, run]) => failsOutsideTests(run) && run.tests.size === 0,
    );
    this.#failedBefore.set(commit, new Map(unexplained));
    this.seen.flaky.push(...found.flaky);
    if (found.alreadyFailing.length > 0) this.seen.failing = toTests(found.alreadyFailing);
    return found;
  }

  async #findChangedChecks(base: string, commit: string): Promise<string[]> {
    const { mirror, verify: commands, fromCi } = this.all;
    const changes = await mirror.changes(base, commit);
    const isTest = recogniseTestFiles(await this.#base?.read());
    return findChangedChecks({
      mirror,
      base,
      commit,
      changes,
      commands,
      fromCi: Boolean(fromCi?.length),
      isTest,
    });
  }

  async #findDropped(commit: string): Promise<Test[]> {
    const tree = await this.settings.mirror.tree(commit);
    const dropped =
      this.#dropped.get(commit) ??
      this.#dropped.get(tree) ??
      this.#run(commit, "the accepted changes", 2).then(({ runs }) => this.#listDropped(commit, runs));
    this.#dropped.set(tree, dropped);
    return dropped;
  }

  /** Only a tree that lacks tests needs the runs that tell a rename from a deletion. */
  async #listDropped(commit: string, runs: Run[]): Promise<Test[]> {
    const { settings } = this;
    const base = this.#base;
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

function listNames(lead: string, names: string[]): string {
  const rest = names.length > MAX_NAMED ? [`and ${names.length - MAX_NAMED} more`] : [];
  return [lead, ...[...names.slice(0, MAX_NAMED), ...rest].map((name) => `  ${name}`)].join("\n");
}

const weakened = (lead: string, names: string[]) => ({
  passed: false,
  weakened: true,
  log: listNames(lead, names),
});

/** The failed tests come last, where no cut removes them. */
function toFailure(steps: Step[], failing: Test[]): TrialResult {
  const failed = steps.filter(({ result }) => result !== "passed");
  const parts = failed.map(({ command, ending, log }) => `$ ${command}\n${log.trimEnd()}\n(${ending})`);
  if (failing.length > 0) parts.push(listNames("Failed tests:", failing.map(formatTest)));
  const log = cut(parts.join("\n\n"), MAX_LOG_LENGTH, "end");
  return { passed: false, log, cutShort: failed.some(({ cutShort }) => cutShort) };
}
