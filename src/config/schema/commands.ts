import { z } from "zod";
import { detectProject } from "../../environment/detect.ts";
import type { Files } from "../../environment/project.ts";
import type { RepositoryConfig } from "./repository.ts";

/** The commands that came from the project's files. An empty `verify` was looked for in vain. */
export const detectedCommandsSchema = z.object({
  setup: z.string().optional(),
  verify: z.array(z.string()).optional(),
});
export type DetectedCommands = z.output<typeof detectedCommandsSchema>;

export interface Commands {
  setup?: string;
  verify: string[] | "ci" | "none" | "undetected";
  env?: Record<string, string>;
  detected?: DetectedCommands;
  /** The programs that the detected commands need. */
  tools: string[];
}

/** Keys that are set win; the others are detected from the project's files. */
export async function resolveCommands(config: RepositoryConfig, files: Files): Promise<Commands> {
  const project = config.setup && config.verify ? undefined : await detectProject(files);
  const found: DetectedCommands = {
    setup: config.setup ? undefined : project?.setup,
    verify: config.verify ? undefined : (project?.verify ?? []),
  };
  const setup = config.setup ?? found.setup;
  const verifies = Boolean(found.verify?.length);
  const tools = project && (found.setup || verifies) ? [project.tool] : [];
  return {
    setup: setup === "none" ? undefined : setup,
    verify: toVerify(config.verify ?? found.verify ?? []),
    env: config.env,
    detected: found.setup || found.verify ? found : undefined,
    tools: [...new Set([...tools, ...(verifies && project?.byMake ? ["make"] : [])])],
  };
}

function toVerify(verify: string | string[]): Commands["verify"] {
  if (verify === "ci" || verify === "none") return verify;
  return verify.length === 0 ? "undetected" : [verify].flat();
}
