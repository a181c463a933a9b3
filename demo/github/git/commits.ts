import type { Repo } from "../state/state.ts";
import type { User } from "../state/accounts.ts";
import { writeObject } from "./objects.ts";
import { cachePerRepo, git } from "./run.ts";

export interface Author {
  name: string;
  email: string;
  /** In ISO 8601. */
  date?: string;
}

export type Commit = ReturnType<typeof parseCommit>;

const COMMITTER = { name: "GitHub", email: "noreply@github.com" };

/** GitHub signs the commits that it makes itself. Nobody else has a key here. */
export const isSigned = ({ committer }: Pick<Commit, "committer">) => committer.email === COMMITTER.email;

export const toAuthor = ({ id, login }: User): Author => ({
  name: login,
  email: `${id}+${login}@users.noreply.github.com`,
});

function parseCommit(record: string) {
  const fields = record.split("\0");
  const next = () => fields.shift() ?? "";
  return {
    sha: next(),
    tree: next(),
    parents: next().split(" ").filter(Boolean),
    author: { name: next(), email: next(), date: next() },
    committer: { name: next(), email: next(), date: next() },
    message: next().trimEnd(),
    changes: next()
      .split("\n")
      .filter(Boolean)
      .map((line) => ({ kind: line.charAt(0), path: line.slice(2) })),
  };
}

const commits = cachePerRepo<Commit>();

/** Takes object ids. A tag's id gives the commit that it points to. */
export function readCommits(repo: Repo, shas: string[]) {
  const cache = commits(repo);
  const missing = shas.filter((sha) => !cache.has(sha));
  if (missing.length > 0) {
    const format = ["%H", "%T", "%P", "%an", "%ae", "%aI", "%cn", "%ce", "%cI", "%B", ""].join("%x00");
    const changes = ["--name-status", "--no-renames", "--diff-merges=first-parent"];
    const args = ["log", "--no-walk=unsorted", "--stdin", `--format=%x00%x01${format}`, ...changes];
    const [, ...records] = git(repo, args, { input: missing.join("\n") }).split("\0\u0001");
    for (const [index, record] of records.entries()) cache.set(missing[index] ?? "", parseCommit(record));
  }
  return shas.flatMap((sha) => cache.get(sha) ?? []);
}

export function readCommit(repo: Repo, sha: string) {
  const [commit] = readCommits(repo, [sha]);
  if (!commit) throw new Error(`${sha} is not a commit`);
  return commit;
}

function formatIdentity({ name, email, date = new Date().toISOString() }: Author) {
  const zone = /[+-]\d\d:\d\d$/.exec(date)?.[0].replace(":", "") ?? "+0000";
  return `${name} <${email}> ${Math.floor(Date.parse(date) / 1000)} ${zone}`;
}

export function writeCommit(
  repo: Repo,
  { tree, parents, message, author }: { tree: string; parents: string[]; message: string; author: Author },
) {
  const lines = [
    `tree ${tree}`,
    ...[...new Set(parents)].map((parent) => `parent ${parent}`),
    `author ${formatIdentity(author)}`,
    `committer ${formatIdentity(COMMITTER)}`,
    "",
    `${message.trimEnd()}\n`,
  ];
  return writeObject(repo, "commit", Buffer.from(lines.join("\n")));
}

export function copyCommit(from: Repo, to: Repo, sha: string) {
  if (from !== to) git(to, ["fetch", "--quiet", "--no-tags", from.gitDir, sha]);
}
