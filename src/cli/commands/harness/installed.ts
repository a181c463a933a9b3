import type { Harness } from "../../../agents/contract.ts";
import { DRIVERS, openHarnesses } from "../../../agents/harnesses.ts";
import { withoutAccount } from "../../../config/schema/harnesses.ts";
import type { ServerConfig } from "../../../config/schema/server.ts";
import type { EnvVars } from "../../../sandbox/contract.ts";
import { buildSearchPath } from "../../../sandbox/variables.ts";
import { findProgram } from "../../../sandbox/program.ts";

export interface LocalHarness {
  name: string;
  harness: Harness;
  program: string;
  /** `checkout`: a relative path, which only a repository can have. */
  found: "yes" | "no" | "checkout";
  /** Whether server.yml names it. Otherwise it was found on PATH. */
  configured: boolean;
  /** By the names that people pick, such as `claude@work`. */
  accounts: [string, Harness][];
}

/** The harnesses that a worker with these settings would have. No program is run. */
export async function findLocalHarnesses(config: ServerConfig, env: EnvVars): Promise<LocalHarness[]> {
  const all = [...(await openHarnesses(config, env))];
  const path = buildSearchPath(env, config.mounts).join(":");
  const harnesses: LocalHarness[] = [];
  for (const [name, harness] of all.filter(([choice]) => choice === withoutAccount(choice))) {
    const [command = ""] = harness.config.command;
    const program = await findProgram(command, path);
    const inCheckout = command.includes("/") && !command.startsWith("/");
    harnesses.push({
      name,
      harness,
      program: program ?? command,
      found: inCheckout ? "checkout" : program ? "yes" : "no",
      configured: Object.hasOwn(config.harnesses, name),
      accounts: all.filter(([choice]) => choice.startsWith(`${name}@`)),
    });
  }
  return harnesses;
}

/** The built-in types whose program no harness has. */
export function getNotInstalled(harnesses: LocalHarness[]) {
  const isThere = (type: string) =>
    harnesses.some(({ harness, found }) => harness.config.type === type && found !== "no");
  return Object.entries(DRIVERS).flatMap(([type, { title, command, install }]) =>
    command && !isThere(type) ? [{ type, title, program: command[0], install }] : [],
  );
}

export function formatInstallAdvice(
  { name, harness: { driver }, program }: LocalHarness,
  file: string,
): string {
  const install = driver.install && !program.includes("/") ? `Run \`${driver.install}\`` : "Install it";
  return `${install}, or correct \`harnesses.${name}.command\` in ${file}.`;
}
