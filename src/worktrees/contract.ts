import type { Finished, Limits, Place } from "../sandbox/contract.ts";

export interface Remote {
  url: string;
  /** Asked before each use, because a token can expire during a run. */
  token(): Promise<string>;
}

export interface Author {
  name: string;
  email: string;
}

/** What a thread has made. Both commits are in the mirror. */
export interface Work {
  /** The tip of the thread's branch. */
  head: string;
  /** A private commit on top of `head` with the files as they stand; `head` itself when nothing is uncommitted. */
  files: string;
}

export interface Change {
  path: string;
  /** The old path of a renamed file. */
  from?: string;
  status: "added" | "modified" | "deleted" | "renamed";
  /** Absent for a binary file. */
  lines?: { added: number; removed: number };
}

export type Pushed =
  | { kind: "pushed" }
  /** The branch holds commits that ours lacks, or exists although it was to be created. */
  | { kind: "moved" }
  /** GitHub's own words, for a protected branch or a workflow file. */
  | { kind: "refused"; reason: string };

/** One repository's objects on this worker. Safe to use from many tasks at once. */
export interface Mirror {
  /** Fetches a full ref name and gives its commit, or nothing when the remote has no such ref. */
  fetch(remote: Remote, ref: string): Promise<string | undefined>;
  /** Fetches a commit by its id, unless it is here already. False when the remote has no such commit. */
  fetchCommit(remote: Remote, sha: string): Promise<boolean>;
  /** The remote's branches, by name, with their tips. */
  branches(remote: Remote): Promise<Map<string, string>>;
  /** Fast-forward only. With `create`, only if there is no such branch. Repeating a push is harmless. */
  push(remote: Remote, commit: string, branch: string, options: { create: boolean }): Promise<Pushed>;
  has(commit: string): Promise<boolean>;
  tree(commit: string): Promise<string>;
  /** The text of a file; a symbolic link is followed within the commit. */
  read(commit: string, path: string): Promise<string | undefined>;
  isAncestor(ancestor: string, commit: string): Promise<boolean>;
  mergeBase(one: string, other: string): Promise<string | undefined>;
  changes(from: string, to: string): Promise<Change[]>;
  /** The commits that `to` has and `from` lacks, oldest first. */
  log(from: string, to: string): Promise<{ sha: string; author: Author; subject: string }[]>;
  /** Makes no new commit when one side holds the other already. */
  merge(
    ours: string,
    theirs: string,
    message: string,
    author: Author,
  ): Promise<{ commit: string } | { conflicts: string[] }>;
  /** A commit with the given parents and the files of `filesOf`. */
  commit(filesOf: string, parents: string[], message: string, author: Author): Promise<string>;
  /** A bundle of what `work` adds to `base`, for another worker's `unpack`. Nothing when it adds nothing. */
  pack(work: Work, base: string): Promise<Buffer | undefined>;
  unpack(bundle: Buffer): Promise<void>;
}

export interface Setup {
  command: string;
  /** A commit of the base branch. Only such a commit may fill the cache. */
  base: string;
  limits: Limits;
  signal: AbortSignal;
}

export type SetUp = { kind: "copied" } | { kind: "ran"; finished: Finished };

/** Files on disk, at one fixed path in the sandbox. */
export interface Checkout {
  place: Place;
  /** Copies the cached result of the command when its inputs are unchanged, and runs it otherwise. */
  setUp(setup: Setup): Promise<SetUp>;
  /** Runs a shell command of the repository's config in the sandbox, with the allow-list proxy. */
  run(command: string, limits: Limits, signal: AbortSignal): Promise<Finished>;
  remove(): Promise<void>;
}

export interface Saved {
  work: Work;
  /** Names this state of the worktree. `open` reuses a worktree only when given its last token. */
  token: string;
  /** Why `head` was not advanced although `message` was given: a merge or rebase is half done. */
  unfinished?: string;
}

export interface Worktree extends Checkout {
  /** False when it was made anew, and so needs `setUp`. */
  reused: boolean;
  /** Valid from `open` until the worktree is opened with the token of a later `save`. */
  token: string;
  conversationFolder: string;
  /**
   * Brings the agent's commits and files into the mirror, as commits by `author` whose messages have been through
   * `clean`. With a `message`, what is left uncommitted is committed too. `work.head` always descends from the
   * head that the worktree was opened at.
   */
  save(options: { message?: string; clean(message: string): string }): Promise<Saved>;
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
}

export interface Worktrees {
  mirror(repo: number): Promise<Mirror>;
  open(request: WorktreeRequest): Promise<Worktree>;
  /** A clean checkout of one commit, for the caller to remove. */
  checkout(repo: number, commit: string): Promise<Checkout>;
  list(): Promise<{ repo: number; thread: string }[]>;
  remove(repo: number, thread: string): Promise<void>;
  /** Removes what dead processes left behind, and trims the setup cache to its cap. */
  tidy(): Promise<void>;
}
