import type { SetAside } from "../contract.ts";
import { withAncestors } from "../git/ancestors.ts";
import { objectId } from "../git/git.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { cherryPick, privateCommit } from "./cherry-pick.ts";
import type { GitState, NamedCommit } from "./git-state.ts";
import { OLD_FILES_MESSAGE, withoutOldFiles } from "./old-files.ts";
import { readMessage } from "./rewrite.ts";

/** What an agent has made, wherever it left HEAD. All of it is in the mirror. */
export interface AgentWork {
  /** Its last commit, and the tree of its files on top of that. */
  tip: string;
  tree: string;
  /** A commit outside the thread's branch whose changes `tip` contains. */
  taken?: string;
  /** Changes that could not be included: a commit on top of `from`, or one that undoes the base in `paths`. */
  leftOut: (Pick<SetAside, "kind" | "commit"> & { from?: string; paths?: string[] })[];
}

interface WorkInput {
  /** The head that the worktree was opened at. */
  start: string;
  /** The tip of the base branch. Without it, all of `start` counts as the base's. */
  base?: string;
  gitState: Omit<GitState, "descends" | "stashes" | "merging" | "unmerged" | "excludes">;
  /** The tree of the current files. */
  files: string;
  /** The files in it whose deletion the agent has committed. */
  deleted: string[];
}

/** The tips that are not ancestors of another. */
export function independentTips({ tips, offBranch }: Pick<GitState, "tips" | "offBranch">): NamedCommit[] {
  const parents = new Set([...offBranch.values()].flat());
  return tips.filter(
    ({ commit }, index) => !parents.has(commit) && tips.findIndex((tip) => tip.commit === commit) === index,
  );
}

/** The known commits that the agent's commits up to `tip` build on. */
export const findForkPoints = (tip: string, offBranch: GitState["offBranch"]) =>
  [...withAncestors([tip], offBranch)].filter((commit) => !offBranch.has(commit));

/**
 * The commit outside the thread's branch that counts as the work: the one checked out, or else the only thing that the
 * agent has made. A commit that was set aside stays so until the agent brings it in.
 */
async function findOffBranchWork(mirror: BareMirror, { start, gitState, files }: WorkInput) {
  const { head, branch = start, offBranch, wasAside, linked } = gitState;
  const aside = withAncestors(wasAside, offBranch);
  if (head && offBranch.has(head)) return aside.has(head) ? undefined : head;
  const [only, ...others] = independentTips(gitState).filter(({ commit }) => !aside.has(commit));
  if (!only || others.length > 0 || branch !== start || linked.includes(only.commit)) return undefined;
  return head && files === (await mirror.tree(head)) ? only.commit : undefined;
}

async function chooseTip(mirror: BareMirror, input: WorkInput): Promise<Pick<AgentWork, "tip" | "taken">> {
  const { head, branch = input.start, offBranch } = input.gitState;
  // The work of earlier runs was moved to another branch, and the thread's was reset.
  if (head === input.start && branch !== head && (await mirror.isAncestor(branch, head)))
    return { tip: input.start };
  const taken = await findOffBranchWork(mirror, input);
  if (!taken) return { tip: branch };
  if (await mirror.isAncestor(branch, taken)) return { tip: taken, taken };
  // With new commits on two branches, only the agent knows which it wants.
  const [from, ...more] = findForkPoints(taken, offBranch);
  if (branch !== input.start || more.length > 0) return { tip: branch };
  const { tree, conflicts } = await cherryPick(mirror, { from, to: taken }, branch);
  if (conflicts.length > 0) return { tip: branch };
  return { tip: await privateCommit(mirror, tree, branch, await readMessage(mirror, taken)), taken };
}

