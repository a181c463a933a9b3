import { carry, privateCommit } from "./cherry-pick.ts";
import type { Aside } from "../contract.ts";
import { objectId } from "../git/git.ts";
import { lineageOf } from "../git/ancestors.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { OLD_FILES, withoutOldFiles } from "./old-files.ts";
import { messageOf } from "./rewrite.ts";
import type { Named, Survey } from "./git-state.ts";

/** What an agent has made, wherever it has left HEAD. All of it is in the mirror. */
export interface Made {
  /** Its last commit, and the tree of its files on top of that. */
  tip: string;
  tree: string;
  /** The commit on another branch, or on none, whose changes `tip` holds. */
  taken?: string;
  /** Files that could not be made part of it: a commit on top of `from`, or one that undoes the base in `paths`. */
  left: (Pick<Aside, "kind" | "commit"> & { from?: string; paths?: string[] })[];
}

export interface Found {
  /** The head that the worktree was opened at. */
  start: string;
  /** The tip of the base branch. Without it, all of `start` counts as the base's. */
  base?: string;
  survey: Omit<Survey, "descends" | "stashes" | "merging" | "unmerged" | "excludes">;
  /** The tree of the files as they stand. */
  files: string;
  /** The files in it whose deletion the agent has committed. */
  deleted: string[];
}

/** The tips that no other tip holds. */
export function lastTips({ tips, elsewhere }: Pick<Survey, "tips" | "elsewhere">): Named[] {
  const held = new Set([...elsewhere.values()].flat());
  return tips.filter(
    ({ commit }, index) => !held.has(commit) && tips.findIndex((tip) => tip.commit === commit) === index,
  );
}

/** The known commits that the agent's commits up to `tip` build on. */
export const startsOf = (tip: string, elsewhere: Survey["elsewhere"]) =>
  [...lineageOf([tip], elsewhere)].filter((commit) => !elsewhere.has(commit));

/**
 * The commit off the thread's branch that stands for the work: the one checked out, or else the only thing that the
 * agent has made. What was once set aside stays so until the agent brings it in.
 */
async function commitElsewhere(mirror: BareMirror, { start, survey, files }: Found) {
  const { head, branch = start, elsewhere, wasAside, linked } = survey;
  const aside = lineageOf(wasAside, elsewhere);
  if (head && elsewhere.has(head)) return aside.has(head) ? undefined : head;
  const [only, ...others] = lastTips(survey).filter(({ commit }) => !aside.has(commit));
  if (!only || others.length > 0 || branch !== start || linked.includes(only.commit)) return undefined;
  return head && files === (await mirror.tree(head)) ? only.commit : undefined;
}

async function tipOf(mirror: BareMirror, found: Found): Promise<Pick<Made, "tip" | "taken">> {
  const { head, branch = found.start, elsewhere } = found.survey;
  // The work of earlier runs was moved to another branch, and the thread's was reset.
  if (head === found.start && branch !== head && (await mirror.isAncestor(branch, head)))
    return { tip: found.start };
  const taken = await commitElsewhere(mirror, found);
  if (!taken) return { tip: branch };
  if (await mirror.isAncestor(branch, taken)) return { tip: taken, taken };
  // Of two lines of new commits, only the agent knows which it wants.
  const [from, ...more] = startsOf(taken, elsewhere);
  if (branch !== found.start || more.length > 0) return { tip: branch };
  const { tree, conflicts } = await carry(mirror, { from, to: taken }, branch);
  if (conflicts.length > 0) return { tip: branch };
  return { tip: await privateCommit(mirror, tree, branch, await messageOf(mirror, taken)), taken };
}

