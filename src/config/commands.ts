import { ECOSYSTEMS, type Project, type ReadFile } from "./ecosystems.ts";
import type { RepositoryConfig } from "./repository.ts";

export interface Commands {
  setup?: string;
  verify: string[] | "ci" | "none" | "undetected";
  /** Whether a command here came from the project's files, not from its config. */
  detected: boolean;
}

/** Keys that are set win; the others are detected from the project's files. */
export async function resolveCommands(config: RepositoryConfig, read: ReadFile): Promise<Commands> {
  const project = config.setup && config.verify ? undefined : await findProject(read);
  const foundSetup = config.setup ? undefined : await project?.setup();
  const foundVerify = config.verify ? undefined : await project?.verify();
  const setup = config.setup ?? foundSetup;
  return {
    ...(setup === undefined || setup === "none" ? {} : { setup }),
    verify: toVerify(config.verify ?? foundVerify),
    detected: foundSetup !== undefined || foundVerify !== undefined,
  };
}

async function findProject(read: ReadFile): Promise<Project | undefined> {
  for (const recognise of ECOSYSTEMS) {
    const project = await recognise(read);
    if (project) return project;
  }
  return undefined;
}

function toVerify(verify: string | string[] | undefined): Commands["verify"] {
  if (verify === undefined) return "undetected";
  if (verify === "ci" || verify === "none") return verify;
  return [verify].flat();
}
