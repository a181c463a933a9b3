import { carry, type Step } from "./cherry-pick.ts";
import type { Aside } from "../contract.ts";
import { objectId } from "../git/git.ts";
import { lineageOf } from "../git/ancestors.ts";
import { lastTips, type Made, startsOf } from "./agent-work.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import type { Site } from "../checkout/dirs.ts";
import { SET_ASIDE, type Survey } from "./git-state.ts";

/** Of stashes, and of branches. */
export const MOST_ASIDE = 10;
const MOST_PATHS = 20;

const PUT_BACK = `
  while IFS=' ' read -r kind commit name; do
    echo "$commit" >> "${SET_ASIDE}"
    if [ "$kind" = stash ]; then
      git log --walk-reflogs --format=%H refs/stash -- 2>/dev/null | grep -q "$commit" || git stash store -m "$name" "$commit"
    else
      git branch --force -- "$name" "$commit"
    fi || true
  done
`;

/** The paths in which `tree` lacks the changes. */
async function lacking(mirror: BareMirror, steps: Step[], tree: string): Promise<string[]> {
  const paths = [];
  for (const step of steps) {
    const carried = await carry(mirror, step, tree);
    paths.push(...carried.conflicts, ...(await mirror.changes(tree, carried.tree)).map(({ path }) => path));
  }
  return [...new Set(paths)];
}

/** A stash is on top of its first parent, and its third holds the untracked files. */
async function stepsOfStash({ git }: BareMirror, commit: string): Promise<Step[]> {
  const [from, , untracked] = await git.lines(["rev-parse", `${objectId(commit)}^@`]);
  return [{ from, to: commit }, ...(untracked ? [{ to: untracked }] : [])];
}

/**
 * The stashes and branches whose changes `made` lacks, and the commits of those that it has. `shared` names the
 * branches that follow the remote's, and so cannot keep a commit.
 */
export async function findAside(
  mirror: BareMirror,
  survey: Pick<Survey, "head" | "elsewhere" | "tips" | "stashes">,
  made: Made,
  shared: string[],
): Promise<{ aside: Aside[]; taken: string[] }> {
  const { elsewhere } = survey;
  const nameFor = (commit: string, name = "") =>
    name === "" || shared.includes(name) ? `set-aside-${commit.slice(0, 7)}` : name;
  const isCovered = (commit: string) =>
    (made.taken !== undefined && lineageOf([made.taken], elsewhere).has(commit)) ||
    made.left.some((left) => left.commit === commit) ||
    (commit === survey.head && made.left.length > 0);
  const tips = lastTips(survey)
    .filter(({ commit }) => !isCovered(commit))
    .slice(0, MOST_ASIDE);
  const candidates: (Omit<Aside, "paths"> & Made["left"][number])[] = [
    ...survey.stashes.slice(0, MOST_ASIDE).map((stash) => ({ ...stash, kind: "stash" as const })),
    ...tips.map(({ commit, name }) => {
      const [from] = startsOf(commit, elsewhere);
      return { kind: "branch" as const, commit, name: nameFor(commit, name), from };
    }),
    ...made.left.map((left) => ({ ...left, name: nameFor(left.commit) })),
  ];

  const aside: Aside[] = [];
  const taken = made.taken ? [made.taken] : [];
  for (const { from, ...candidate } of candidates) {
    const { kind, commit } = candidate;
    if (aside.some((one) => one.commit === commit)) continue;
    // What the mirror has refused is named all the same.
    if (!(await mirror.has(commit))) {
      aside.push({ ...candidate, paths: [] });
      continue;
    }
    const steps = kind === "stash" ? await stepsOfStash(mirror, commit) : [{ from, to: commit }];
    const paths = candidate.paths ?? (await lacking(mirror, steps, made.tree));
    if (paths.length > 0) aside.push({ ...candidate, paths: paths.slice(0, MOST_PATHS) });
    else taken.push(commit);
  }
  return { aside, taken };
}

/** Gives the git directory the stashes and branches that it lacks. */
export async function putAside(site: Site, aside: Aside[]): Promise<void> {
  if (aside.length === 0) return;
  const lines = aside.toReversed().map(({ kind, commit, name }) => `${kind} ${objectId(commit)} ${name}\n`);
  await site.script(PUT_BACK, { input: Buffer.from(lines.join("")) });
}
