import type { Tools } from "../../config/schema/environment.ts";
import type { CiChecks } from "../contract.ts";
import type { Files } from "../project.ts";

export interface WorkflowContext {
  /** The default branch, if it is known. A workflow that is only for other bases does not count. */
  branch?: string;
  /** The config's `env` and `tools`, which outrank the workflows. */
  env: Record<string, string>;
  tools: Tools;
  /** From version files. The leg of a matrix that has these versions is preferred. */
  preferred: Tools;
}

export async function readWorkflows(_files: Files, _context: WorkflowContext): Promise<CiChecks> {
  return { setup: [], verify: [], hasTests: false, env: {}, tools: {}, services: {}, leftToCi: [] };
}
