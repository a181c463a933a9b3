import { rm } from "node:fs/promises";
import { join } from "node:path";
import { findSetAside, MAX_SET_ASIDE, restoreSetAside } from "./set-aside.ts";
import { resetToWork, type CheckoutTarget, removeLocks } from "../checkout/git-dir.ts";
import { importBundle } from "../mirror/bundle.ts";
import type { SaveResult, Work, Worktree, WorktreeRequest } from "../contract.ts";
import { AUTHOR, authorEnvironment } from "../git/git.ts";
import { importNewContent } from "../lfs/new-content.ts";
import { findAgentWork, independentTips, type AgentWork } from "./agent-work.ts";
import { filesWithMarkers } from "./markers.ts";
import { toIgnorePattern } from "../setup/leftovers.ts";
import { rewrite, splitHistory } from "./rewrite.ts";
import type { CheckoutDirs } from "../checkout/dirs.ts";
import { type Snapshot, withSnapshot } from "./snapshot.ts";
import { readSubmoduleEdits } from "../extras/submodules.ts";
import { readGitState, type GitState } from "./git-state.ts";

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

export type SaveOptions = Parameters<Worktree["save"]>[0];
type Options = SaveOptions & { live?: boolean };

const BUNDLE = `
  git update-ref refs/heads/files "$(git commit-tree -p "$TIP" -m Files "$TREE")"
  git bundle create -q - refs/heads/files "^$START"
`;

const FIND_COMMIT_TOUCHING = `xargs -0 git --literal-pathspecs rev-list -1 --full-history "$TIP" "^$START" --`;

interface Collected extends AgentWork, Pick<Snapshot, "ignored"> {
  /** The tree of the files as they stand. */
  files: string;
  /** The commits that are being merged into `tip`. */
  merging: string[];
  unfinished?: string;
  /** Absent if the agent's git directory could not be used. */
  survey?: GitState;
  excludes: string[];
}

export type CommittedWork = Collected & { work: Work };

function whyUnfinished(operation: string | undefined, marked: string[]): string | undefined {
  const more = marked.length > MAX_NAMED_FILES ? ` and ${marked.length - MAX_NAMED_FILES} more` : "";
  const reasons = [
    ...(operation === undefined ? [] : [`A ${operation} is half done.`]),
    ...(marked.length === 0
      ? []
      : [`Conflict markers are left in ${marked.slice(0, MAX_NAMED_FILES).join(", ")}${more}.`]),
  ];
  return reasons.join(" ") || undefined;
}

