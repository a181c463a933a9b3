import type { Finished, Limits, Mounts } from "../sandbox/contract.ts";
import type { Included, MissingPart, Sources, SubmoduleEdits } from "./extras/contract.ts";

export interface Remote {
  url: string;
  /** Asked before each use, because a token can expire during a run. Absent for a remote that gets none. */
  token?(this: void): Promise<string>;
  /** Git's config for reaching it. */
  settings?: Record<string, string>;
}

export interface Author {
  name: string;
  email: string;
  /** Gives each commit's message the form that the repository asks for. */
  finish?(this: void, message: string): string;
  /** Commits, and signs with the SSH key in the file `key`. */
  signer?: { name: string; email: string; key: string };
}

export interface InspectRequest {
  commit: string;
  published: string[];
  /** Bytes. */
  maxSize: number;
  secrets: string[];
  /** Without it, `paths` is left empty. */
  withPaths: boolean;
}

/** What a push would add. `path` is empty for what is not a file. */
export interface Unpushed {
  /** The published commits that it builds on, none of which holds another. */
  parents: string[];
  /** Of the files that any of its commits changes. */
  paths: string[];
  large: { path: string; size: number }[];
  secrets: { path: string; secret: string }[];
}

/** What a thread has made. Both commits are in the mirror. */
export interface Work {
  /** The tip of the thread's branch. */
  head: string;
  /** A private commit on top of `head` with the files as they stand; `head` itself when nothing is uncommitted.
   * During a merge, the commit that is being merged is its second parent. */
  files: string;
}

/** Changes that an agent has made, and that its work lacks. After a `reset`, they are what it undid of the base. */
export interface SetAside {
  kind: "stash" | "branch" | "reset";
  /** A stash's message, or the branch that holds `commit`. */
  name: string;
  commit: string;
  /** The first of those that the changes would alter. */
  paths: string[];
}

/** A merge as git leaves it when it stops at conflicts. */
export interface PendingMerge {
  theirs: string;
  message: string;
  /** A commit with the merged files, and the versions of those that conflict. */
  merged: string;
  versions: TreeMerge["versions"];
}

export interface Change {
  path: string;
  /** The old path of a renamed file. */
  from?: string;
  status: "added" | "modified" | "deleted" | "renamed";
  /** Absent for a binary file. */
  lines?: { added: number; removed: number };
}

export type PushResult =
  | { kind: "pushed" }
  /** The branch holds commits that ours lacks, or exists although it was to be created. */
  | { kind: "moved" }
  /** GitHub's own words, for a protected branch or a workflow file. */
  | { kind: "refused"; reason: string };

/** Paths are latin1 strings, which carry any bytes there and back. */
export interface TreeEntry {
  mode: string;
  id: string;
  path: string;
}

export interface TreeMerge {
  /** Where it is not clean, its files hold conflict markers. */
  tree: string;
  clean: boolean;
  /** The versions of each file in conflict. Git moves a file that is in the way to `path~commit`. */
  versions: (TreeEntry & { side: "base" | "ours" | "theirs" })[];
  /** Git's name for each conflict, such as `modify/delete`, with its paths in latin1. */
  conflicts: { kind: string; paths: string[] }[];
}

export interface CommitInfo {
  commit: string;
  tree: string;
  /** Seconds since 1970. */
  time: number;
}

export interface DraftCommit {
  tree: string;
  parents: [string, string];
  /** Seconds since 1970. */
  time: number;
}

/** Paths are latin1. A file that was renamed is there by both names. */
export interface TreeDiff {
  files: string[];
  removedFolders: string[];
}

/** What merging needs, with no checkout. */
export interface Plumbing {
  /** Fails for a commit that the mirror lacks. The keys are spelled as they were given. */
  describe(commits: string[]): Promise<Map<string, CommitInfo>>;
  /** The parents of each commit that one of `tips` has and `base` lacks. */
  history(base: string, tips: string[]): Promise<Map<string, string[]>>;
  /** Merges each pair of commits, ours first, all in one process. */
  mergePairs(pairs: [string, string][], options?: { markerSize: number }): Promise<TreeMerge[]>;
  /** Writes unsigned commits that are never to be pushed, all in one process. Their ids are repeatable. */
  writeDrafts(drafts: DraftCommit[]): Promise<string[]>;
  /** Compares each pair of trees, the older first, all in one process. */
  diffPairs(pairs: [string, string][]): Promise<TreeDiff[]>;
  entries(tree: string): Promise<TreeEntry[]>;
  readBlob(id: string): Promise<Buffer>;
  writeBlob(content: Buffer): Promise<string>;
  /** Removes paths and then adds entries, each of which replaces any file or folder in its way. */
  editTree(tree: string, remove: string[], add: TreeEntry[]): Promise<string>;
}

