import type { Harness, Abilities, SignIn } from "../../../agents/contract.ts";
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

export function formatInstallAdvice({ name, harness, program }: LocalHarness, file: string): string {
  const { driver } = harness;
  const install = driver.install && !program.includes("/") ? `Run \`${driver.install}\`` : "Install it";
  return `${install}, or correct \`harnesses.${name}.command\` in ${file}.`;
}

export function formatSignIn({ description, kind, keyless }: SignIn): string {
  if (keyless) return `It uses ${description}, through the proxy.`;
  return kind === "own"
    ? `It uses ${description}, and not the proxy: any secret that it has is in the sandbox, and its use is not metered.`
    : `It uses ${description}. The proxy keeps that out of the sandbox.`;
}

/** Leaves out the sign-in's id. */
export function signInToJson(signIn: ReturnType<Harness["signIn"]>) {
  if ("problem" in signIn) return signIn;
  return { kind: signIn.kind, description: signIn.description, proxied: signIn.kind !== "own" };
}

const METHODS = {
  native: "natively",
  "native-or-hand-off": "natively or by hand-off",
  "hand-off": "by hand-off",
  interrupt: "by interrupting",
};

export function formatAbilities({ resume, fork, steer, permissions, mcp, children }: Abilities): string {
  const yes = (can: boolean) => (can ? "yes" : "no");
  return [
    `Resumes ${METHODS[resume]}, forks ${METHODS[fork]}, is steered ${METHODS[steer]}.`,
    `Permission requests: ${yes(permissions)}. MCP tools: ${yes(mcp)}. Sub-agents shown: ${yes(children)}.`,
  ].join(" ");
}
