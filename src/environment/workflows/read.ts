import type { CiChecks } from "../contract.ts";
import type { Files } from "../project.ts";
import type { WorkflowContext } from "./model.ts";

export type { WorkflowContext } from "./model.ts";

const FOLDER = ".github/workflows";

/** The tools, services, installs and checks of the workflows that run for a pull request. */
export async function readWorkflows(files: Files, context: WorkflowContext): Promise<CiChecks> {
  const names = (await files.list(FOLDER)).filter((name) => /\.ya?ml$/.test(name));
  if (names.length === 0)
    return {
      setup: [],
      verify: [],
      hasTests: false,
      barred: [],
      env: {},
      tools: {},
      services: {},
      leftToCi: [],
    };
  // GitHub's parser is slow to load, so a repository with no workflow does not wait for it.
  const { findChecks } = await import("./find-checks.ts");
  return findChecks(names.map((name) => `${FOLDER}/${name}`).toSorted(), files, context);
}