/** One repository's objects on this worker. Safe to use from many tasks at once. */
export interface Mirror {
  readonly plumbing: Plumbing;
  /** Fetches a full ref name and gives its commit, or nothing when the remote has no such ref. */
  fetch(remote: Remote, ref: string): Promise<string | undefined>;
  /** Fetches a commit by its id, unless it is here already. False when the remote has no such commit. */
  fetchCommit(remote: Remote, sha: string): Promise<boolean>;
  /** The remote's branches, by name, with their tips. */
  listBranches(remote: Remote): Promise<Map<string, string>>;
  /** Fetches the remote's tags, and gives the id of each by its name. */
  fetchTags(remote: Remote): Promise<Map<string, string>>;
  /** Fast-forward only. With `create`, only if there is no such branch. Repeating a push is harmless. */
  push(remote: Remote, commit: string, branch: string, options: { create: boolean }): Promise<PushResult>;
  has(commit: string): Promise<boolean>;
  tree(commit: string): Promise<string>;
  /** The text of a file; a symbolic link is followed within the commit. */
  read(commit: string, path: string): Promise<string | undefined>;
  /** The paths of what is directly in the folders, which are `.` or end in a slash. */
  list(commit: string, folders: string[]): Promise<string[]>;
  /** The messages of the latest commits that are no merges, the newest first. */
  messages(commit: string, count: number): Promise<string[]>;
  inspectUnpushed(inspection: InspectRequest): Promise<Unpushed>;
  containsText(commit: string, text: string): Promise<boolean>;
  isAncestor(ancestor: string, commit: string): Promise<boolean>;
  mergeBase(one: string, other: string): Promise<string | undefined>;
  changes(from: string, to: string): Promise<Change[]>;
  /** A text patch of at most 200 KB, whose last line says so when it is cut. */
  diff(from: string, to: string, paths?: string[]): Promise<string>;
  /** The commits that `to` has and `from` lacks, oldest first. */
  log(from: string, to: string): Promise<{ sha: string; author: Author; subject: string }[]>;
  /** Makes no new commit when one side holds the other already. */
  merge(
    ours: string,
    theirs: string,
    message: string,
    author: Author,
  ): Promise<{ commit: string } | { conflicts: string[] }>;
  /** A commit with the given parents and the files of `filesOf`. With a `time` in seconds, its id is repeatable. */
  commit(filesOf: string, parents: string[], message: string, author: Author, time?: number): Promise<string>;
  /**
   * A bundle of what `work` adds to `base`, for another worker's `unpack`. Nothing when it adds nothing. It leaves out
   * what the `known` commits hold, so that worker needs them first.
   */
  pack(work: Work, base: string, known?: string[]): Promise<Buffer | undefined>;
  unpack(bundle: Buffer): Promise<void>;
}

export interface SetupCommand {
  command: string;
  env?: Record<string, string>;
}

export interface SetupRequest extends SetupCommand {
  /** A commit of the base branch. Only such a commit may fill the cache. */
  base: string;
  limits: Limits;
  signal: AbortSignal;
}

export type SetupResult = { kind: "copied" } | { kind: "ran"; finished: Finished };

/** Files on disk, at one fixed path in the sandbox. */
export interface Checkout {
  mounts: Mounts;
  missing: MissingPart[];
  /**
   * Copies the cached result of the command when its inputs are unchanged, and runs it otherwise. In a new checkout,
   * it comes before any process is started at `place`.
   */
  setUp(setup: SetupRequest): Promise<SetupResult>;
  /** Runs a shell command of the repository's config in the sandbox, with the allow-list proxy. */
  run(command: string, limits: Limits, signal: AbortSignal, env?: SetupRequest["env"]): Promise<Finished>;
  remove(): Promise<void>;
}

export interface SaveResult {
  work: Work;
  /** Names this state of the worktree. `open` reuses a worktree only when given its last token. */
  token: string;
  /** Why `head` was not advanced: a merge or rebase is half done, or conflict markers are left. */
  unfinished?: string;
  aside?: SetAside[];
  /** What was changed inside submodules, which `work` cannot hold. */
  edits?: SubmoduleEdits[];
}

