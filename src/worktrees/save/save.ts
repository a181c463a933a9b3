import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { CheckoutDirs } from "../checkout/dirs.ts";
import { type CheckoutTarget, removeLocks, resetToWork } from "../checkout/git-dir.ts";
import type { SaveOptions, SaveResult, Work, WorktreeRequest } from "../contract.ts";
import { readSubmoduleEdits } from "../extras/submodules.ts";
import { AUTHOR, authorEnvironment, joinRecords } from "../git/git.ts";
import { toIgnorePattern } from "../git/ignore-patterns.ts";
import { importNewContent } from "../lfs/new-content.ts";
import { importBundle } from "../mirror/bundle.ts";
import { type AgentWork, findAgentWork, independentTips } from "./agent-work.ts";
import { type GitState, readGitState } from "./git-state.ts";
import { filesWithMarkers } from "./markers.ts";
import { rewrite, splitHistory } from "./rewrite.ts";
import { findSetAside, MAX_SET_ASIDE, restoreSetAside } from "./set-aside.ts";
import { type Snapshot, withSnapshot } from "./snapshot.ts";

const MAX_NAMED_FILES = 10;
const NO_OTHER_COMMITS = {
  offBranch: new Map<string, string[]>(),
  tips: [],
  linked: [],
  wasAside: [],
  remoteTips: [],
  stashes: [],
  resets: [],
  entries: [],
};

type Options = SaveOptions & { live?: boolean };

const BUNDLE = `
  git update-ref refs/heads/files "$(git commit-tree -p "$TIP" -m Files "$TREE")"
  git bundle create -q - refs/heads/files "^$START"
`;

const FIND_COMMIT_TOUCHING = `xargs -0 git --literal-pathspecs rev-list -1 --full-history "$TIP" "^$START" --`;

interface Collected extends AgentWork, Pick<Snapshot, "ignored"> {
  /** The tree of the current files. */
  files: string;
  /** The commits that are being merged into `tip`. */
  merging: string[];
  unfinished?: string;
  /** Absent if the agent's git directory could not be used. */
  gitState?: GitState;
  excludes: string[];
}

export type CommittedWork = Collected & { work: Work };

function whyUnfinished(operation: string | undefined, marked: string[]): string | undefined {
  const more = marked.length > MAX_NAMED_FILES ? ` and ${marked.length - MAX_NAMED_FILES} more` : "";
  const reasons = [];
  if (operation !== undefined) reasons.push(`A ${operation} is half done.`);
  if (marked.length > 0)
    reasons.push(`Conflict markers are left in ${marked.slice(0, MAX_NAMED_FILES).join(", ")}${more}.`);
  return reasons.join(" ") || undefined;
}

/** Imports the objects of the snapshot's files, and of the commits up to `tip`, into the mirror. */
async function importObjects(dirs: CheckoutDirs, at: CheckoutTarget, snapshot: Snapshot, tip: string) {
  const { mirror, scratch } = dirs.resources;
  const start = (await mirror.has(tip)) ? tip : at.work.head;
  if (tip === start && snapshot.tree === (await mirror.tree(tip === at.work.head ? at.work.files : tip)))
    return;
  const { included } = dirs.extras;
  if (tip !== start && included.length > 0) {
    // Other checkouts read the mirror, so such a commit must not even get there.
    const input = Buffer.from(joinRecords(included));
    const touching = await snapshot.script(FIND_COMMIT_TOUCHING, { input, env: { TIP: tip, START: start } });
    if (touching.length > 0) throw new Error("A commit holds a file of .worktreeinclude.");
  }
  await scratch.use(async (folder) => {
    const file = join(folder, "bundle");
    const env = { ...authorEnvironment(at.author), TIP: tip, TREE: snapshot.tree, START: start };
    await snapshot.script(BUNDLE, { env, outputFile: file });
    await importBundle(mirror, { file });
    await rm(file);
  });
  mirror.git.cache.set(`tree ${snapshot.tree}`, snapshot.tree);
  await importNewContent(dirs.resources, snapshot, tip, start);
}

/** Imports every commit that the git state names. Returns that state without the branches that the mirror refused. */
async function importHistory(dirs: CheckoutDirs, at: CheckoutTarget, snapshot: Snapshot, state: GitState) {
  const { mirror } = dirs.resources;
  const ensureImported = async (commit: string) => {
    if (!(await mirror.has(commit))) await importObjects(dirs, at, snapshot, commit);
    return true;
  };
  await importObjects(dirs, at, snapshot, state.head ?? at.work.head);
  for (const commit of [state.branch ?? at.work.head, ...state.merging]) await ensureImported(commit);
  const tips = [];
  for (const tip of independentTips(state).slice(0, MAX_SET_ASIDE))
    if (await ensureImported(tip.commit).catch(() => false)) tips.push(tip);
  for (const { commit } of state.stashes.slice(0, MAX_SET_ASIDE))
    await ensureImported(commit).catch(() => false);
  return { ...state, tips };
}

/** Imports the files without the agent's commits. Every difference counts as an edit, unless HEAD is a known commit. */
async function importFilesOnly(dirs: CheckoutDirs, at: CheckoutTarget, snapshot: Snapshot, state?: GitState) {
  await importObjects(dirs, at, snapshot, at.work.head);
  const isElsewhere =
    state?.head && !state.onBranch && !state.descends && (await dirs.resources.mirror.has(state.head));
  return { head: isElsewhere ? state.head : at.work.head, onBranch: !isElsewhere, ...NO_OTHER_COMMITS };
}

/** Imports the agent's work so far, and returns its tree. Writes nothing in the worktree. */
export async function copyFiles(dirs: CheckoutDirs, at: CheckoutTarget): Promise<string> {
  return (await collect(dirs, at, { clean: String, live: true })).tree;
}

