import {
  getTip,
  listBranches,
  listRefs,
  setDefaultBranch,
  setRef,
  toBranchName,
  ZERO_SHA,
  type RefUpdate,
} from "../git/refs.ts";
import { isAncestor, listCommitsAhead } from "../git/history.ts";
import { readCommit, readCommits, toAuthor } from "../git/commits.ts";
import { listOpenPulls, timestamp, type Pull, type Repo } from "../state/state.ts";
import type { User } from "../state/accounts.ts";
import { repoPageUrl, pushedCommitView } from "../views/repos.ts";
import { emitWebhook } from "../webhooks/emit.ts";
import { requestSuite } from "./checks.ts";
import { close, closeByKeyword } from "./issues.ts";
import { markMerged, retarget, synchronize } from "./pulls.ts";

/** A `push` webhook lists no more. */
const MAX_PUSHED_COMMITS = 2048;

export function writeRef(repo: Repo, ref: string, after: string): RefUpdate {
  const before = listRefs(repo).get(ref) ?? ZERO_SHA;
  setRef(repo, ref, after);
  return { ref, before, after };
}

export function moveRef(repo: Repo, user: User, ref: string, after: string) {
  onRefMoved(repo, user, writeRef(repo, ref, after));
}

export function recordMerge(repo: Repo, user: User, pull: Pull, sha: string) {
  repo.beforeMerge.set(pull, { pull: { ...pull }, at: Date.now() });
  markMerged(repo, user, pull, sha);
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
  for (const stack of repo.stacks) if (stack.base === from) stack.base = to;
  for (const pull of listOpenPulls(repo)) if (pull.base.ref === from) retarget(repo, user, pull, to);
  moveRef(repo, user, `refs/heads/${from}`, ZERO_SHA);
  repo.renamedBranches.set(from, to);
}

/** Everything that follows from a ref's move, whether git or the API moved it. */
export function onRefMoved(repo: Repo, user: User, update: RefUpdate) {
  const branch = toBranchName(update.ref);
  const deleted = update.after === ZERO_SHA;
  repo.pushedAt = timestamp();
  if (branch && !getTip(repo, repo.defaultBranch)) setDefaultBranch(repo, branch);
  const commits = deleted || !branch ? [] : newCommits(repo, branch, update);
  emitPushEvent(repo, user, update, commits);
  if (!branch) return;
  if (!deleted) requestSuite(repo, user, update.after, branch);

  for (const baseRepo of repo.github.repos) {
    for (const pull of listOpenPulls(baseRepo)) {
      const isHead = pull.head.repo === repo && pull.head.ref === branch;
      const isBase = baseRepo === repo && pull.base.ref === branch;
      if (!isHead && !isBase) continue;
      delete pull.testMerge;
      // Deleting a base closes its pull requests too. Only deletion on merge retargets them first.
      if (deleted) close(baseRepo, user, pull);
      else if (isHead) synchronize(baseRepo, user, pull, update.after);
      else if (isAncestor(repo, pull.head.sha, update.after)) recordMerge(repo, user, pull, update.after);
    }
  }
  if (branch === repo.defaultBranch) for (const { message } of commits) closeByKeyword(repo, user, message);
}

function newCommits(repo: Repo, branch: string, { before, after }: RefUpdate) {
  const otherTips = [...listBranches(repo)].flatMap(([name, tip]) => (name === branch ? [] : tip));
  const commits = listCommitsAhead(repo, after, before === ZERO_SHA ? otherTips : [before]);
  return readCommits(repo, commits.slice(-MAX_PUSHED_COMMITS));
}

function emitPushEvent(repo: Repo, user: User, update: RefUpdate, commits: ReturnType<typeof newCommits>) {
  const { before, after } = update;
  const created = before === ZERO_SHA;
  const deleted = after === ZERO_SHA;
  const forced = !created && !deleted && !isAncestor(repo, before, after);
  repo.pushes.push({ ...update, id: repo.github.nextId(), user, forced, at: timestamp() });
  emitWebhook(repo, user, "push", {
    ...update,
    created,
    deleted,
    forced,
    base_ref: null,
    compare: `${repoPageUrl(repo)}/compare/${before}...${after}`,
    commits: commits.map((commit) => pushedCommitView(repo, commit)),
    head_commit: deleted ? null : pushedCommitView(repo, commits.at(-1) ?? readCommit(repo, after)),
    pusher: { name: user.login, email: user.type === "Bot" ? null : toAuthor(user).email },
  });
}
