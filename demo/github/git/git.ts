import { spawnSync, type SpawnSyncReturns } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Repo, User } from "../state/state.ts";

export const ZERO_SHA = "0".repeat(40);

/** Nothing of the host's git setup may change how the local GitHub behaves. */
export const gitEnvironment = (repo: Repo) => ({
  PATH: process.env.PATH,
  GIT_DIR: repo.gitDir,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_DEFAULT_REF_FORMAT: "files",
  GIT_LITERAL_PATHSPECS: "1",
  GIT_COMMITTER_NAME: "GitHub",
  GIT_COMMITTER_EMAIL: "noreply@github.com",
});

interface Options {
  input?: string | Buffer;
  env?: Record<string, string>;
}

/** What these say depends only on objects, which never change, and on refs. */
const questions = new Set([
  "cat-file",
  "diff",
  "log",
  "ls-tree",
  "merge-base",
  "merge-tree",
  "rev-list",
  "rev-parse",
  "upload-pack",
]);
const addingObjects = new Set(["commit-tree", "hash-object", "unpack-objects"]);
const namesNoRef = /^(blob|[0-9a-f]{40}(\.\.[0-9a-f]{40}|\^\{\w+\})?|-(?!-branches).*)$/s;

type Answers = Map<string, SpawnSyncReturns<Buffer>>;
interface Memory {
  ofObjects: Answers;
  ofRefs: Answers;
  refs?: Map<string, string>;
}
const memories = new WeakMap<Repo, Memory>();

function memoryOf(repo: Repo): Memory {
  const memory = memories.get(repo) ?? { ofObjects: new Map(), ofRefs: new Map() };
  memories.set(repo, memory);
  return memory;
}

/** Clients ask the same again and again, so an answer is kept until a command that could change it. */
export function runGit(repo: Repo, args: string[], options: Options = {}): SpawnSyncReturns<Buffer> {
  const [command = "", ...rest] = args;
  const memory = memoryOf(repo);
  if (!questions.has(command)) {
    if (!addingObjects.has(command)) memories.set(repo, { ofObjects: memory.ofObjects, ofRefs: new Map() });
    return spawnGit(repo, args, options);
  }
  const revisions = rest.includes("--") ? rest.slice(0, rest.indexOf("--")) : rest;
  const known = revisions.every((word) => namesNoRef.test(word)) ? memory.ofObjects : memory.ofRefs;
  const key = JSON.stringify([args, options]);
  const answer = known.get(key) ?? spawnGit(repo, args, options);
  // A failure may be for want of an object that is yet to come.
  if (answer.status === 0) known.set(key, answer);
  return answer;
}

/** Synchronous on purpose: no other request can see or move a ref halfway through an act. */
function spawnGit(repo: Repo, args: string[], { input, env }: Options) {
  const result = spawnSync("git", ["-c", "core.quotePath=false", ...args], {
    cwd: repo.site.directory,
    env: { ...gitEnvironment(repo), ...env },
    maxBuffer: Infinity,
    input,
  });
  if (result.status === null) throw result.error ?? new Error(`git ${args[0]} ended by ${result.signal}`);
  return result;
}

export function git(repo: Repo, args: string[], options?: Options) {
  const { status, stdout, stderr } = runGit(repo, args, options);
  if (status !== 0) throw new Error(`git ${args.join(" ")}: ${stderr.toString()}`);
  return stdout.toString().replace(/\n$/, "");
}

/** For the commands whose failure is an answer. */
export function tryGit(repo: Repo, args: string[]) {
  const { status, stdout } = runGit(repo, args);
  return status === 0 ? stdout.toString().trim() : undefined;
}

const lines = (text: string) => text.split("\n").filter(Boolean);

/** Nothing packs the refs of these repositories, so each is a file. */
function readRefs(gitDir: string, folder = "refs"): [string, string][] {
  return readdirSync(join(gitDir, folder), { withFileTypes: true }).flatMap((entry) => {
    const ref = `${folder}/${entry.name}`;
    return entry.isDirectory()
      ? readRefs(gitDir, ref)
      : [[ref, readFileSync(join(gitDir, ref), "ascii").trim()]];
  });
}

export function listRefsUnder(repo: Repo, prefix = "refs/") {
  const all = (memoryOf(repo).refs ??= new Map(
    readRefs(repo.gitDir).toSorted(([a], [b]) => (a < b ? -1 : 1)),
  ));
  const refs = new Map<string, string>();
  for (const [ref, sha] of all) if (ref.startsWith(prefix)) refs.set(ref.slice(prefix.length), sha);
  return refs;
}

export const listBranches = (repo: Repo) => listRefsUnder(repo, "refs/heads/");
export const getTip = (repo: Repo, branch: string) => listBranches(repo).get(branch);

export const resolveCommit = (repo: Repo, name: string) =>
  tryGit(repo, ["rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`]);

export const mergeBase = (repo: Repo, a: string, b: string) => tryGit(repo, ["merge-base", a, b]);
export const isAncestor = (repo: Repo, older: string, newer: string) =>
  mergeBase(repo, older, newer) === older;

/** Oldest first. */
export const revList = (repo: Repo, ...args: string[]) =>
  lines(git(repo, ["rev-list", "--topo-order", "--reverse", ...args]));

export type Commit = ReturnType<typeof readCommits>[number];

export function readCommits(repo: Repo, shas: string[]) {
  if (shas.length === 0) return [];
  const format = ["%H", "%T", "%P", "%an", "%ae", "%aI", "%cn", "%ce", "%cI", "%B", ""].join("%x00");
  const changes = ["--name-status", "--no-renames", "--diff-merges=first-parent"];
  const args = ["log", "--no-walk=unsorted", "--stdin", `--format=%x00%x01${format}`, ...changes];
  const records = git(repo, args, { input: shas.join("\n") }).split("\0\u0001");
  return records.slice(1).map((record) => {
    const fields = record.split("\0");
    const next = () => fields.shift() ?? "";
    return {
      sha: next(),
      tree: next(),
      parents: next().split(" ").filter(Boolean),
      author: { name: next(), email: next(), date: next() },
      committer: { name: next(), email: next(), date: next() },
      message: next().trimEnd(),
      changes: lines(next()).map((line) => ({ kind: line.charAt(0), path: line.slice(2) })),
    };
  });
}

export function readCommit(repo: Repo, sha: string) {
  const [commit] = readCommits(repo, [sha]);
  if (!commit) throw new Error(`${sha} is not a commit`);
  return commit;
}

export interface Author {
  name: string;
  email: string;
  date?: string;
}

export const toAuthor = ({ id, login }: User): Author => ({
  name: login,
  email: `${id}+${login}@users.noreply.github.com`,
});

export function writeCommit(
  repo: Repo,
  { tree, parents, message, author }: { tree: string; parents: string[]; message: string; author: Author },
) {
  const env = {
    GIT_AUTHOR_NAME: author.name,
    GIT_AUTHOR_EMAIL: author.email,
    ...(author.date && { GIT_AUTHOR_DATE: author.date }),
  };
  const args = ["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])];
  return git(repo, args, { env, input: `${message.trimEnd()}\n` });
}

/** The merged tree, or nothing when the two conflict. */
export const mergeTrees = (repo: Repo, ours: string, theirs: string) =>
  tryGit(repo, ["merge-tree", "--write-tree", ours, theirs]);

export function copyCommit(from: Repo, to: Repo, sha: string) {
  if (from !== to) git(to, ["fetch", "--quiet", "--no-tags", from.gitDir, sha]);
}
