import type { Commands } from "../../config/schema/commands.ts";
import type { Environment } from "../../sandbox/contract.ts";
import type { WorkerContext } from "../job.ts";

export const buildSetup = (
  { setup: command, env }: Pick<Commands, "setup" | "env">,
  environment: Environment | undefined,
  limits: WorkerContext["limits"],
) =>
  command ? { command, env, environment, limits: { time: limits.setup, output: limits.output } } : undefined;
