import { cherryPick, privateCommit } from "./cherry-pick.ts";
import type { SetAside } from "../contract.ts";
import { objectId } from "../git/git.ts";
import { withAncestors } from "../git/ancestors.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { OLD_FILES_MESSAGE, withoutOldFiles } from "./old-files.ts";
import { readMessage } from "./rewrite.ts";
import type { NamedCommit, GitState } from "./git-state.ts";

/** What an agent has made, wherever it has left HEAD. All of it is in the mirror. */
export interface AgentWork {
  /** Its last commit, and the tree of its files on top of that. */
  tip: string;
  tree: string;
  /** The commit on another branch, or on none, whose changes `tip` holds. */
  taken?: string;
  /** Files that could not be made part of it: a commit on top of `from`, or one that undoes the base in `paths`. */
  leftOut: (Pick<SetAside, "kind" | "commit"> & { from?: string; paths?: string[] })[];
}

export interface WorkInput {
  /** The head that the worktree was opened at. */
  start: string;
  /** The tip of the base branch. Without it, all of `start` counts as the base's. */
  base?: string;
  gitState: Omit<GitState, "descends" | "stashes" | "merging" | "unmerged" | "excludes">;
  /** The tree of the files as they stand. */
  files: string;
  /** The files in it whose deletion the agent has committed. */
  deleted: string[];
}

/** The tips that no other tip holds. */
export function independentTips({ tips, offBranch }: Pick<GitState, "tips" | "offBranch">): NamedCommit[] {
  const held = new Set([...offBranch.values()].flat());
  return tips.filter(
    ({ commit }, index) => !held.has(commit) && tips.findIndex((tip) => tip.commit === commit) === index,
  );
}

/** The known commits that the agent's commits up to `tip` build on. */
export const findForkPoints = (tip: string, offBranch: GitState["offBranch"]) =>
  [...withAncestors([tip], offBranch)].filter((commit) => !offBranch.has(commit));

/**
 * The commit off the thread's branch that stands for the work: the one checked out, or else the only thing that the
 * agent has made. What was once set aside stays so until the agent brings it in.
 */
async function findOffBranchWork(mirror: BareMirror, { start, gitState: survey, files }: WorkInput) {
  const { head, branch = start, offBranch, wasAside, linked } = survey;
  const aside = withAncestors(wasAside, offBranch);
  if (head && offBranch.has(head)) return aside.has(head) ? undefined : head;
  const [only, ...others] = independentTips(survey).filter(({ commit }) => !aside.has(commit));
  if (!only || others.length > 0 || branch !== start || linked.includes(only.commit)) return undefined;
  return head && files === (await mirror.tree(head)) ? only.commit : undefined;
}

async function chooseTip(mirror: BareMirror, found: WorkInput): Promise<Pick<AgentWork, "tip" | "taken">> {
  const { head, branch = found.start, offBranch } = found.gitState;
  // The work of earlier runs was moved to another branch, and the thread's was reset.
  if (head === found.start && branch !== head && (await mirror.isAncestor(branch, head)))
    return { tip: found.start };
  const taken = await findOffBranchWork(mirror, found);
  if (!taken) return { tip: branch };
  if (await mirror.isAncestor(branch, taken)) return { tip: taken, taken };
  // Of two lines of new commits, only the agent knows which it wants.
  const [from, ...more] = findForkPoints(taken, offBranch);
  if (branch !== found.start || more.length > 0) return { tip: branch };
  const { tree, conflicts } = await cherryPick(mirror, { from, to: taken }, branch);
  if (conflicts.length > 0) return { tip: branch };
  return { tip: await privateCommit(mirror, tree, branch, await readMessage(mirror, taken)), taken };
}

/** HEAD is not on the thread's branch. Its files count only by how they differ from HEAD. */
async function moveOntoBranch(mirror: BareMirror, found: WorkInput): Promise<AgentWork> {
  const { files, gitState: survey } = found;
  const { head, offBranch, operation } = survey;
  const { tip, taken } =
    operation === "rebase" ? { tip: survey.branch ?? found.start } : await chooseTip(mirror, found);
  if (head === tip) return { tip, taken, tree: files, leftOut: [] };
  const made = { tip, taken, tree: await mirror.tree(tip), leftOut: [] };
  if (operation || (head && files === (await mirror.tree(head)))) return made;

  const isOnOtherLine = head !== undefined && offBranch.has(head) && head !== taken;
  const { tree, conflicts } = await cherryPick(mirror, { from: head, to: files }, tip);
  if (conflicts.length === 0 && !isOnOtherLine) return { ...made, tree };
  const commit = await privateCommit(mirror, files, head ?? tip, "Uncommitted files");
  const [from] = head ? findForkPoints(head, offBranch) : [tip];
  return { ...made, leftOut: [{ kind: "branch", commit, from }] };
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
async function keepBaseCommits(
  mirror: BareMirror,
  found: WorkInput,
  made: AgentWork,
  base: string,
): Promise<AgentWork> {
  const { start, gitState: survey } = found;
  if (survey.resets.length === 0 && (await mirror.isAncestor(start, made.tip))) return made;
  const fork = (await mirror.mergeBase(start, base)) ?? start;
  const shared = await mirror.mergeBase(made.tip, fork);
  const newer = shared === fork ? await mirror.mergeBase(made.tip, base) : fork;
  if (!shared || !newer || shared === newer || (newer !== fork && !survey.resets.includes(newer)))
    return made;
  // After `--amend`, or `--soft` to an older commit, the files have lost nothing.
  if ((await distance(mirror, newer, made.tree)) <= (await distance(mirror, shared, made.tree))) return made;

  const { tree, conflicts } = await cherryPick(mirror, { from: shared, to: made.tree }, fork);
  const commit = await privateCommit(mirror, made.tree, shared, "The files after the reset");
  const paths = (await mirror.changes(shared, newer)).map(({ path }) => path);
  return {
    tip: start,
    taken: made.taken,
    tree: conflicts.length > 0 ? await mirror.tree(start) : tree,
    leftOut: [...made.leftOut, { kind: "reset", commit, paths }],
  };
}

/** With `finished`, the agent will not put back what it had checked out only to look at. */
export async function findAgentWork(
  mirror: BareMirror,
  found: WorkInput,
  finished: boolean,
): Promise<AgentWork> {
  const { start, base = start, files, gitState: survey } = found;
  const onBranch = survey.onBranch
    ? { tip: survey.head ?? start, tree: files, leftOut: [] }
    : await moveOntoBranch(mirror, found);
  let made: AgentWork = onBranch;
  for (const shared of new Set([base, ...survey.remoteTips]))
    made = await keepBaseCommits(mirror, found, made, shared);

  const mayHoldOldFiles = finished && !survey.operation && made === onBranch;
  let tree = mayHoldOldFiles ? await withoutOldFiles(mirror, found, made) : made.tree;
  // `git rm --cached` leaves the same as a file that was deleted by mistake and put back.
  if (found.deleted.length > 0 && survey.head === made.tip)
    tree = await mirror.plumbing.editTree(tree, found.deleted, []);
  if (tree === made.tree) return made;
  const commit = await privateCommit(mirror, made.tree, made.tip, OLD_FILES_MESSAGE);
  return { ...made, tree, leftOut: [...made.leftOut, { kind: "branch", commit, from: made.tip }] };
}
