import type { CiChecks } from "./contract.ts";
import type { FoundProject } from "./find-projects.ts";
import type { Files } from "./project.ts";
import { readWorkflows, type WorkflowContext } from "./workflows/read.ts";

const REMOTE_WORKFLOW = "it uses another repository's workflow";
const [FOLDER, NAME] = [".github/workflows", "usual-checks.yml"];

/**
 * If all of CI is in another repository's workflow, which cannot be read, the root's scripts with the usual names stand
 * in for its checks. They are read as a workflow, so that the same rules leave out one that rewrites files or publishes.
 */
export async function addUsualChecks(
  ci: CiChecks,
  projects: FoundProject[],
  files: Files,
  context: WorkflowContext,
): Promise<CiChecks> {
  const isElsewhere = ci.verify.length === 0 && ci.leftToCi.some(({ reason }) => reason === REMOTE_WORKFLOW);
  const commands = projects.flatMap(({ folder, isSpare, usualChecks = [] }) =>
    folder || isSpare ? [] : usualChecks,
  );
  if (!isElsewhere || commands.length === 0) return ci;

  const verify: string[] = [];
  // One at a time, since a step that is left out holds back those after it.
  for (const run of commands) {
    const workflow = {
      on: "pull_request",
      jobs: { check: { "runs-on": "ubuntu-latest", steps: [{ run }] } },
    };
    const withWorkflow: Files = {
      list: async (folder) => (folder === FOLDER ? [NAME] : files.list(folder)),
      read: async (path) => (path === `${FOLDER}/${NAME}` ? JSON.stringify(workflow) : files.read(path)),
    };
    verify.push(...(await readWorkflows(withWorkflow, context)).verify);
  }
  return { ...ci, verify };
}