export interface Worktree extends Checkout {
  /** False when it was made anew, and so holds nothing that a run left. */
  reused: boolean;
  /** It is new, or its last `setUp` failed or is out of date. */
  needsSetUp: boolean;
  hasSubmodules: boolean;
  /** The secret-looking values of its included files. */
  secrets: string[];
  /** Valid from `open` until the worktree is opened with the token of a later `save`. */
  token: string;
  conversationFolder: string;
  /**
   * Brings the agent's commits and files into the mirror, as commits by `author` whose messages have been through
   * `clean`. With a `message`, what is left uncommitted is committed too. `work.head` always descends from the
   * head that the worktree was opened at.
   */
  save(options: {
    message?: string;
    /** Commits of other threads, in the mirror. They keep their identity if the agent has merged them. */
    others?: string[];
    /** The merge that the agent was asked for. Its conflicts count as resolved once no marker is left. */
    merging?: Pick<PendingMerge, "theirs" | "message">;
    clean(message: string): string;
  }): Promise<SaveResult>;
  /**
   * A private commit with the files that `save` would give, on top of the head that the worktree was opened at. It changes
   * nothing in the worktree, so an agent may be running. Unchanged files give the same commit as before.
   */
  snapshot(): Promise<string>;
  /** What `save` would give, while an agent may be running. Nothing in the worktree changes. `aside` is absent if it is not known. */
  checkpoint(options: {
    others?: string[];
    clean(message: string): string;
  }): Promise<Work & Pick<SaveResult, "aside">>;
  packConversation(): Promise<Buffer>;
  /** Replaces the conversation folder's content. */
  unpackConversation(archive: Buffer): Promise<void>;
}

export interface WorktreeRequest {
  repo: number;
  thread: string;
  branch: string;
  work: Work;
  token?: string;
  author: Author;
  /** Without these nothing is fetched, and a worktree that is reused keeps what it has. */
  sources?: Sources;
  /** What `setUp` will be given. A spare that was set up in this way can then be taken. */
  setup?: SetupCommand;
  /** These two are put into a git directory that is made anew. */
  merge?: PendingMerge;
  aside?: SetAside[];
}

export interface SpareRequest {
  repo: number;
  branch: string;
  /** A commit of that branch. */
  base: string;
  sources?: Sources;
  setup?: Omit<SetupRequest, "base" | "signal">;
}

/** Fetches a spare's branch, and says what a thread would now begin with. Nothing if the branch is gone. */
export type SpareUpdate = () => Promise<Omit<SpareRequest, "repo" | "branch"> | undefined>;

export interface Worktrees {
  /** The repository's mirror loses no object during `task`. Neither it nor an open worktree may be kept beyond that. */
  using<T>(repo: number, task: () => Promise<T>): Promise<T>;
  /** The repositories that have a mirror, with the times when it was last fetched into and last pruned. */
  listMirrors(): Promise<{ repo: number; used: number; pruned: number }[]>;
  /** Drops the objects that no worktree needs, nor a ref fetched within `staleAfter` ms of the last. Not while in use. */
  prune(repo: number, staleAfter: number): Promise<void>;
  /** With those of its submodules. Not while it is in use, or has a worktree. */
  removeMirror(repo: number): Promise<void>;
  mirror(repo: number): Promise<Mirror>;
  /** Throws `Incomplete`, unless all that is lacking is the thread's own to mend. */
  open(request: WorktreeRequest): Promise<Worktree>;
  /** A clean checkout of one commit, for the caller to remove. Throws `Incomplete`. */
  checkout(repo: number, commit: string, sources?: Sources): Promise<Checkout>;
  readIncluded(of: { repo: number; trusted: string; owner: string; name: string }): Promise<Included>;
  /** Of one repository, or of all. */
  list(repo?: number): Promise<{ repo: number; thread: string }[]>;
  remove(repo: number, thread: string): Promise<void>;
  /** Removes what dead processes left behind, and trims the caches to their caps. */
  cleanUp(): Promise<void>;
  /** Has a worktree made ready for the repository's next thread, later and only if that gains time. Never throws. */
  requestSpare(request: SpareRequest): Promise<void>;
  /** Brings the spare to its branch's tip, if there is one and it can be moved there. Never throws. */
  moveSpare(of: Pick<SpareRequest, "repo" | "branch">, update: SpareUpdate): Promise<void>;
  /** Removes the spares, and makes no more. */
  close(): Promise<void>;
}
