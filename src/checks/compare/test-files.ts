import { posix } from "node:path";
import type { Change, Mirror } from "../../worktrees/contract.ts";
import { listTests, type Result, type Run } from "../results.ts";

/** As in `a.test.js`, `a_spec.rb`, `test_a.py`, `tests.rs` and `ATest.java`. */
const TEST_NAME =
  /^(tests?|spec)\.\w+$|^test[_-].*\.\w+$|[._-](test|spec)s?\.\w+$|[a-z\d](Tests?|Spec|IT)\.(java|kt|scala|cs|php|swift)$/;
const TEST_FOLDER = /(^|\/)(__)?(tests?|specs?|e2e)(__)?\//i;
const SUPPORT = /(^|\/)(__)?(fixtures?|snapshots?|mocks|testdata|test[_-]?(utils?|helpers?))(__)?\/|\.snap$/;
/** A runner loads these by itself, so that no test mentions them. */
const SETUP =
  /(^|\/)(conftest\.py|(jest|vitest|mocha|tests?)[.-]setup\.\w+|setup-?(tests?|jest)\.\w+)$|(^|\/)__mocks__\//i;
/** No source file has such a name, whereas `openapi-spec.js` may be one. */
const SURE_TEST_NAME = /\.(test|spec)\.\w+$|_test\.go$|(^|\/)tests?\.rs$/;
const SUPPORT_AMONG_TESTS =
  /(^|\/)_*(support|helpers?|utils?|common|data|setup|lib|init)_*(\/|\.\w+$)|\.(md|rst|txt|json|ya?ml|toml|xml|html|css|csv|png|jpe?g|gif|svg|pdf|zip|gz)$/i;

/** Whether its name says that it holds tests. */
export const isNamedAsTest = (path: string) =>
  TEST_NAME.test(posix.basename(path)) && !SUPPORT.test(path) && !SETUP.test(path);

export const isSetup = (path: string) => SETUP.test(path);

/** With no runner to ask: whether the file probably holds tests, and is not only data or a helper for them. */
export const mayHoldTests = (path: string) =>
  isNamedAsTest(path) ||
  (TEST_FOLDER.test(path) && !SUPPORT.test(path) && !SETUP.test(path) && !SUPPORT_AMONG_TESTS.test(path));

/** Returns a function that tells whether a file holds tests, or is data or a helper for them. */
export function recogniseTestFiles(runs: Run[] = []): (path: string) => boolean {
  const reported = new Set(
    runs.flatMap(({ tests }) => [...tests.values()].flatMap(({ file, inline }) => (inline ? [] : file))),
  );
  const stems = new Set([...reported].map(getStem));
  const isNamed = (path: string) =>
    TEST_NAME.test(posix.basename(path)) && (stems.size === 0 || stems.has(getStem(path)));
  return (path) =>
    reported.has(path) ||
    isNamed(path) ||
    [SURE_TEST_NAME, TEST_FOLDER, SUPPORT, SETUP].some((pattern) => pattern.test(path));
}

/** A renamed file is listed under both names. */
export const listPaths = (changes: Change[]) =>
  changes.flatMap(({ path, from }) => (from ? [from, path] : path));

/** What `dist/a.test.js` and `__snapshots__/a.test.ts.snap` have in common with `a.test.ts`. */
export const getStem = (path: string) => posix.basename(path).replace(/(?<=.)\.\w+(\.snap)?$/, "");

/**
 * The passing tests that changes to `paths` may concern: those in these files, built from them or set up by them, and those that
 * mention another of the files or its folder. A change that nothing mentions concerns all tests, if it is to an old file.
 */
export async function findConcernedTests(
  { mirror, commit, runs }: { mirror: Mirror; commit: string; runs: Run[] },
  paths: string[],
  isOld: (path: string) => boolean,
): Promise<Result[]> {
  const tests = listTests(runs, "passed");
  const files = new Set(runs.flatMap((run) => [...run.tests.values()].map(({ file }) => file)));
  const byStem = (path: string) =>
    files.has(path) ? [path] : [...files].filter((file) => getStem(file) === getStem(path));
  const concerned = new Set(paths.flatMap(byStem));
  for (const path of paths.filter(isSetup)) {
    const folder = path.endsWith("conftest.py") ? path.replace(/[^/]*$/, "") : "";
    for (const file of files) if (file.startsWith(folder)) concerned.add(file);
  }
  const support = paths.filter((path) => byStem(path).length === 0 && !isNamedAsTest(path) && !isSetup(path));
  for (const [index, getWord] of [getStem, (path: string) => posix.basename(posix.dirname(path))].entries()) {
    if (support.length === 0) break;
    const words = [...new Set(support.map(getWord))].filter(
      (word) => !/^(\.|index|tests?|specs?)$/.test(word),
    );
    const mentioning =
      words.length > 0 ? (await mirror.findText(commit, words)).filter((file) => files.has(file)) : [];
    for (const file of mentioning) concerned.add(file);
    if (mentioning.length > 0) break;
    if (index > 0 && support.some(isOld)) return tests;
  }
  return tests.filter(({ file }) => concerned.has(file));
}
