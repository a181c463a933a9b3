import type { HarnessConfig, ServerConfig } from "../config/server.ts";
import type { Environment } from "../sandbox/contract.ts";
import { findProgram } from "../sandbox/program.ts";
import { claudeHarness } from "./claude.ts";
import { commandHarness } from "./command.ts";
import type { Harness } from "./contract.ts";

/** Harnesses that need no entry in server.yml when their program is on PATH. */
const KNOWN = {
  claude: { type: "claude", command: ["claude"], env: {}, mounts: [] },
} satisfies ServerConfig["harnesses"];

function harnessOf(config: HarnessConfig, env: Environment): Harness {
  switch (config.type) {
    case "claude":
      return claudeHarness(config, env);
    case "command":
      return commandHarness(config);
  }
}

/** The configured harnesses in order, then those found on `env.PATH`. Credentials come from `env` alone. */
export async function openHarnesses(
  configs: ServerConfig["harnesses"],
  env: Environment,
): Promise<Map<string, Harness>> {
  const harnesses = new Map<string, Harness>();
  for (const [name, config] of [...Object.entries(configs), ...Object.entries(KNOWN)]) {
    if (harnesses.has(name)) continue;
    const [program = "", ...args] = config.command;
    const found = await findProgram(program, env.PATH);
    if (found === undefined && !Object.hasOwn(configs, name)) continue;
    harnesses.set(name, harnessOf({ ...config, command: [found ?? program, ...args] }, env));
  }
  return harnesses;
}