/** For a HEAD outside the thread's branch. Only the files' differences from HEAD count as edits. */
async function moveOntoBranch(mirror: BareMirror, input: WorkInput): Promise<AgentWork> {
  const { files, gitState } = input;
  const { head, offBranch, operation } = gitState;
  const { tip, taken } =
    operation === "rebase" ? { tip: gitState.branch ?? input.start } : await chooseTip(mirror, input);
  if (head === tip) return { tip, taken, tree: files, leftOut: [] };
  const work = { tip, taken, tree: await mirror.tree(tip), leftOut: [] };
  if (operation || (head && files === (await mirror.tree(head)))) return work;

  const isOnOtherBranch = head !== undefined && offBranch.has(head) && head !== taken;
  const { tree, conflicts } = await cherryPick(mirror, { from: head, to: files }, tip);
  if (conflicts.length === 0 && !isOnOtherBranch) return { ...work, tree };
  const commit = await privateCommit(mirror, files, head ?? tip, "Uncommitted files");
  const [from] = head ? findForkPoints(head, offBranch) : [tip];
  return { ...work, leftOut: [{ kind: "branch", commit, from }] };
}

/** How many files and lines differ. Renames are not looked for: a lost file may be much like a new one. */
async function distance({ git }: BareMirror, one: string, other: string): Promise<number> {
  const summary = await git.text(["diff-tree", "-r", "--shortstat", objectId(one), objectId(other)]);
  return (summary.match(/\d+/g) ?? []).map(Number).reduce((sum, count) => sum + count, 0);
}

/**
 * After a reset, the files can be based on another commit of the base than the history says: an older one after `git
 * reset --hard OLD`, or their previous one after `git reset --soft` to a base that has moved. Committing them would
 * undo the base's commits in between, so only the agent's own changes are taken. `base` is the tip of any of the
 * remote's branches.
 */
async function keepBaseCommits(
  mirror: BareMirror,
  input: WorkInput,
  work: AgentWork,
  base: string,
): Promise<AgentWork> {
  const { start, gitState } = input;
  if (gitState.resets.length === 0 && (await mirror.isAncestor(start, work.tip))) return work;
  const fork = (await mirror.mergeBase(start, base)) ?? start;
  const older = await mirror.mergeBase(work.tip, fork);
  const newer = older === fork ? await mirror.mergeBase(work.tip, base) : fork;
  if (!older || !newer || older === newer || (newer !== fork && !gitState.resets.includes(newer)))
    return work;
  // After `--amend`, or `--soft` to an older commit, the files have lost nothing.
  if ((await distance(mirror, newer, work.tree)) <= (await distance(mirror, older, work.tree))) return work;

  const { tree, conflicts } = await cherryPick(mirror, { from: older, to: work.tree }, fork);
  const commit = await privateCommit(mirror, work.tree, older, "The files after the reset");
  const paths = (await mirror.changes(older, newer)).map(({ path }) => path);
  return {
    tip: start,
    taken: work.taken,
    tree: conflicts.length > 0 ? await mirror.tree(start) : tree,
    leftOut: [...work.leftOut, { kind: "reset", commit, paths }],
  };
}

/** `finished` means that the agent's turn is over, so it will not restore files that it checked out only to look at. */
export async function findAgentWork(
  mirror: BareMirror,
  input: WorkInput,
  finished: boolean,
): Promise<AgentWork> {
  const { start, base = start, files, gitState } = input;
  const onBranch: AgentWork = gitState.onBranch
    ? { tip: gitState.head ?? start, tree: files, leftOut: [] }
    : await moveOntoBranch(mirror, input);
  let work = onBranch;
  for (const tip of new Set([base, ...gitState.remoteTips]))
    work = await keepBaseCommits(mirror, input, work, tip);

  const mayHoldOldFiles = finished && !gitState.operation && work === onBranch;
  let tree = mayHoldOldFiles ? await withoutOldFiles(mirror, input, work) : work.tree;
  // A file left by `git rm --cached` looks like one that was deleted by mistake and put back. The deletion wins.
  if (input.deleted.length > 0 && gitState.head === work.tip)
    tree = await mirror.plumbing.editTree(tree, input.deleted, []);
  if (tree === work.tree) return work;
  const commit = await privateCommit(mirror, work.tree, work.tip, OLD_FILES_MESSAGE);
  return { ...work, tree, leftOut: [...work.leftOut, { kind: "branch", commit, from: work.tip }] };
}
