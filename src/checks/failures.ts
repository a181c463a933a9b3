import { formatCount } from "../text/words.ts";
import { type Base, storeRuns } from "./base.ts";
import type { CheckSettings } from "./contract.ts";
import {
  failsOutsideTests,
  listTests,
  mergeRuns,
  readStatuses,
  type Result,
  type Run,
  toTest,
} from "./results.ts";
import { findUnedited } from "./compare/test-source.ts";
import type { FailedBefore, Tree } from "./tree.ts";
import { isSameTest, type Step, type Test } from "./verdict.ts";

/** These run all files in one process, so a test that passes alone may still fail every time among the others. */
const SHARED_PROCESS = ["mocha", "pytest", "unittest", "go", "cargo"];

/** How often something must fail in a row before it counts. What is known to be flaky must fail twice as often. */
export interface Attempts {
  test: number;
  /** For a failure that no test explains. With 1, the caller repeats it and compares it with the base. */
  command: number;
}

/** What the runs of a change show, once flakes and the base's own failures are set aside. */
export interface Findings {
  /** One for each command, with flaky tests as passed. None if the checkout or its `setup` fails. */
  runs: Run[];
  /** The same of the base. Absent where nothing needed it. */
  onBase?: Run[];
  steps: Step[];
  failing: Result[];
  alreadyFailing: Result[];
  flaky: Test[];
}

interface Request {
  settings: CheckSettings;
  change: Tree;
  /** Without it, every failure that repeats counts. */
  base?: Base;
  attempts: Attempts;
  /** The test files that the change adds or edits. */
  testFiles: string[];
  failedBefore?: FailedBefore;
}

/**
 * Runs the checks on a change, and decides which failures are its own. Those have failed, then passed on the base, and
 * then failed again, so that an outage that begins or ends meanwhile is not taken for the change's fault.
 */
export const runChange = (request: Request): Promise<Findings> => new ChangeRuns(request).run();

class ChangeRuns {
  readonly #found: Findings = { runs: [], steps: [], failing: [], alreadyFailing: [], flaky: [] };
  /** The base has run in full since the change first did. */
  #isBaseFresh = false;
  /** The steps that fail, where the base's failures keep them from showing anything about the change. */
  readonly #undecided = new Set<number>();

  constructor(private readonly request: Request) {}

  async run(): Promise<Findings> {
    const { settings, change, base, failedBefore } = this.request;
    const found = this.#found;
    const unprepared = await this.#prepare();
    if (unprepared) return { ...found, steps: [unprepared] };
    const known = await base?.read();
    for (const [step, command] of settings.verify.entries()) {
      const before = failedBefore?.get(step);
      // The first run is the command as it is, unless that is known to stop at a test of the base.
      const keepGoing = listTests(known?.slice(step, step + 1) ?? [], "failed").length > 0;
      let run = await (before
        ? change.repeat(step, before, Boolean(known?.[step]?.runners.length))
        : change.run(step, { keepGoing }));
      if (before && !failsOutsideTests(run)) found.flaky.push({ name: command, file: "" });
      run = await this.#settleTests(step, run);
      if (failsOutsideTests(run) && !found.failing.some((test) => test.step === step)) {
        run = await this.#settleCommand(step, command, run);
      }
      found.runs.push(run);
      found.steps.push(await this.#toStep(step, command, run));
    }
    if (found.steps.every(({ result }) => result === "passed"))
      await storeRuns(settings, change.commit, found.runs);
    return { ...found, onBase: await base?.read() };
  }

  async #prepare(): Promise<Step | undefined> {
    const { change, base, attempts } = this.request;
    const failed = await change.prepare();
    if (!failed || attempts.command === 1) return failed;
    if (await base?.tree.prepare()) return { ...failed, result: "base-fails" };
    await change.close();
    return change.prepare();
  }

  async #getBase(step: number, { now = false } = {}): Promise<Run | undefined> {
    const { base } = this.request;
    if (!base) return undefined;
    const { runs, isFresh } = await base.readOrRun();
    this.#isBaseFresh ||= isFresh;
    if (this.#isBaseFresh || !now) return runs[step];
    this.#isBaseFresh = true;
    return (await base.run())[step];
  }

