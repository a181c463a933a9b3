import type { CheckSettings } from "./contract.ts";
import {
  failsOutsideTests,
  fromStored,
  readStatuses,
  type Result,
  type Run,
  toStored,
  toTest,
} from "./results.ts";
import { type FailedBefore, Tree } from "./tree.ts";
import type { Test } from "./verdict.ts";

interface BaseOptions {
  /** A command that fails for a reason other than its tests runs up to this many times. */
  times?: number;
  failedBefore?: FailedBefore;
}

/** What the checks give on a commit that changes are compared with. They run once for each tree. */
export class Base {
  readonly tree: Tree;
  /** The tests, and the commands, that both passed and failed here. */
  readonly flaky: Test[] = [];
  /** A test that once passed here fails now, which an outage may cause. The cache keeps the pass. */
  hasWorsened = false;
  #runs?: Run[];
  /** False while all that is known comes from the cache. */
  #hasRun = false;

  constructor(
    private readonly settings: CheckSettings,
    readonly commit: string,
  ) {
    this.tree = new Tree(settings, commit, "the base");
  }

  /** A run of each command, if that is known. */
  async read(): Promise<Run[] | undefined> {
    if (this.#runs) return this.#runs;
    const { cache, mirror } = this.settings;
    const stored = await cache.get(await mirror.tree(this.commit));
    return (this.#runs = stored && fromStored(stored));
  }

  /** The same, or else it runs. Where another is running it already, this waits for those results. */
  async readOrRun(options?: BaseOptions): Promise<{ runs: Run[]; isFresh: boolean }> {
    const known = await this.read();
    if (known) return { runs: known, isFresh: false };
    return runExclusively(this.settings, this.commit, async () => {
      const runs = await this.read();
      return { runs: runs ?? (await this.run(options)), isFresh: !runs };
    });
  }

  /** Runs all commands in a new checkout. */
  async run({ times = 2, failedBefore }: BaseOptions = {}): Promise<Run[]> {
    await this.tree.close();
    const canRun = !(await this.tree.prepare());
    const runs = [];
    for (const [step, command] of this.settings.verify.entries()) {
      const last = failedBefore?.get(step);
      let run = await (last ? this.tree.repeat(step, last) : this.tree.run(step, { keepGoing: true }));
      for (let count = 1; count < times && canRun && failsOutsideTests(run) && !run.cutShort; count++) {
        run = await this.tree.repeat(step, run);
        if (!failsOutsideTests(run)) this.flaky.push({ name: command, file: "" });
      }
      runs.push(run);
    }
    this.#runs = runs;
    this.#hasRun = true;
    await storeRuns(this.settings, this.commit, runs);
    return runs;
  }

  /** Runs some tests of a step now, up to `times` times until they pass, and corrects what is known of them. */
  async confirm(step: number, tests: Result[], times: number): Promise<void> {
    const run = this.#runs?.[step];
    if (!this.#runs || !run || tests.length === 0) return;
    const { statuses, flaky, last } = await this.tree.runUntilPassed(step, tests, times);
    const getOldStatus = readStatuses(run);
    const hasMended = (test: Result) => getOldStatus(test) === "failed" && statuses.get(test.id) === "passed";
    this.flaky.push(...[...flaky, ...(this.#hasRun ? tests.filter(hasMended) : [])].map(toTest));
    if (last && failsOutsideTests(last) && last.tests.size === 0) {
      // The base no longer gets as far as its tests, so nothing that is known of it holds.
      this.#runs[step] = last;
      return;
    }
    if (last?.runners.length === 0) return;
    this.hasWorsened ||= tests.some(
      (test) =>
        getOldStatus(test) === "passed" && ["failed", "unloaded"].includes(statuses.get(test.id) ?? ""),
    );
    for (const test of tests) {
      const status = statuses.get(test.id);
      if (status === undefined) continue;
      if (status === "absent" || (test.name === "" && status === "passed")) run.tests.delete(test.id);
      else run.tests.set(test.id, { ...test, status: status === "unloaded" ? "failed" : status });
    }
    // A file that loads now has tests that were not known.
    const files = tests.flatMap(({ name, file }) => (name ? [] : file));
    for (const test of last?.tests.values() ?? [])
      if (files.includes(test.file) && !run.tests.has(test.id)) run.tests.set(test.id, test);
    if (!this.hasWorsened) await storeRuns(this.settings, this.commit, this.#runs);
  }
}

export async function runExclusively<Value>(
  { exclusive, mirror }: CheckSettings,
  commit: string,
  work: () => Promise<Value>,
): Promise<Value> {
  return exclusive ? exclusive(await mirror.tree(commit), work) : work();
}

/** A failure that no test explains may have a passing cause, such as a registry that is down, so it is not kept. */
export async function storeRuns(
  { cache, mirror }: CheckSettings,
  commit: string,
  runs: Run[],
): Promise<void> {
  if (!runs.some(failsOutsideTests)) await cache.set(await mirror.tree(commit), toStored(runs));
}
