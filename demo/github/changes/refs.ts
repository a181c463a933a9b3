import {
  authorOf,
  branchesOf,
  git,
  isAncestor,
  noCommit,
  readCommit,
  readCommits,
  refsOf,
  revList,
} from "../git/git.ts";
import { openPullsOf, timestamp, type Repo, type User } from "../state/state.ts";
import { pageOf, pushedCommitView } from "../views/repos.ts";
import { announce } from "../webhooks/emit.ts";
import { requestSuite } from "./checks.ts";
import { close, closeByKeyword } from "./issues.ts";
import { markMerged, retarget, synchronize } from "./pulls.ts";

/** `noCommit` stands for a ref that did not exist before, or does not after. */
export interface Move {
  ref: string;
  before: string;
  after: string;
}

export const branchOf = (ref: string) => /^refs\/heads\/(.+)/.exec(ref)?.[1];

export function setDefaultBranch(repo: Repo, branch: string) {
  git(repo, ["symbolic-ref", "HEAD", `refs/heads/${branch}`]);
  repo.defaultBranch = branch;
}

export function writeRef(repo: Repo, ref: string, after: string): Move {
  const before = refsOf(repo, "").get(ref) ?? noCommit;
  git(repo, after === noCommit ? ["update-ref", "-d", ref] : ["update-ref", ref, after]);
  return { ref, before, after };
}

export function moveRef(repo: Repo, user: User, ref: string, after: string) {
  refMoved(repo, user, writeRef(repo, ref, after));
}

/** Pull requests for the branch follow it. Those from it are closed. */
export function renameBranch(
  repo: Repo,
  user: User,
  { from, to, sha }: Record<"from" | "to" | "sha", string>,
) {
  moveRef(repo, user, `refs/heads/${to}`, sha);
  if (repo.defaultBranch === from) setDefaultBranch(repo, to);
  const protection = repo.protections.get(from);
  if (protection) repo.protections.set(to, protection).delete(from);
  for (const pull of openPullsOf(repo)) if (pull.base.ref === from) retarget(repo, user, pull, to);
  moveRef(repo, user, `refs/heads/${from}`, noCommit);
  repo.renamedBranches.set(from, to);
}

/** Everything that follows from a ref's move, whether git or the API moved it. */
export function refMoved(repo: Repo, user: User, move: Move) {
  const branch = branchOf(move.ref);
  const deleted = move.after === noCommit;
  repo.pushedAt = timestamp();
  if (branch && !branchesOf(repo).has(repo.defaultBranch)) setDefaultBranch(repo, branch);
  const commits = deleted || !branch ? [] : newCommits(repo, branch, move);
  announcePush(repo, user, move, commits);
  if (!branch) return;
  if (!deleted) requestSuite(repo, user, move.after, branch);

  for (const home of repo.site.repos) {
    for (const pull of openPullsOf(home)) {
      const isHead = pull.head.repo === repo && pull.head.ref === branch;
      const isBase = home === repo && pull.base.ref === branch;
      if (!isHead && !isBase) continue;
      delete pull.testMerge;
      // Deleting a base closes its pull requests too. Only deletion on merge retargets them first.
      if (deleted) close(home, user, pull);
      else if (isHead) synchronize(home, user, pull, move.after);
      else if (isAncestor(repo, pull.head.sha, move.after)) markMerged(repo, user, pull, move.after);
    }
  }
  if (branch === repo.defaultBranch) for (const { message } of commits) closeByKeyword(repo, user, message);
}

function newCommits(repo: Repo, branch: string, { before, after }: Move) {
  const known = before === noCommit ? [`--exclude=${branch}`, "--branches"] : [before];
  return readCommits(repo, revList(repo, "--max-count=2048", after, "--not", ...known));
}

function announcePush(repo: Repo, user: User, move: Move, commits: ReturnType<typeof newCommits>) {
  const { before, after } = move;
  const created = before === noCommit;
  const deleted = after === noCommit;
  const forced = !created && !deleted && !isAncestor(repo, before, after);
  if (forced) repo.forcePushes.push({ ...move, id: repo.site.nextId(), user, at: timestamp() });
  announce(repo, user, "push", {
    ...move,
    created,
    deleted,
    forced,
    base_ref: null,
    compare: `${pageOf(repo)}/compare/${before}...${after}`,
    commits: commits.map((commit) => pushedCommitView(repo, commit)),
    head_commit: deleted ? null : pushedCommitView(repo, commits.at(-1) ?? readCommit(repo, after)),
    pusher: { name: user.login, email: user.type === "Bot" ? null : authorOf(user).email },
  });
}