  #flakesOnBase(test: Test): boolean {
    return this.request.base?.flaky.some((one) => isSameTest(one, toTest(test))) === true;
  }

  #isKnownFlaky(test: Test): boolean {
    const { knownFlaky = [] } = this.request.settings;
    return this.#flakesOnBase(test) || knownFlaky.some((one) => isSameTest(one, toTest(test)));
  }

  /** Sorts the tests that failed into flaky, already failing and failing. Gives the run with the flaky ones as passed. */
  async #settleTests(step: number, first: Run): Promise<Run> {
    const { change, attempts } = this.request;
    const known = first.runners.length > 0 ? await this.#getBase(step) : undefined;
    const failedOnce = new Map(listTests([first], "failed").map((test) => [test.id, test]));
    if (failedOnce.size === 0) return first;

    let run = first;
    const runWhole = async () => {
      await change.close();
      const again = await change.run(step, { keepGoing: true });
      for (const test of listTests([again], "failed")) failedOnce.set(test.id, test);
      run = mergeRuns(run, again);
      return again;
    };
    if (this.#mayHaveStoppedEarly(first, known)) await runWhole();

    const renamed = await this.#findRenamedFailures(run, known);
    const asOnBase = (test: Result) => renamed.get(test.id) ?? test;
    const onBase = await this.#confirmOnBase(step, listTests([run], "failed").map(asOnBase));
    const isOwn = (test: Result) => onBase?.tests.get(asOnBase(test).id)?.status !== "failed";
    const own = listTests([run], "failed").filter(isOwn);
    const factor = own.some((test) => this.#isKnownFlaky(test)) ? 2 : 1;
    const times = factor * (run.runners.includes("junit") ? 2 : attempts.test);
    const { statuses, last } = await change.runUntilPassed(step, own, times - 1);
    const passedAgain = own.filter(({ id }) => statuses.get(id) === "passed");

    // That pass may be owed to the files that the first run left, or to the tests that were left out.
    const sharesProcess = run.runners.some((runner) => SHARED_PROCESS.includes(runner));
    let unsure = passedAgain.filter((test) => !this.#flakesOnBase(test));
    for (let count = 0; count < times && unsure.length > 0; count++) {
      await change.close();
      const getStatus = readStatuses(
        await (sharesProcess ? runWhole() : change.run(step, { only: unsure, keepGoing: true })),
      );
      unsure = unsure.filter((test) => getStatus(test) !== "passed");
    }
    const cleared = passedAgain.filter((test) => !unsure.includes(test));
    // A failed test keeps the rest of a command such as `jest && eslint .` from running.
    if (cleared.length === own.length && !run.passed && !run.keepGoing && !last?.passed) await runWhole();
    run = markPassed(run, cleared, last);
    const failed = listTests([run], "failed");
    const flaky = [...failedOnce.values()].filter(({ id }) => run.tests.get(id)?.status !== "failed");
    this.#found.flaky.push(...flaky.map(toTest));
    this.#found.alreadyFailing.push(...failed.filter((test) => !isOwn(test)));
    const failing = failed.filter(isOwn);
    if (this.#cannotTell(failing, onBase)) this.#undecided.add(step);
    else this.#found.failing.push(...failing);
    // A runner that only writes JUnit XML cannot be made to go on after a test that already fails.
    if (
      failing.length === 0 &&
      !run.passed &&
      !failsOutsideTests(run) &&
      !(await change.reachesLastPart(step))
    )
      this.#undecided.add(step);
    return run;
  }

  /** Whether the runner, or the command, may have ended at a failed test. */
  #mayHaveStoppedEarly(run: Run, onBase: Run | undefined): boolean {
    if (run.keepGoing || run.passed || run.cutShort) return false;
    const files = new Set([...run.tests.values()].map(({ file }) => file));
    return (
      !onBase ||
      listTests([onBase], "passed").some(({ id }) => !run.tests.has(id)) ||
      this.request.testFiles.some((file) => !files.has(file))
    );
  }

  /** A test that already fails is not the change's fault for having got another name. */
  async #findRenamedFailures(run: Run, onBase: Run | undefined): Promise<Map<string, Result>> {
    const { settings, base, change } = this.request;
    if (!base || !onBase) return new Map();
    const listOnlyIn = (one: Run, other: Run) =>
      listTests([one], "failed").filter(({ id }) => !other.tests.has(id));
    return findUnedited(
      settings.mirror,
      { commit: base.commit, tests: listOnlyIn(onBase, run) },
      { commit: change.commit, tests: listOnlyIn(run, onBase) },
    );
  }

  /** Neither a blame nor an excuse may rest on an old result of the base, or on a single failure there. */
  async #confirmOnBase(step: number, failed: Result[]): Promise<Run | undefined> {
    const known = await this.#getBase(step);
    if (!known) return undefined;
    const getStatus = readStatuses(known);
    const unsure = failed.filter(
      (test) => getStatus(test) === "failed" || (getStatus(test) === "passed" && !this.#isBaseFresh),
    );
    await this.request.base?.confirm(step, unsure, 2);
    return this.#getBase(step);
  }

  /** A new test has no pass on the base to rest a blame on. So it is not blamed while the base shows signs of an outage. */
  #cannotTell(failing: Result[], onBase: Run | undefined): boolean {
    if (!onBase || failing.length === 0) return false;
    const getStatus = readStatuses(onBase);
    if (failing.some((test) => getStatus(test) === "passed")) return false;
    const passesNone = listTests([onBase], "passed").length === 0;
    const fails = failsOutsideTests(onBase) || listTests([onBase], "failed").length > 0;
    return (passesNone && fails) || this.request.base?.hasWorsened === true;
  }

  /** For a failure that no test explains. */
  async #settleCommand(step: number, command: string, first: Run): Promise<Run> {
    const { change, attempts } = this.request;
    if (attempts.command === 1) return first;
    const onBase = await this.#getBase(step, { now: true });
    if (onBase && failsOutsideTests(onBase)) return first;
    const asTest = { name: command, file: "" };
    const times = first.cutShort ? 2 : attempts.command * (this.#isKnownFlaky(asTest) ? 2 : 1);
    const repeatUntilPassed = async (limit: number, { isClean }: { isClean: boolean }) => {
      for (let count = 0; count < limit; count++) {
        if (isClean) await change.close();
        const again = await change.repeat(step, first, Boolean(onBase?.runners.length));
        if (!failsOutsideTests(again)) return again;
      }
      return undefined;
    };
    let again = await repeatUntilPassed(times - 1, { isClean: false });
    // That pass may be owed to the files that the first run left.
    if (again && !this.#flakesOnBase(asTest)) again = await repeatUntilPassed(times, { isClean: true });
    if (!again) return first;
    if (!again.plain || first.runners.length === 0) this.#found.flaky.push(asTest);
    return listTests([first], "failed").length > 0
      ? { ...first, passed: true }
      : this.#settleTests(step, again);
  }

  async #toStep(step: number, command: string, run: Run): Promise<Step> {
    const { ending, cutShort, seconds, log, runners } = run;
    const onBase = (await this.request.base?.read())?.[step];
    const failing = this.#found.failing.filter((test) => test.step === step);
    const [passed, failed] = [listTests([run], "passed").length, listTests([run], "failed").length];
    const about = {
      command,
      ending,
      cutShort,
      seconds,
      tests: runners.length > 0 ? passed + failed : undefined,
    };
    if (failing.length > 0 || this.#undecided.has(step)) {
      const result = failing.length > 0 ? "failed" : "base-fails";
      return { ...about, result, log, ending: run.passed ? formatCount(failed, "failed test") : ending };
    }
    if (failsOutsideTests(run)) {
      const isAsOnBase =
        onBase && failsOutsideTests(onBase) && (run.tests.size > 0 || onBase.tests.size === 0);
      return { ...about, log, result: isAsOnBase ? "base-fails" : "failed" };
    }
    // When all tests fail on both, nothing shows that the change works.
    if (failed > 0 && passed === 0) return { ...about, log, result: "base-fails", ending: "no test passed" };
    return { ...about, log: "", result: "passed" };
  }
}

/** `rerun` has the tests of a file that failed to load only at first. */
function markPassed(run: Run, flaky: Result[], rerun: Run | undefined): Run {
  const tests = new Map([...(rerun?.tests ?? []), ...run.tests]);
  for (const test of flaky) {
    if (test.name === "") tests.delete(test.id);
    else tests.set(test.id, { ...test, status: "passed" });
  }
  const marked = { ...run, tests };
  // Otherwise an exit code that the flaky tests explain would look like another failure.
  const isExplained = !failsOutsideTests(run) && listTests([marked], "failed").length === 0;
  return { ...marked, passed: run.passed || isExplained };
}
