import { section } from "../../agents/prompt.ts";
import { splitRepositoryEnv } from "../../agents/repository-env.ts";
import type { Commands } from "../../config/schema/commands.ts";
import type { HarnessConfig } from "../../config/schema/harnesses.ts";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import type { Sandbox } from "../../sandbox/contract.ts";
import { toolsMissing } from "../../threads/wording/toolchains.ts";
import { NeedsHumanError, type WorkerContext } from "../job.ts";

/** Stops before the agent runs, so that nobody pays for work that cannot be checked. */
export async function requireTools(
  sandbox: Sandbox,
  { required: tools }: Commands,
  config: RepositoryConfig,
): Promise<void> {
  const missing = [];
  for (const tool of tools) if (!(await sandbox.hasProgram(tool))) missing.push(tool);
  if (missing.length > 0) throw new NeedsHumanError(toolsMissing(missing, config));
}

/** The prompt's section about environment variables. */
export function describeVariables(sandbox: Sandbox, harness: HarnessConfig, { env }: Commands): string {
  const withheld = Object.entries(splitRepositoryEnv(harness, env).withheld);
  return section(
    "Your variables",
    !sandbox.confined &&
      "Other agents share this machine's ports. `PORT` holds one that is yours alone: start any server on it.",
    withheld.length > 0 &&
      `The checks run with these, which you do not have. Set them on the commands that need them:\n${withheld
        .map(([name, value]) => `- ${name}='${value.replaceAll("'", `'\\''`)}'`)
        .join("\n")}`,
  );
}

export const buildSetup = (
  { setup: command, env }: Pick<Commands, "setup" | "env">,
  limits: WorkerContext["limits"],
) => (command ? { command, env, limits: { time: limits.setup, output: limits.output } } : undefined);
