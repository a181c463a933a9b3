import { posix } from "node:path";
import type { Change } from "../../worktrees/contract.ts";
import type { Comparison } from "./comparison.ts";
import { mixTrees } from "./mixed-tree.ts";
import { toTest } from "../results.ts";
import { listPaths, mayHoldTests, recogniseTestFiles } from "./test-files.ts";
import { Tree, withTree } from "../tree.ts";
import type { Evidence } from "../verdict.ts";

/** Telling files apart takes a run of the checks for each. More than these are judged together. */
const MAX_APART = 4;

const SOURCE =
  /\.([cm]?[jt]sx?|py|rb|go|rs|java|kts?|scala|cs|php|swift|exs?|lua|pl|t|c|cc|cpp|(ba)?sh|bats)$/;

const asTest = (file: string) => toTest({ name: "", file });

/** The test files that a change deletes, or renames so that they no longer look like tests. */
function listRemovedTestFiles(changes: Change[]): string[] {
  return changes.flatMap(({ path, from = path, status }) => {
    const stays =
      status !== "deleted" &&
      mayHoldTests(path) &&
      (posix.extname(path) === posix.extname(from) || SOURCE.test(path));
    return mayHoldTests(from) && !stays ? from : [];
  });
}

export const listRemovedAsTests = (changes: Change[]) => listRemovedTestFiles(changes).map(asTest);

/** With no known runner, a test file stands for its tests, and the exit code of the checks for their results. */
export async function compareByFile(
  comparison: Comparison,
): Promise<Pick<Evidence, "proving" | "changed" | "dropped">> {
  const { settings, base, commit, changes, runs, onBase } = comparison;
  const steps = [...runs.keys()].filter((step) => runs[step]?.passed && onBase[step]?.passed);
  const isTest = recogniseTestFiles();
  const paths = listPaths(changes);

  /** Whether the checks fail twice with one commit's version of some test files, and all else from the other. */
  async function fails(
    code: string,
    tests: string,
    purpose: string,
    others: string[] = [],
  ): Promise<boolean> {
    const mixed = await mixTrees(settings.mirror, {
      code,
      tests,
      paths: paths.filter((path) => isTest(path) && !others.includes(path)),
      isTest,
    });
    if (mixed === code || mixed === tests) return false;
    // A failed `setup` or a timeout neither proves the change, nor excuses a deleted file.
    const ifUnknown = code === commit;
    return withTree(new Tree(settings, mixed, purpose), async (tree) => {
      if (await tree.prepare()) return ifUnknown;
      for (const step of steps) {
        const first = await tree.run(step, { plain: true });
        if (first.cutShort) return ifUnknown;
        if (!first.passed && !(await tree.run(step, { plain: true })).passed) return true;
      }
      return false;
    });
  }

  async function findFailing(
    code: string,
    tests: string,
    purpose: string,
    files: string[],
  ): Promise<string[]> {
    if (files.length === 0 || steps.length === 0 || !(await fails(code, tests, purpose))) return [];
    if (files.length === 1 || files.length > MAX_APART) return files;
    const failing = [];
    for (const file of files) {
      const others = listPaths(
        changes.filter(({ path, from }) =>
          files.some((other) => other !== file && [path, from].includes(other)),
        ),
      );
      if (await fails(code, tests, purpose, others)) failing.push(file);
    }
    return failing.length > 0 ? failing : files;
  }

  const written = changes.filter(({ path, status }) => status !== "deleted" && mayHoldTests(path));
  const proving = await findFailing(
    base.commit,
    commit,
    "the change's tests on the base's code",
    written.map(({ path }) => path),
  );
  const removed = listRemovedTestFiles(changes);
  const edited = written.filter(
    ({ path, from = path, status }) => status !== "added" && !removed.includes(from),
  );
  const old = [...edited.map(({ path, from = path }) => from), ...removed];
  const broken = await findFailing(commit, base.commit, "the base's tests on the new code", old);
  // Git sees no rename where a file was also rewritten. So a removed file that would still pass is paired with any new
  // file that passes on the base too.
  let spare = written.filter(({ path, status }) => status === "added" && !proving.includes(path)).length;
  return {
    proving: proving.map(asTest),
    changed: edited.filter(({ path, from = path }) => broken.includes(from)).map(({ path }) => asTest(path)),
    dropped: removed
      .filter((file) => broken.includes(file) || steps.length === 0 || spare-- <= 0)
      .map(asTest),
  };
}
