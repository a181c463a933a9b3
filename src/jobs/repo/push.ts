import { fetchPull } from "../../github/pulls/pulls.ts";
import type { PullHead } from "../../threads/model/batch-status.ts";
import { combinedPushRefused, outsidersWorkflows } from "../../threads/wording/pushes.ts";
import type { PushResult } from "../../worktrees/contract.ts";
import { listChangedPaths } from "../work/commits.ts";
import { type Commits, findWorkflowChanges, isWorkflowPath } from "../work/own-changes.ts";
import type { RepoMirror } from "./repo-mirror.ts";

/** GitHub gives no code for this refusal. The second form is for a branch that it could not compare in time. */
export const lacksWorkflowsPermission = (result: PushResult) =>
  result.kind === "refused" && /without .workflows. permission|.workflows. scope/.test(result.reason);

/** Every push goes through here. */
export async function pushCommit(
  repo: RepoMirror,
  commit: string,
  branch: string,
  options: { create: boolean },
) {
  const push = () => repo.withRemote((remote) => repo.mirror.push(remote, commit, branch, options));
  const result = await push();
  if (!lacksWorkflowsPermission(result)) return result;
  // A token lacks the permissions that the App got after it was made.
  if ((await repo.repository.fetchPermissions?.())?.workflows !== "write") return result;
  repo.repository.dropToken();
  return push();
}

/** Whether a branch has changed a workflow in commits that `commit` lacks. */
export async function isBehindOnWorkflows(
  repo: RepoMirror,
  commit: string,
  branch: string,
): Promise<boolean> {
  const tip = await repo.fetchTip(branch);
  const fork = tip && (await repo.mirror.mergeBase(tip, commit));
  return !!tip && !!fork && (await listChangedPaths(repo.mirror, fork, tip)).some(isWorkflowPath);
}

/** A commit that merges the heads of PRs into a base. */
interface Combined {
  commit: string;
  base: { branch: string; commit: string };
  pulls: PullHead[];
}

/** On a branch of the repository, a workflow runs with its secrets. So none may come from another repository's PR. */
async function findOutsidersWorkflows(repo: RepoMirror, { commit, base, pulls }: Combined) {
  if ((await findWorkflowChanges(repo, [base.commit], commit)).inHistory.length === 0) return [];
  const trusted: Commits = [base.commit];
  const outside = [];
  for (const { number, head } of pulls) {
    if ((await fetchPull(repo.repository, number)).branch === undefined) outside.push(head);
    else trusted.push(head);
  }
  if (outside.length === 0) return [];
  const paths = (await findWorkflowChanges(repo, trusted, commit)).inFiles;
  for (const head of outside) paths.push(...(await findWorkflowChanges(repo, trusted, head)).inHistory);
  return [...new Set(paths)];
}

/** Creates a trial or an integration branch. Returns why not, as Markdown, if it may not or cannot. */
export async function pushCombined(repo: RepoMirror, branch: string, combined: Combined) {
  const { commit, base } = combined;
  const paths = await findOutsidersWorkflows(repo, combined);
  if (paths.length > 0) return outsidersWorkflows(paths);
  const result = await pushCommit(repo, commit, branch, { create: true });
  if (result.kind !== "refused") return undefined;
  if (!lacksWorkflowsPermission(result)) return combinedPushRefused(result.reason);
  const isBehind = await isBehindOnWorkflows(repo, commit, base.branch);
  return combinedPushRefused(result.reason, { behind: isBehind ? base.branch : undefined });
}
