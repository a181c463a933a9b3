import type { Environment, Launch, Finished, Limits, Mount, Mounts } from "../sandbox/contract.ts";

export interface Remote {
  url: string;
  /**
   * Runs a request with the current token. It may repeat one that throws a `status` of 401, 403 or 404. Absent for a
   * remote that gets no token.
   */
  withToken?: <Reply>(send: (token: string) => Promise<Reply>) => Promise<Reply>;
  settings?: Record<string, string>;
}

export interface Author {
  name: string;
  email: string;
  /** Formats each commit message by the repository's conventions. */
  finish?(this: void, message: string): string;
  /** The committer, who signs with the SSH key in the file `key`. */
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
  /** The published commits that it builds on. None is an ancestor of another. */
  parents: string[];
  /** The files that any of its commits changes. */
  paths: string[];
  large: { path: string; size: number }[];
  secrets: { path: string; secret: string }[];
}

/** What a thread has made. Both commits are in the mirror. */
export interface Work {
  /** The tip of the thread's branch. */
  head: string;
  /**
   * A commit on top of `head` with the uncommitted files, or `head` itself if there are none. It is private: never
   * pushed. During a merge, its second parent is the commit that is being merged.
   */
  files: string;
}

/** An agent's changes that are not part of its saved work. For a `reset`, they are the base's changes that it undid. */
export interface SetAside {
  kind: "stash" | "branch" | "reset";
  /** A stash's message, or the branch that points at `commit`. */
  name: string;
  commit: string;
  /** The first few files that the changes touch. */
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
  /** The branch has commits that ours lacks, or exists although it was to be created. */
  | { kind: "moved" }
  /** `reason` is GitHub's message, such as for a protected branch or a workflow file. */
  | { kind: "refused"; reason: string };

/** Paths are latin1 strings, which preserve any bytes. See git/paths.ts. Callers share entries through a cache. */
export interface TreeEntry {
  readonly mode: string;
  readonly id: string;
  readonly path: string;
}

/** A file to put in a tree: new content, or a blob that is in the mirror. */
export type FileEdit = Omit<TreeEntry, "id"> & ({ content: Buffer } | { id: string });

export interface TreeMerge {
  /** If the merge is not clean, its files contain conflict markers. */
  tree: string;
  clean: boolean;
  /** The versions of each file in conflict. Git moves a file that is in the way to `path~commit`. */
  versions: (TreeEntry & { side: "base" | "ours" | "theirs" })[];
  /** Git's name for each conflict, such as `modify/delete`, with its paths in latin1. */
  conflicts: { kind: string; paths: string[] }[];
  /** The files that both sides changed, and that git merged by their lines, with or without a conflict. */
  mergedByLines: string[];
}

export interface CommitInfo {
  commit: string;
  tree: string;
  /** Seconds since 1970. */
  time: number;
}

export interface ScratchCommit extends Omit<CommitInfo, "commit"> {
  parents: [string, string];
}

/** Paths are latin1. A renamed file is listed under both names. */
export interface TreeDiff {
  files: string[];
  removedFolders: string[];
}

/** Low-level git operations that need no checkout. */
export interface Plumbing {
  /** Throws if the mirror lacks a commit. The keys are the ids as given, even if abbreviated. */
  describe(commits: string[]): Promise<Map<string, CommitInfo>>;
  /** The parents of each commit that one of `tips` has and `base` lacks. */
  history(base: string, tips: string[]): Promise<Map<string, string[]>>;
  /** Merges each pair of commits, ours first, all in one process. */
  mergePairs(pairs: [string, string][], options?: { markerSize: number }): Promise<TreeMerge[]>;
  /** Writes unsigned commits that are never to be pushed, all in one process. Their ids are repeatable. */
  writeScratchCommits(commits: ScratchCommit[]): Promise<string[]>;
  /** Compares each pair of trees, the older first, all in one process. */
  diffPairs(pairs: [string, string][]): Promise<TreeDiff[]>;
  entries(tree: string): Promise<TreeEntry[]>;
  readBlob(id: string): Promise<Buffer>;
  /** By id. */
  readBlobs(ids: string[]): Promise<Map<string, Buffer>>;
  /** One file of each commit or tree. */
  readPath(trees: string[], path: string): Promise<(Buffer | undefined)[]>;
  /** The `merge` attribute of each path by one commit's .gitattributes: a driver, `unset`, or nothing. */
  mergeDrivers(commit: string, paths: string[]): Promise<Map<string, string>>;
  /** Each tree with its files replaced, all in one process. */
  replaceFiles(trees: { tree: string; edits: FileEdit[] }[]): Promise<string[]>;
  writeBlob(content: Buffer): Promise<string>;
  /** Removes paths and then adds entries, each of which replaces any file or folder in its way. */
  editTree(tree: string, remove: string[], add: TreeEntry[]): Promise<string>;
}

/** One repository's objects on this worker. Safe to use from many tasks at once. */
export interface Mirror {
  readonly plumbing: Plumbing;
  /** Fetches a full ref name and returns its commit. Undefined when the remote has no such ref. */
  fetch(remote: Remote, ref: string): Promise<string | undefined>;
  /** Fetches a commit by its id, unless it is here already. False when the remote has no such commit. */
  fetchCommit(remote: Remote, sha: string): Promise<boolean>;
  listBranches(remote: Remote): Promise<Map<string, string>>;
  fetchTags(remote: Remote): Promise<Map<string, string>>;
  /** Fast-forward only. With `create`, only if there is no such branch. Repeating a push is harmless. */
  push(remote: Remote, commit: string, branch: string, options: { create: boolean }): Promise<PushResult>;
  has(commit: string): Promise<boolean>;
  tree(commit: string): Promise<string>;
  /** The text of a file; a symbolic link is followed within the commit. */
  read(commit: string, path: string): Promise<string | undefined>;
  /** What is directly in a tree. */
  topEntries(tree: string): Promise<TreeEntry[]>;
  /** The paths of what is directly in the folders. `.` is the root. */
  list(commit: string, folders: string[]): Promise<string[]>;
  /** The messages of the latest commits, newest first, without merges. */
  messages(commit: string, count: number): Promise<string[]>;
  inspectUnpushed(request: InspectRequest): Promise<Unpushed>;
  /** The files that contain one of the texts. */
  findText(commit: string, texts: string[]): Promise<string[]>;
  isAncestor(ancestor: string, commit: string): Promise<boolean>;
  mergeBase(one: string, other: string): Promise<string | undefined>;
  changes(from: string, to: string): Promise<Change[]>;
  /** A text patch of at most 200 KB, whose last line says so when it is cut. */
  diff(from: string, to: string, paths?: string[]): Promise<string>;
  /** The commits that `to` has and `from` lacks, oldest first. */
  log(from: string, to: string): Promise<{ sha: string; author: Author; subject: string }[]>;
  /** Makes no new commit when one side already contains the other. */
  merge(
    ours: string,
    theirs: string,
    message: string,
    author: Author,
  ): Promise<{ commit: string } | { conflicts: string[] }>;
  /** A commit with the given parents and the tree of `files`. With a `time` in seconds, its id is repeatable. */
  commit(files: string, parents: string[], message: string, author: Author, time?: number): Promise<string>;
  /**
   * A bundle of what `work` adds to `base`, for another worker's `unpack`. Undefined when it adds nothing. It omits the
   * objects of the `known` commits, so that worker needs those first.
   */
  pack(work: Work, base: string, known?: string[]): Promise<Buffer | undefined>;
  unpack(bundle: Buffer): Promise<void>;
}

export interface IncludedFile {
  path: string;
  content: Buffer;
  executable: boolean;
}

/** The files in the operator's folder that `.worktreeinclude` names. */
export interface Included {
  files: IncludedFile[];
  /** Names that match no file. */
  missing: string[];
  secrets: { path: string; value: string }[];
  refused?: "another-repository" | "too-large";
}

/** The remote's refs that a checkout gets, by their short names. The mirror has their objects. */
export interface Refs {
  defaultBranch: string;
  /** The branch that the work will be merged into. */
  base: string;
  branches: Map<string, string>;
  tags: Map<string, string>;
}

/** Where a checkout gets its refs and its extras: submodules, LFS content and included files. */
export interface Sources {
  /** The tip of the default branch. Only this commit is trusted to say where extras are fetched from. */
  trusted: string;
  remote: Remote;
  refs?: Refs;
  /** `network.allow` of server.yml. */
  allow: string[];
  /** A token that reads one other repository, named `owner/name`, if this one may see its files. */
  fetchSiblingToken(
    this: void,
    fullName: string,
  ): Promise<({ id: number } & Pick<Remote, "withToken">) | undefined>;
  included: Pick<Included, "files" | "secrets">;
}

/** A submodule or an LFS file that could not be fetched. */
export interface MissingPart {
  kind: "submodule" | "lfs";
  path: string;
  /** A clause, in plain text. */
  why: string;
  /** In order: the default branch lacks it too; a change needs it; the default branch has no URL for it. */
  cause: "default-branch" | "change" | "undeclared";
  transient?: boolean;
}

/** Submodules or LFS files are missing. Nothing on disk has changed. */
export class IncompleteCheckoutError extends Error {
  constructor(readonly missing: MissingPart[]) {
    super(`The checkout lacks ${missing[0]?.path}: ${missing[0]?.why}`);
  }
}

export interface SubmoduleEdits {
  path: string;
  /** What the patch applies to. */
  commit: string;
  patch: string;
  /** False if the patch is cut, or could not be made. */
  whole: boolean;
}

export interface SetupCommand {
  command: string;
  env?: Record<string, string>;
  environment?: Environment;
}

export interface CommandOptions extends Pick<Launch, "env" | "environment" | "step"> {
  /** The path of each is in the variable of its name. */
  mounts?: Record<string, Mount>;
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
   * call it before starting any process on `mounts`.
   */
  setUp(setup: SetupRequest): Promise<SetupResult>;
  /** Runs a shell command of the repository's config in the sandbox, with the allow-list proxy. */
  run(command: string, limits: Limits, signal: AbortSignal, options?: CommandOptions): Promise<Finished>;
}

export interface CleanCheckout extends Checkout {
  remove(): Promise<void>;
}

export interface SaveOptions {
  /** With a message, uncommitted changes are committed too. */
  message?: string;
  /** Commits of other threads, in the mirror. They keep their ids if the agent has merged them. */
  others?: string[];
  /** The merge that the agent was asked for. Its conflicts count as resolved once no marker is left. */
  merging?: Pick<PendingMerge, "theirs" | "message">;
  /** Filters each commit message. */
  clean(message: string): string;
}

export interface SaveResult {
  work: Work;
  /** Identifies this state of the worktree. `open` reuses a worktree only when given its last token. */
  token: string;
  /** Why `head` was not advanced: a merge or rebase is half done, or conflict markers are left. */
  unfinished?: string;
  aside?: SetAside[];
  /** Changes inside submodules, which `work` cannot contain. */
  edits?: SubmoduleEdits[];
}

export interface Worktree extends Checkout {
  /** False when it was rebuilt, and so has nothing that an earlier run left. */
  reused: boolean;
  /** It is new, or `setUp` has never run, has failed or is out of date. */
  needsSetUp: boolean;
  hasSubmodules: boolean;
  /** The secret-looking values of its included files. */
  secrets: string[];
  /** Valid from `open` until the worktree is opened with the token of a later `save`. */
  token: string;
  conversationFolder: string;
  /** Imports the agent's work into the mirror, as commits by `author`. The new head always descends from the old. */
  save(options: SaveOptions): Promise<SaveResult>;
  /**
   * A private commit with the files that `save` would give, on top of the head that the worktree was opened at. It changes
   * nothing in the worktree, so an agent may be running. Unchanged files give the same commit as before.
   */
  snapshot(): Promise<string>;
  /** What `save` would return, without changing the worktree, so an agent may be running. `aside` is absent if unknown. */
  checkpoint(options: Pick<SaveOptions, "others" | "clean">): Promise<Work & Pick<SaveResult, "aside">>;
  packConversation(): Promise<Buffer>;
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
  /** What `setUp` will be given. It allows the use of a spare that was set up in the same way. */
  setup?: SetupCommand;
  /** These two are restored when the git directory is recreated. */
  merge?: PendingMerge;
  aside?: SetAside[];
}

/** What files are prepared from, in advance. */
export interface SpareSource {
  /** A commit of the base branch. */
  base: string;
  setup?: Omit<SetupRequest, "base" | "signal">;
}

export interface SpareRequest extends SpareSource {
  repo: number;
  branch: string;
  sources?: Sources;
}

/** Fetches a spare's branch. Undefined if the branch is gone. */
export type SpareUpdate = () => Promise<Pick<SpareRequest, "base" | "sources"> | undefined>;

export interface Worktrees {
  /** The mirror loses no object during `task`. Do not keep the mirror or an open worktree beyond it. */
  using<T>(repo: number, task: () => Promise<T>): Promise<T>;
  /** The repositories that have a mirror, with the times when it was last fetched into and last pruned. */
  listMirrors(): Promise<{ repo: number; used: number; pruned: number }[]>;
  /**
   * Drops objects that are needed by no worktree and no ref fetched within `staleAfter` ms of the latest fetch. Does
   * nothing while the mirror is in use.
   */
  prune(repo: number, staleAfter: number): Promise<void>;
  /** Also removes its submodules' mirrors. Does nothing while it is in use, or has a worktree. */
  removeMirror(repo: number): Promise<void>;
  mirror(repo: number): Promise<Mirror>;
  /** Throws `IncompleteCheckoutError`, unless every missing part is one that the thread itself can fix. */
  open(request: WorktreeRequest): Promise<Worktree>;
  /**
   * A checkout of one commit, for the caller to remove. Throws `IncompleteCheckoutError`. `like` has what `setUp` will be
   * given, and allows files that earlier checks left unchanged to be used again.
   */
  checkout(repo: number, commit: string, sources?: Sources, like?: SpareSource): Promise<CleanCheckout>;
  readIncluded(request: { repo: number; trusted: string; owner: string; name: string }): Promise<Included>;
  /** Of one repository, or of all. */
  list(repo?: number): Promise<{ repo: number; thread: string }[]>;
  remove(repo: number, thread: string): Promise<void>;
  /** Removes what dead processes left behind, and trims the caches to their caps. */
  cleanUp(): Promise<void>;
  /** Asks for a spare worktree for the next thread. It is made later, and only if it saves time. Never throws. */
  requestSpare(request: SpareRequest): Promise<void>;
  /** Moves the spare to its branch's tip, if there is one and it can move there. Never throws. */
  moveSpare(spare: Pick<SpareRequest, "repo" | "branch">, update: SpareUpdate): Promise<void>;
  /** Removes the spares and the files that are kept for checks, and makes no more. */
  close(): Promise<void>;
}
