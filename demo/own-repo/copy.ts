import { chmod, rename } from "node:fs/promises";
import { join } from "node:path";
import { CannotRunError, errorMessage } from "../runner/exit.ts";
import { git, splitLines } from "../runner/git.ts";
import type { Maintainer } from "../runner/maintainer.ts";
import { READ_ONLY, type Source } from "./source.ts";

export const MERGED = "merged";

/** A bare repository that carries the user's commit to the local GitHub, and the agents' branches back. */
export interface Copy {
  source: Source;
  path: string;
  /** The default branch on the local GitHub, and its first tip. */
  branch: string;
  start: string;
}

export async function makeCopy(source: Source, folder: string, signal: AbortSignal): Promise<Copy> {
  const path = join(folder, "copy.git");
  // Git cannot have a branch `coppice` next to the threads' branches, `coppice/…`.
  const branch = source.branch === undefined || /^coppice(\/|$)/.test(source.branch) ? "main" : source.branch;
  await git(folder, ["init", "--bare", "--object-format=sha1", "--template=", path]);
  const fetch = ["fetch", "--no-tags", "--no-auto-gc", "--update-shallow", source.root, "HEAD:refs/source"];
  await git(path, ["-c", "core.hooksPath=/dev/null", ...fetch], { env: READ_ONLY, signal }).catch(
    (error: unknown) => {
      throw new CannotRunError(
        signal.aborted
          ? errorMessage(signal.reason)
          : `Cannot copy ${source.root}. If it is a partial clone, use a full one. git says:\n${errorMessage(error)}`,
      );
    },
  );
  // GitHub refuses a shallow push, so the same files are pushed as a new first commit.
  const start = source.isShallow
    ? await git(path, ["commit-tree", "-m", `The files of ${source.commit}`, `${source.commit}^{tree}`])
    : source.commit;
  return { source, path, branch, start };
}

export async function pushCopy({ path, branch, start }: Copy, remote: string, signal: AbortSignal) {
  await git(path, ["push", remote, `${start}:refs/heads/${branch}`], { signal });
}

/** Moves the copy to `place`, with every PR's branch and the merged result. Undefined if no PR was opened. */
export async function keepBranches(copy: Copy, maintainer: Maintainer, place: string) {
  const { path, source } = copy;
  const pulls = await maintainer.pulls();
  if (pulls.length === 0) return undefined;
  // A merged PR's branch is deleted, but GitHub keeps its head.
  const refs = new Map(
    pulls
      .toReversed()
      .map(({ number, head }) => [head.ref.replace(/^coppice\//, ""), `refs/pull/${number}/head`]),
  );
  if (pulls.some((pull) => pull.merged_at)) refs.set(MERGED, `refs/heads/${copy.branch}`);
  const specs = [...refs].map(([name, ref]) => `${ref}:refs/heads/coppice/${name}`);
  await git(path, ["fetch", "--no-tags", "--no-auto-gc", maintainer.remote, ...specs]);
  if (copy.start !== source.commit) await reattach(copy);
  await chmod(path, 0o700);
  await rename(path, place);

  const prefix = findFreePrefix(await source.branches().catch(() => []));
  return {
    branches: [...refs.keys()].toSorted().map((name) => `${prefix}/${name}`),
    command: `git fetch ${shellQuote(place)} ${shellQuote(`refs/heads/coppice/*:refs/heads/${prefix}/*`)}`,
  };
}

/** Rewrites the branches to start from the user's real commit, in place of the first commit that `makeCopy` made. */
async function reattach({ path, start, source }: Copy): Promise<void> {
  const rewritten = new Map([[start, source.commit]]);
  const commits = await git(path, ["rev-list", "--topo-order", "--reverse", "--branches", `^${start}`]);
  for (const commit of splitLines(commits)) {
    const text = await git(path, ["cat-file", "commit", commit]);
    const input = `${text.replaceAll(/(?<=^parent )[\da-f]{40}$/gm, (old) => rewritten.get(old) ?? old)}\n`;
    rewritten.set(commit, await git(path, ["hash-object", "-t", "commit", "-w", "--stdin"], { input }));
  }
  const tips = await git(path, ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads"]);
  for (const [tip = "", ref = ""] of splitLines(tips).map((line) => line.split(" "))) {
    await git(path, ["update-ref", ref, rewritten.get(tip) ?? tip]);
  }
}

/** The fetch must neither move a branch of the user's nor fail on one, such as those of an earlier demo. */
function findFreePrefix(branches: string[]): string {
  const taken = new Set(branches.map((name) => name.split("/")[0]));
  let prefix = "coppice";
  for (let number = 2; taken.has(prefix); number++) prefix = `coppice-${number}`;
  return prefix;
}

const shellQuote = (word: string) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);