/** An operation that lacks only its commit is not half done: it is committed like any other change. */
function isHalfDone({ operation, unmerged, merging, head }: GitState, found: AgentWork, options: Options) {
  if (!operation) return false;
  if (options.message === undefined || head !== found.tip) return true;
  const isAskedFor = options.merging !== undefined && merging.includes(options.merging.theirs);
  return !["merge", "cherry-pick", "revert"].includes(operation) || (unmerged && !isAskedFor);
}

async function collect(dirs: CheckoutDirs, at: CheckoutTarget, options: Options): Promise<Collected> {
  const { mirror } = dirs.resources;
  const { message, live } = options;
  const start = at.work.head;

  const attempt = (state: GitState | undefined, intact?: GitState) =>
    withSnapshot(dirs, { ...at, gitState: state, borrow: intact !== undefined, live }, async (snapshot) => {
      const { tree: files, ignored, deleted } = snapshot;
      const gitState = await (intact
        ? importHistory(dirs, at, snapshot, intact)
        : importFilesOnly(dirs, at, snapshot, state));
      const finished = message !== undefined && options.merging === undefined;
      const found = await findAgentWork(mirror, { start, base: at.base, gitState, files, deleted }, finished);

      const marked = new Set(await filesWithMarkers(mirror, snapshot, start, found.tree));
      if (message === undefined)
        for (const path of await filesWithMarkers(mirror, snapshot, start, found.tip)) marked.add(path);
      const halfDone = state?.operation && (!intact || marked.size > 0 || isHalfDone(state, found, options));
      return {
        ...found,
        files,
        ignored,
        merging: intact?.head === found.tip ? intact.merging : [],
        gitState: intact,
        excludes: state?.excludes ?? [],
        unfinished: whyUnfinished(halfDone ? state.operation : undefined, [...marked]),
      };
    });

  // The files must be saved even if the history is corrupt, fsck refuses it, or the index names lost objects.
  const state = await readGitState(dirs, at, options);
  if (!state) return attempt(undefined);
  return attempt(state, state)
    .catch(() => attempt(state))
    .catch(() => attempt(undefined));
}

/** The thread's new head, and the merged commits that the files contain and that head does not. */
async function buildHead(dirs: CheckoutDirs, at: CheckoutTarget, collected: Collected, options: Options) {
  const { mirror } = dirs.resources;
  const { tree, merging, unfinished, ignored } = collected;
  const start = at.work.head;
  if (unfinished !== undefined) {
    const { merged } = await splitHistory(mirror, start, [collected.tip, ...merging], options.others);
    return { head: start, merged };
  }
  const message = options.message ?? options.merging?.message ?? "Merge";
  const tip =
    merging.length > 0
      ? await mirror.commit(tree, [collected.tip, ...merging], message, AUTHOR)
      : collected.tip;
  const head = await rewrite(mirror, { ...options, start, tip, tree, author: at.author, copies: ignored });
  return { head, merged: [] };
}

/** Writes the agent's work as commits in the mirror. If nothing has changed since `previous`, its commits are reused. */
export async function commitWork(
  dirs: CheckoutDirs,
  at: CheckoutTarget,
  options: Options,
  previous?: CommittedWork,
): Promise<CommittedWork> {
  const { mirror } = dirs.resources;
  const collected = await collect(dirs, at, options);
  const { tip, tree, unfinished, merging } = collected;
  const isSame =
    previous?.tip === tip && previous.unfinished === unfinished && previous.merging.join() === merging.join();
  if (isSame && previous.tree === tree) return { ...collected, work: previous.work };

  const { head, merged } =
    isSame && unfinished === undefined
      ? { head: previous.work.head, merged: [] }
      : await buildHead(dirs, at, collected, options);
  let files = head;
  if (merged.length > 0 || tree !== (await mirror.tree(head))) {
    const before = at.work.files;
    const unchanged =
      head === at.work.head &&
      tree === (await mirror.tree(before)) &&
      (await Promise.all(merged.map((commit) => mirror.isAncestor(commit, before)))).every(Boolean);
    files = unchanged ? before : await mirror.commit(tree, [head, ...merged], "Uncommitted files", at.author);
  }
  return { ...collected, work: { head, files } };
}

export async function saveWork(
  dirs: CheckoutDirs,
  thread: string,
  at: CheckoutTarget & Pick<WorktreeRequest, "aside">,
  options: SaveOptions,
): Promise<Omit<SaveResult, "token">> {
  const { mirror } = dirs.resources;
  const committed = await commitWork(dirs, at, options);
  const { work, unfinished, gitState, tree, files } = committed;
  await mirror.setThreadRefs(thread, work);
  const { aside, taken } = await findSetAside(mirror, gitState ?? NO_OTHER_COMMITS, committed, at.shared);
  if (!gitState) aside.push(...(at.aside ?? []));

  // An unfinished operation stays as it is, for the agent's next run to finish.
  if (unfinished !== undefined && gitState) await removeLocks(dirs);
  else {
    const leftovers = [...at.leftovers, ...committed.excludes, ...committed.ignored.map(toIgnorePattern)];
    const from = files === tree ? undefined : files;
    if (gitState?.branch && gitState.branch !== at.work.head) taken.push(gitState.branch);
    await resetToWork(dirs, { ...at, work, leftovers }, { intact: gitState !== undefined, from, taken });
    await restoreSetAside(dirs, aside);
  }
  const edits = await readSubmoduleEdits(dirs);
  return {
    work,
    ...(unfinished !== undefined && { unfinished }),
    ...(aside.length > 0 && { aside }),
    ...(edits.length > 0 && { edits }),
  };
}
