import type { CheckoutDirs } from "../checkout/dirs.ts";
import type { SetAside } from "../contract.ts";
import { withAncestors } from "../git/ancestors.ts";
import { objectId } from "../git/git.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { type AgentWork, findForkPoints, independentTips } from "./agent-work.ts";
import { cherryPick, type Diff } from "./cherry-pick.ts";
import { type GitState, SET_ASIDE_FILE } from "./git-state.ts";

/** The cap for stashes, and again for branches. */
export const MAX_SET_ASIDE = 10;
const MAX_PATHS = 20;

const RESTORE = `
  while IFS=' ' read -r kind commit name; do
    echo "$commit" >> "${SET_ASIDE_FILE}"
    if [ "$kind" = stash ]; then
      git log --walk-reflogs --format=%H refs/stash -- 2>/dev/null | grep -q "$commit" || git stash store -m "$name" "$commit"
    else
      git branch --force -- "$name" "$commit"
    fi || true
  done
`;

async function findUnappliedPaths(mirror: BareMirror, diffs: Diff[], tree: string): Promise<string[]> {
  const paths = [];
  for (const diff of diffs) {
    const picked = await cherryPick(mirror, diff, tree);
    paths.push(...picked.conflicts, ...(await mirror.changes(tree, picked.tree)).map(({ path }) => path));
  }
  return [...new Set(paths)];
}

/** A stash is on top of its first parent, and its third holds the untracked files. */
async function readStashDiffs({ git }: BareMirror, commit: string): Promise<Diff[]> {
  const [from, , untracked] = await git.lines(["rev-parse", `${objectId(commit)}^@`]);
  return [{ from, to: commit }, ...(untracked ? [{ to: untracked }] : [])];
}

/**
 * Returns the stashes and branches whose changes `work` lacks (`aside`), and the commits of the others (`taken`).
 * `shared` names the branches that track the remote's, and so cannot keep a commit.
 */
export async function findSetAside(
  mirror: BareMirror,
  gitState: Pick<GitState, "head" | "offBranch" | "tips" | "stashes">,
  work: AgentWork,
  shared: string[] = [],
): Promise<{ aside: SetAside[]; taken: string[] }> {
  const { offBranch } = gitState;
  const nameFor = (commit: string, name = "") =>
    name === "" || shared.includes(name) ? `set-aside-${commit.slice(0, 7)}` : name;
  const isCovered = (commit: string) =>
    (work.taken !== undefined && withAncestors([work.taken], offBranch).has(commit)) ||
    work.leftOut.some((left) => left.commit === commit) ||
    (commit === gitState.head && work.leftOut.length > 0);
  const tips = independentTips(gitState)
    .filter(({ commit }) => !isCovered(commit))
    .slice(0, MAX_SET_ASIDE);
  const candidates: (Omit<SetAside, "paths"> & AgentWork["leftOut"][number])[] = [
    ...gitState.stashes.slice(0, MAX_SET_ASIDE).map((stash) => ({ ...stash, kind: "stash" as const })),
    ...tips.map(({ commit, name }) => {
      const [from] = findForkPoints(commit, offBranch);
      return { kind: "branch" as const, commit, name: nameFor(commit, name), from };
    }),
    ...work.leftOut.map((left) => ({ ...left, name: nameFor(left.commit) })),
  ];

  const aside: SetAside[] = [];
  const taken = work.taken ? [work.taken] : [];
  for (const { from, ...candidate } of candidates) {
    const { kind, commit } = candidate;
    if (aside.some((one) => one.commit === commit)) continue;
    // A commit that the mirror refused is still reported.
    if (!(await mirror.has(commit))) {
      aside.push({ ...candidate, paths: [] });
      continue;
    }
    const diffs = kind === "stash" ? await readStashDiffs(mirror, commit) : [{ from, to: commit }];
    const paths = candidate.paths ?? (await findUnappliedPaths(mirror, diffs, work.tree));
    if (paths.length > 0) aside.push({ ...candidate, paths: paths.slice(0, MAX_PATHS) });
    else taken.push(commit);
  }
  return { aside, taken };
}

/** Gives the git directory the stashes and branches that it lacks. */
export async function restoreSetAside(dirs: CheckoutDirs, aside: SetAside[]): Promise<void> {
  if (aside.length === 0) return;
  const lines = aside.toReversed().map(({ kind, commit, name }) => `${kind} ${objectId(commit)} ${name}\n`);
  await dirs.script(RESTORE, { input: Buffer.from(lines.join("")) });
}
