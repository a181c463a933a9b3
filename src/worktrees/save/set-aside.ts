import { cherryPick, type Diff } from "./cherry-pick.ts";
import type { SetAside } from "../contract.ts";
import { objectId } from "../git/git.ts";
import { withAncestors } from "../git/ancestors.ts";
import { independentTips, type AgentWork, findForkPoints } from "./agent-work.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import type { CheckoutDirs } from "../checkout/dirs.ts";
import { SET_ASIDE_FILE, type GitState } from "./git-state.ts";

/** Of stashes, and of branches. */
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

/** The paths in which `tree` lacks the changes. */
async function findUnappliedPaths(mirror: BareMirror, steps: Diff[], tree: string): Promise<string[]> {
  const paths = [];
  for (const step of steps) {
    const carried = await cherryPick(mirror, step, tree);
    paths.push(...carried.conflicts, ...(await mirror.changes(tree, carried.tree)).map(({ path }) => path));
  }
  return [...new Set(paths)];
}

/** A stash is on top of its first parent, and its third holds the untracked files. */
async function readStashDiffs({ git }: BareMirror, commit: string): Promise<Diff[]> {
  const [from, , untracked] = await git.lines(["rev-parse", `${objectId(commit)}^@`]);
  return [{ from, to: commit }, ...(untracked ? [{ to: untracked }] : [])];
}

/**
 * The stashes and branches whose changes `made` lacks, and the commits of those that it has. `shared` names the
 * branches that follow the remote's, and so cannot keep a commit.
 */
export async function findSetAside(
  mirror: BareMirror,
  survey: Pick<GitState, "head" | "offBranch" | "tips" | "stashes">,
  made: AgentWork,
  shared: string[],
): Promise<{ aside: SetAside[]; taken: string[] }> {
  const { offBranch } = survey;
  const nameFor = (commit: string, name = "") =>
    name === "" || shared.includes(name) ? `set-aside-${commit.slice(0, 7)}` : name;
  const isCovered = (commit: string) =>
    (made.taken !== undefined && withAncestors([made.taken], offBranch).has(commit)) ||
    made.leftOut.some((left) => left.commit === commit) ||
    (commit === survey.head && made.leftOut.length > 0);
  const tips = independentTips(survey)
    .filter(({ commit }) => !isCovered(commit))
    .slice(0, MAX_SET_ASIDE);
  const candidates: (Omit<SetAside, "paths"> & AgentWork["leftOut"][number])[] = [
    ...survey.stashes.slice(0, MAX_SET_ASIDE).map((stash) => ({ ...stash, kind: "stash" as const })),
    ...tips.map(({ commit, name }) => {
      const [from] = findForkPoints(commit, offBranch);
      return { kind: "branch" as const, commit, name: nameFor(commit, name), from };
    }),
    ...made.leftOut.map((left) => ({ ...left, name: nameFor(left.commit) })),
  ];

  const aside: SetAside[] = [];
  const taken = made.taken ? [made.taken] : [];
  for (const { from, ...candidate } of candidates) {
    const { kind, commit } = candidate;
    if (aside.some((one) => one.commit === commit)) continue;
    // What the mirror has refused is named all the same.
    if (!(await mirror.has(commit))) {
      aside.push({ ...candidate, paths: [] });
      continue;
    }
    const steps = kind === "stash" ? await readStashDiffs(mirror, commit) : [{ from, to: commit }];
    const paths = candidate.paths ?? (await findUnappliedPaths(mirror, steps, made.tree));
    if (paths.length > 0) aside.push({ ...candidate, paths: paths.slice(0, MAX_PATHS) });
    else taken.push(commit);
  }
  return { aside, taken };
}

/** Gives the git directory the stashes and branches that it lacks. */
export async function restoreSetAside(site: CheckoutDirs, aside: SetAside[]): Promise<void> {
  if (aside.length === 0) return;
  const lines = aside.toReversed().map(({ kind, commit, name }) => `${kind} ${objectId(commit)} ${name}\n`);
  await site.script(RESTORE, { input: Buffer.from(lines.join("")) });
}
