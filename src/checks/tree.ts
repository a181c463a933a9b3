import { runAndCollect } from "./collect.ts";
import type { Checkout, CheckSettings, RunOptions } from "./contract.ts";
import { findReportGlobs } from "./junit.ts";
import {
  failsOutsideTests,
  indexResults,
  readStatuses,
  type Result,
  type Run,
  type Status,
} from "./results.ts";
import type { Step } from "./verdict.ts";

/** By step, the commands that failed on a tree just before, with no result of any test. */
export type FailedBefore = Map<number, Pick<Run, "runners" | "tests">>;

/** Runs the `verify` commands in one clean checkout, which is made when it is first needed. The caller closes it. */
export class Tree {
  #checkout?: Promise<Checkout | Step>;
  /** How many of the commands have run here. */
  #reached = 0;

  constructor(
    private readonly settings: CheckSettings,
    readonly commit: string,
    private readonly purpose: string,
  ) {}

  /** The failed step, if the checkout or its `setup` fails. Every run then fails in the same way. */
  async prepare(): Promise<Step | undefined> {
    const checkout = await this.#open();
    return "run" in checkout ? undefined : checkout;
  }

  /** A command may need what an earlier one builds, so those run first, with none of their tests. */
  async run(step: number, options: RunOptions & { plain?: boolean } = {}): Promise<Run> {
    while (this.#reached < step) await this.run(this.#reached, { only: [] });
    this.#reached = Math.max(this.#reached, step + 1);
    const { mirror, verify, reports } = this.settings;
    const { only, keepGoing, plain } = options;
    const checkout = await this.#open();
    const none = { runners: [], tests: new Map() };
    if (!("run" in checkout)) return { cutShort: false, ...checkout, ...none, passed: false };
    const command = verify[step] ?? "";
    const since = Date.now();
    const getSeconds = () => (Date.now() - since) / 1000;
    if (plain)
      return { ...(await checkout.run(command, { step: step + 1 })), ...none, plain, seconds: getSeconds() };
    const run = await runAndCollect(checkout, command, {
      only: only?.map(({ file, name }) => ({ file, name })),
      keepGoing,
      step: step + 1,
      reports: await findReportGlobs(mirror, this.commit, reports),
    });
    return { ...run, tests: indexResults(step, run.tests), keepGoing, seconds: getSeconds() };
  }

  /**
   * Runs a command again that failed for a reason other than its tests. If no result came, the hooks may be that
   * reason, so it runs without them first. `hasRunner` says that it is known to start a runner.
   */
  async repeat(step: number, failed: Pick<Run, "runners" | "tests">, hasRunner = false): Promise<Run> {
    if (failed.tests.size > 0) return this.run(step, { keepGoing: true });
    const plain = await this.run(step, { plain: true });
    if (!plain.passed || !(hasRunner || failed.runners.length > 0)) return plain;
    const collected = await this.run(step, { keepGoing: true });
    return failsOutsideTests(collected) ? plain : collected;
  }

  /**
   * Runs tests of one step up to `times` times, each until it passes. Gives the last status of each by id, the tests that
   * passed only after a failure, and the last run.
   */
  async runUntilPassed(step: number, tests: Result[], times: number) {
    const statuses = new Map<string, Status>();
    const flaky: Result[] = [];
    let last: Run | undefined;
    let left = tests;
    for (let count = 0; count < times && left.length > 0 && !last?.cutShort; count++) {
      const hasRun = this.#reached > step;
      last = await this.run(step, { only: left, keepGoing: true });
      if (hasRun && last.passed && last.runners.length === 0) {
        // A build tool does nothing the second time, since it finds its target up to date.
        await this.close();
        last = await this.run(step, { only: left, keepGoing: true });
      }
      const getStatus = readStatuses(last);
      for (const test of left) {
        if (statuses.get(test.id) === "failed" && getStatus(test) === "passed") flaky.push(test);
        statuses.set(test.id, getStatus(test));
      }
      left = left.filter((test) => ["failed", "unloaded"].includes(getStatus(test)));
    }
    return { statuses, flaky, last };
  }

  /** Whether a command such as `a && b && c` gets as far as its last part, which it does if all before that passes. */
  async reachesLastPart(step: number): Promise<boolean> {
    const command = this.settings.verify[step] ?? "";
    const checkout = await this.#open();
    if (!command.includes("&&") || !("run" in checkout)) return true;
    return (await checkout.run(command.slice(0, command.lastIndexOf("&&")), { step: step + 1 })).passed;
  }

  async close(): Promise<void> {
    const checkout = await this.#checkout?.catch(() => undefined);
    this.#checkout = undefined;
    this.#reached = 0;
    if (checkout && "run" in checkout) await checkout.remove();
  }

  #open() {
    return (this.#checkout ??= this.settings.openCheckout(this.commit, this.purpose));
  }
}

export async function withTree<Value>(tree: Tree, use: (tree: Tree) => Promise<Value>): Promise<Value> {
  try {
    return await use(tree);
  } finally {
    await tree.close();
  }
}
