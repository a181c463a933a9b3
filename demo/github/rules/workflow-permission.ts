import { readCommits } from "../git/commits.ts";
import { findCommit, listCommitsAhead } from "../git/history.ts";
import { findInTree } from "../git/objects.ts";
import { getTip, listBranches, ZERO_SHA, type RefUpdate } from "../git/refs.ts";
import { cachedGit, git } from "../git/run.ts";
import type { Caller, Repo } from "../state/state.ts";

const FOLDER = ".github/workflows";

/** The id of a file or folder in a commit. */
function findId(repo: Repo, commit: string | undefined, path: string) {
  const tree = commit && findCommit(repo, commit)?.tree;
  return tree ? findInTree(repo, tree, path)?.sha : undefined;
}

function listChangedWorkflows(repo: Repo, from: string | undefined, to: string) {
  if (findId(repo, from, FOLDER) === findId(repo, to, FOLDER)) return [];
  const command = from ? ["diff-tree", from] : ["ls-tree"];
  const args = [...command, "-r", "-z", "--name-only", to, "--", FOLDER];
  return cachedGit(repo, args, git).split("\0").filter(Boolean);
}

/** Refuses the first of the files that no branch has with the same path and content. */
function refuseUnknown(repo: Repo, files: { commit: string; path: string }[]) {
  const tips = [...listBranches(repo).values()];
  const file = files.find(
    ({ commit, path }) => !tips.some((tip) => findId(repo, tip, path) === findId(repo, commit, path)),
  );
  return (
    file &&
    `refusing to allow a GitHub App to create or update workflow \`${file.path}\` without \`workflows\` permission`
  );
}

/**
 * Why an App without `workflows: write` may not move a ref, by a push or through the API. A new ref is compared with
 * the default branch, so it is refused even for a workflow that is only out of date.
 */
export function explainWorkflowRefusal(repo: Repo, { grant }: Caller, { before, after }: RefUpdate) {
  if (!grant || grant.permissions.workflows === "write" || after === ZERO_SHA) return undefined;
  const from = before === ZERO_SHA ? getTip(repo, repo.defaultBranch) : before;
  const atTip = listChangedWorkflows(repo, from, after).map((path) => ({ commit: after, path }));
  const added = readCommits(repo, listCommitsAhead(repo, after, [...listBranches(repo).values()]));
  // A merge is to blame only for what none of its parents has.
  const inHistory = added.flatMap(({ sha: commit, parents }) =>
    listChangedWorkflows(repo, parents[0], commit)
      .filter((path) => parents.every((parent) => findId(repo, parent, path) !== findId(repo, commit, path)))
      .map((path) => ({ commit, path })),
  );
  return refuseUnknown(repo, [...atTip, ...inHistory]);
}
