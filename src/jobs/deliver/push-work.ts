import { getHttpStatus } from "../../github/errors.ts";
import { retargetPull } from "../../github/pulls/merges.ts";
import { fetchPull, listPullsFrom } from "../../github/pulls/pulls.ts";
import { pushRefused } from "../../threads/wording/notices.ts";
import { cannotRetarget, olderWorkflows, workflowPushRefused } from "../../threads/wording/pushes.ts";
import { type IssueJob, NeedsHumanError, PushRefusedError } from "../job.ts";
import { isBehindOnWorkflows, lacksWorkflowsPermission, pushCommit } from "../repo/push.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { followRename } from "../work/base-changes.ts";

/** How often the base is merged in for one push. Its workflows can change again while the checks run. */
const MAX_WORKFLOW_MERGES = 3;

/** Points the thread's PR at the thread's base, if that has changed. */
export async function retarget({ thread: { pull, stack, base } }: IssueJob, repo: RepoMirror): Promise<void> {
  const { branch } = base;
  if (!pull || !stack.needsRetarget || !branch) return;
  const { state, base: current } = await fetchPull(repo.repository, pull.number);
  if (state !== "open" || current === branch) return;
  try {
    if (!(await retargetPull(repo.repository, pull.number, branch)))
      throw new NeedsHumanError(cannotRetarget(pull.number, branch), { state: "needs-you" });
  } catch (error) {
    // If the new parent has merged meanwhile, its branch is gone. Another restack follows.
    if (getHttpStatus(error) !== 422 || (await repo.fetchTip(branch))) throw error;
  }
}

/** False if the thread must first take in what someone else has pushed; it has then been updated. */
export async function pushWork(job: IssueJob, repo: RepoMirror, commit: string, publishingId: number) {
  const { id, pushed, pull } = job.thread;
  // A PR's author chooses where it starts, and so could bring back a workflow that the base has fixed or removed.
  const isNewCopy = !pushed && job.issue.threads.some(({ source }) => source && "pull" in source);
  if (isNewCopy && (await mergeWorkflows(job, repo, commit, olderWorkflows))) return false;

  const branch = pushed || pull ? job.thread.branch : await findFreeBranch(repo, job.thread.branch, commit);
  const result = await pushCommit(repo, commit, branch, { create: !pushed });
  if (result.kind === "pushed") await job.dispatch({ type: "pushed", thread: id, branch, commit });
  else if (result.kind === "moved") await job.dispatch({ type: "branch-moved", thread: id, publishingId });
  else if (lacksWorkflowsPermission(result)) {
    // Without that permission, an App cannot even push a workflow that is only older than the base's.
    const explain = (behind?: string) => workflowPushRefused(branch, result.reason, { behind });
    if (!(await mergeWorkflows(job, repo, commit, explain)))
      throw new NeedsHumanError(explain(), { cancelPublishing: true });
  } else throw new PushRefusedError(pushRefused(branch, result.reason), { cancelPublishing: true });
  return result.kind === "pushed";
}

/** Has the base merged in before the next try at the push. False if `commit` already has the base's workflows. */
async function mergeWorkflows(
  job: IssueJob,
  repo: RepoMirror,
  commit: string,
  explainLimit: (base: string) => string,
): Promise<boolean> {
  await followRename(job, repo);
  const { id, base, publishing } = job.thread;
  if (!base.branch || !(await isBehindOnWorkflows(repo, commit, base.branch))) return false;
  if ((publishing.workflowMerges ?? 0) >= MAX_WORKFLOW_MERGES)
    throw new NeedsHumanError(explainLimit(base.branch), { cancelPublishing: true });
  await job.dispatch({ type: "base-moved", thread: id, cause: commit, merge: { automatic: "workflows" } });
  return true;
}

/** A branch name that is unused and never had a PR. A branch at `commit` is from an interrupted try, and is reused. */
async function findFreeBranch(repo: RepoMirror, wanted: string, commit: string): Promise<string> {
  const branches = await repo.withRemote((remote) => repo.mirror.listBranches(remote));
  // Git cannot have both a branch `coppice` and branches under `coppice/`.
  const stem = branches.has("coppice") ? wanted.replace("/", "-") : wanted;
  for (let count = 1; ; count++) {
    const name = count === 1 ? stem : `${stem}-${count}`;
    const taken =
      (branches.get(name) ?? commit) !== commit ||
      [...branches.keys()].some((other) => other.startsWith(`${name}/`));
    if (!taken && (await listPullsFrom(repo.repository, name)).length === 0) return name;
  }
}
