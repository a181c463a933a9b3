import { section } from "../../agents/prompt.ts";
import { splitRepositoryEnv } from "../../agents/repository-env.ts";
import type { Commands } from "../../config/schema/commands.ts";
import type { HarnessConfig } from "../../config/schema/harnesses.ts";
import type { Environment, Sandbox } from "../../sandbox/contract.ts";
import type { WorkerContext } from "../job.ts";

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
  environment: Environment | undefined,
  limits: WorkerContext["limits"],
) =>
  command ? { command, env, environment, limits: { time: limits.setup, output: limits.output } } : undefined;
