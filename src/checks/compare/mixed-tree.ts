import type { Change, Mirror, TreeEntry } from "../../worktrees/contract.ts";
import { AUTHOR } from "../../worktrees/git/git.ts";
import { byPath, encodePath } from "../../worktrees/git/paths.ts";

/** A Rust file's module of unit tests, as rustfmt lays it out. */
const RUST_TESTS = /^#\[cfg\((all\()?test\b.*\n(#\[.*\n)*(pub\S* )?mod \w+( \{\r?\n[^]*?^\}|;)\r?\n?/gm;

export const isRust = (path: string) => path.endsWith(".rs");

const MANIFEST =
  /(^|\/)(package\.json|pyproject\.toml|[\w-]*requirements[\w-]*\.txt|go\.mod|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|Gemfile|composer\.json)$/;
const LOCKFILE = /(^|\/)(package-lock\.json|pnpm-lock\.yaml|go\.sum|\w+\.lock)$/;

/** The manifests that a change edits, with their lockfiles, if it only adds lines to them. */
export async function listGrownManifests(
  mirror: Mirror,
  base: string,
  commit: string,
  changes: Change[],
): Promise<string[]> {
  const paths = changes.flatMap(({ path, status }) => (status === "modified" ? path : []));
  const manifests = paths.filter((path) => MANIFEST.test(path));
  const readLines = async (at: string, path: string) =>
    ((await mirror.read(at, path)) ?? "").split(/,?\s*\n/);
  for (const path of manifests) {
    const kept = new Set(await readLines(commit, path));
    if (!(await readLines(base, path)).every((line) => kept.has(line))) return [];
  }
  return manifests.length > 0 ? [...manifests, ...paths.filter((path) => LOCKFILE.test(path))] : [];
}

interface Mix {
  /** The commits that give the code, and the tests. */
  code: string;
  tests: string;
  /** The files in which they differ. */
  paths: string[];
  isTest(this: void, path: string): boolean;
}

/** A scratch commit with the code of one commit and the tests of another. It is one of the two if they have its tree. */
export async function mixTrees(mirror: Mirror, { code, tests, paths, isTest }: Mix): Promise<string> {
  const { plumbing } = mirror;
  const [whole, inline] = [paths.filter(isTest), paths.filter((path) => isRust(path) && !isTest(path))];
  if (whole.length + inline.length === 0) return code;
  const [codeTree, testsTree] = [await mirror.tree(code), await mirror.tree(tests)];
  const [ours, theirs] = [
    byPath(await plumbing.entries(codeTree)),
    byPath(await plumbing.entries(testsTree)),
  ];
  const add = whole.flatMap((path) => theirs.get(encodePath(path)) ?? []);
  for (const path of inline.map(encodePath)) {
    const [withCode, withTests] = [ours.get(path), theirs.get(path)];
    if (withCode && withTests) add.push(await moveUnitTests(mirror, withCode, withTests));
  }
  const tree = await plumbing.editTree(codeTree, whole.map(encodePath), add);
  if (tree === codeTree || tree === testsTree) return tree === codeTree ? code : tests;
  // Both are its parents, so that it is trusted no more than either.
  return mirror.commit(tree, [code, tests], "Mix code and tests", AUTHOR, 0);
}

async function moveUnitTests({ plumbing }: Mirror, withCode: TreeEntry, withTests: TreeEntry) {
  const read = async ({ id }: TreeEntry) => (await plumbing.readBlob(id)).toString("latin1");
  const [code, modules] = [await read(withCode), (await read(withTests)).match(RUST_TESTS) ?? []];
  const mixed = code.replaceAll(RUST_TESTS, () => modules.shift() ?? "");
  const text = [mixed, ...modules].join("\n");
  return { ...withCode, id: await plumbing.writeBlob(Buffer.from(text, "latin1")) };
}