/** Brings the objects of the snapshot's files, and of the commits up to `tip`, into the mirror. */
async function importObjects(
  site: CheckoutDirs,
  at: CheckoutTarget,
  snapshot: Snapshot,
  tip: string,
): Promise<void> {
  const { mirror, scratch } = site.resources;
  const start = (await mirror.has(tip)) ? tip : at.work.head;
  if (tip === start && snapshot.tree === (await mirror.tree(tip === at.work.head ? at.work.files : tip)))
    return;
  const { included } = site.extras;
  if (tip !== start && included.length > 0) {
    // Other checkouts read the mirror, so such a commit must not even get there.
    const input = Buffer.from(included.map((path) => `${path}\0`).join(""));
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
  await importNewContent(site.resources, snapshot, tip, start);
}

/** Brings in all that the survey names, and gives it without the other branches that the mirror has refused. */
async function importHistory(site: CheckoutDirs, at: CheckoutTarget, snapshot: Snapshot, found: GitState) {
  const { mirror } = site.resources;
  const bring = async (commit: string) => {
    if (!(await mirror.has(commit))) await importObjects(site, at, snapshot, commit);
    return true;
  };
  await importObjects(site, at, snapshot, found.head ?? at.work.head);
  for (const commit of [found.branch ?? at.work.head, ...found.merging]) await bring(commit);
  const tips = [];
  for (const tip of independentTips(found).slice(0, MAX_SET_ASIDE))
    if (await bring(tip.commit).catch(() => false)) tips.push(tip);
  for (const { commit } of found.stashes.slice(0, MAX_SET_ASIDE)) await bring(commit).catch(() => false);
  return { ...found, tips };
}

/** Without the agent's commits, only a checkout of a known commit can be told from a change. */
async function importFilesOnly(site: CheckoutDirs, at: CheckoutTarget, snapshot: Snapshot, found?: GitState) {
  await importObjects(site, at, snapshot, at.work.head);
  const isVisit =
    found?.head && !found.onBranch && !found.descends && (await site.resources.mirror.has(found.head));
  return { head: isVisit ? found.head : at.work.head, onBranch: !isVisit, ...NO_OTHER_COMMITS };
}

/** Gives the tree of what the agent has made so far, in the mirror, and writes nothing in the worktree. */
export async function copyFiles(site: CheckoutDirs, at: CheckoutTarget): Promise<string> {
  return (await collect(site, at, { clean: String, live: true })).tree;
}

/** An operation that only lacks its commit is concluded like any uncommitted change. */
function isHalfDone(
  { operation, unmerged, merging, head }: GitState,
  made: AgentWork,
  options: Options,
): boolean {
  if (!operation) return false;
  if (options.message === undefined || head !== made.tip) return true;
  const isAskedFor = options.merging !== undefined && merging.includes(options.merging.theirs);
  return !["merge", "cherry-pick", "revert"].includes(operation) || (unmerged && !isAskedFor);
}

async function collect(site: CheckoutDirs, at: CheckoutTarget, options: Options): Promise<Collected> {
  const { mirror } = site.resources;
  const { message, live } = options;
  const start = at.work.head;

  const from = (found: GitState | undefined, sound?: GitState) =>
    withSnapshot(site, { ...at, gitState: found, borrow: sound !== undefined, live }, async (snapshot) => {
      const { tree: files, ignored, deleted } = snapshot;
      const known = await (sound
        ? importHistory(site, at, snapshot, sound)
        : importFilesOnly(site, at, snapshot, found));
      const finished = message !== undefined && options.merging === undefined;
      const made = await findAgentWork(
        mirror,
        { start, base: at.base, gitState: known, files, deleted },
        finished,
      );

      const unchanged = made.tree === (await mirror.tree(start));
      const marked = new Set(unchanged ? [] : await filesWithMarkers(snapshot, start, made.tree));
      if (message === undefined && made.tip !== start) {
        for (const path of await filesWithMarkers(snapshot, start, made.tip)) marked.add(path);
      }
      const halfDone = found?.operation && (!sound || marked.size > 0 || isHalfDone(found, made, options));
      return {
        ...made,
        files,
        ignored,
        merging: sound?.head === made.tip ? sound.merging : [],
        survey: sound,
        excludes: found?.excludes ?? [],
        unfinished: whyUnfinished(halfDone ? found.operation : undefined, [...marked]),
      };
    });

  // A history that is corrupt, or that fsck refuses, must not cost the files. Nor must an index that names lost objects.
  const found = await readGitState(site, at, options);
  if (!found) return from(undefined);
  return from(found, found)
    .catch(() => from(found))
    .catch(() => from(undefined));
}

/** The thread's new head, and the other commits whose changes its files hold. */
async function buildHead(site: CheckoutDirs, at: CheckoutTarget, collected: Collected, options: Options) {
  const { mirror } = site.resources;
  const { tree, merging, unfinished, ignored } = collected;
  const start = at.work.head;
  if (unfinished !== undefined) {
    const { merged } = await splitHistory(mirror, start, [collected.tip, ...merging], options.others);
    return { head: start, merged };
  }
  const message = options.merging?.message ?? options.message ?? "Merge";
  const tip =
    merging.length > 0
      ? await mirror.commit(tree, [collected.tip, ...merging], message, AUTHOR)
      : collected.tip;
  const head = await rewrite(mirror, { ...options, start, tip, tree, author: at.author, copies: ignored });
  return { head, merged: [] };
}

/** What the agent has made, as commits in the mirror. With the same result as `known`, those are not made again. */
export async function commitWork(
  site: CheckoutDirs,
  at: CheckoutTarget,
  options: Options,
  known?: CommittedWork,
): Promise<CommittedWork> {
  const { mirror } = site.resources;
  const collected = await collect(site, at, options);
  const { tip, tree, unfinished, merging } = collected;
  const isSame =
    known?.tip === tip && known.unfinished === unfinished && known.merging.join() === merging.join();
  if (isSame && known.tree === tree) return { ...collected, work: known.work };

  const { head, merged } =
    isSame && unfinished === undefined
      ? { head: known.work.head, merged: [] }
      : await buildHead(site, at, collected, options);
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
  site: CheckoutDirs,
  thread: string,
  at: CheckoutTarget & Pick<WorktreeRequest, "aside">,
  options: SaveOptions,
): Promise<Omit<SaveResult, "token">> {
  const { mirror } = site.resources;
  const gathered = await commitWork(site, at, options);
  const { work, unfinished, survey: found, tree, files } = gathered;
  await mirror.setThreadRefs(thread, work);
  const { aside, taken } = await findSetAside(mirror, found ?? NO_OTHER_COMMITS, gathered, at.shared ?? []);
  if (!found) aside.push(...(at.aside ?? []));

  // What is half done stays as it is, for the agent's next run to finish.
  if (unfinished !== undefined && found) await removeLocks(site);
  else {
    const leftovers = [...at.leftovers, ...gathered.excludes, ...gathered.ignored.map(toIgnorePattern)];
    const from = files === tree ? undefined : files;
    if (found?.branch && found.branch !== at.work.head) taken.push(found.branch);
    await resetToWork(site, { ...at, work, leftovers }, { intact: found !== undefined, from, taken });
    await restoreSetAside(site, aside);
  }
  const edits = await readSubmoduleEdits(site);
  return {
    work,
    ...(unfinished !== undefined && { unfinished }),
    ...(aside.length > 0 && { aside }),
    ...(edits.length > 0 && { edits }),
  };
}