/** HEAD is not on the thread's branch. Its files count only by how they differ from HEAD. */
async function backOnBranch(mirror: BareMirror, found: Found): Promise<Made> {
  const { files, survey } = found;
  const { head, elsewhere, operation } = survey;
  const { tip, taken } =
    operation === "rebase" ? { tip: survey.branch ?? found.start } : await tipOf(mirror, found);
  if (head === tip) return { tip, taken, tree: files, left: [] };
  const made = { tip, taken, tree: await mirror.tree(tip), left: [] };
  if (operation || (head && files === (await mirror.tree(head)))) return made;

  const isOnOtherLine = head !== undefined && elsewhere.has(head) && head !== taken;
  const { tree, conflicts } = await carry(mirror, { from: head, to: files }, tip);
  if (conflicts.length === 0 && !isOnOtherLine) return { ...made, tree };
  const commit = await privateCommit(mirror, files, head ?? tip, "Uncommitted files");
  const [from] = head ? startsOf(head, elsewhere) : [tip];
  return { ...made, left: [{ kind: "branch", commit, from }] };
}

/** How many files and lines differ. Renames are not looked for: a lost file may be much like a new one. */
async function distance({ git }: BareMirror, one: string, other: string): Promise<number> {
  const summary = await git.text(["diff-tree", "-r", "--shortstat", objectId(one), objectId(other)]);
  return (summary.match(/\d+/g) ?? []).map(Number).reduce((sum, count) => sum + count, 0);
}

/**
 * A reset can leave the files on another commit of the base than the history says: an older one after
 * `git reset --hard OLD`, and the one that they were on after `git reset --soft` to a base that has moved. Committing
 * them would undo the base's commits in between, so only the agent's own changes are taken. `base` is the tip of any
 * branch that others share.
 */
async function withBaseKept(mirror: BareMirror, found: Found, made: Made, base: string): Promise<Made> {
  const { start, survey } = found;
  if (survey.resets.length === 0 && (await mirror.isAncestor(start, made.tip))) return made;
  const fork = (await mirror.mergeBase(start, base)) ?? start;
  const shared = await mirror.mergeBase(made.tip, fork);
  const newer = shared === fork ? await mirror.mergeBase(made.tip, base) : fork;
  if (!shared || !newer || shared === newer || (newer !== fork && !survey.resets.includes(newer)))
    return made;
  // After `--amend`, or `--soft` to an older commit, the files have lost nothing.
  if ((await distance(mirror, newer, made.tree)) <= (await distance(mirror, shared, made.tree))) return made;

  const { tree, conflicts } = await carry(mirror, { from: shared, to: made.tree }, fork);
  const commit = await privateCommit(mirror, made.tree, shared, "The files after the reset");
  const paths = (await mirror.changes(shared, newer)).map(({ path }) => path);
  return {
    tip: start,
    taken: made.taken,
    tree: conflicts.length > 0 ? await mirror.tree(start) : tree,
    left: [...made.left, { kind: "reset", commit, paths }],
  };
}

/** With `finished`, the agent will not put back what it had checked out only to look at. */
export async function findMade(mirror: BareMirror, found: Found, finished: boolean): Promise<Made> {
  const { start, base = start, files, survey } = found;
  const onBranch = survey.onBranch
    ? { tip: survey.head ?? start, tree: files, left: [] }
    : await backOnBranch(mirror, found);
  let made: Made = onBranch;
  for (const shared of new Set([base, ...survey.remoteTips]))
    made = await withBaseKept(mirror, found, made, shared);

  const mayHoldOldFiles = finished && !survey.operation && made === onBranch;
  let tree = mayHoldOldFiles ? await withoutOldFiles(mirror, found, made) : made.tree;
  // `git rm --cached` leaves the same as a file that was deleted by mistake and put back.
  if (found.deleted.length > 0 && survey.head === made.tip)
    tree = await mirror.plumbing.editTree(tree, found.deleted, []);
  if (tree === made.tree) return made;
  const commit = await privateCommit(mirror, made.tree, made.tip, OLD_FILES);
  return { ...made, tree, left: [...made.left, { kind: "branch", commit, from: made.tip }] };
}
