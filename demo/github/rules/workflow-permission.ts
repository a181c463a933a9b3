import { readCommits } from "../git/commits.ts";
import { listCommitsAhead } from "../git/history.ts";
import { listBranches, ZERO_SHA, type RefUpdate } from "../git/refs.ts";
import { git } from "../git/run.ts";
import type { Caller, Repo } from "../state/state.ts";

/** Why an App without `workflows: write` may not make a push. */
export function explainWorkflowRefusal(repo: Repo, { grant }: Caller, { after }: RefUpdate) {
  if (!grant || grant.permissions.workflows === "write" || after === ZERO_SHA) return undefined;
  const added = readCommits(repo, listCommitsAhead(repo, after, [...listBranches(repo).values()]));
  if (!added.some(({ changes }) => changes.some(({ path }) => path.includes(".github/workflows"))))
    return undefined;
  // A merge is to blame only for what it changes against all its parents.
  const unseen = [after, "--not", "--branches", "--", ".github/workflows"];
  const [file] = git(repo, ["log", "--format=", "--name-only", "-c", ...unseen])
    .trim()
    .split("\n");
  if (!file) return undefined;
  return `refusing to allow a GitHub App to create or update workflow \`${file}\` without \`workflows\` permission`;
}
