import { z } from "zod";
import { getSignInVariables } from "../../../agents/accounts.ts";
import type { Harness } from "../../../agents/contract.ts";
import { findHome } from "../../../config/env/env-config.ts";
import { ConfigError } from "../../../text/errors.ts";
import { readIfPresent } from "../../../config/read/file.ts";
import { withoutAccount } from "../../../config/schema/harnesses.ts";
import { findServerFile } from "../../../config/env/settings.ts";
import { nearest } from "../../../text/nearest.ts";
import { parseConfig, parseYaml } from "../../../config/read/parse.ts";
import { REPOSITORY_CONFIG_PATH, repositoryFileSchema } from "../../../config/schema/repository.ts";
import { type ServerConfig, serverSchema } from "../../../config/schema/server.ts";
import { CERTIFICATE_VARIABLES, pickVariables, PROXY_VARIABLES } from "../../../sandbox/variables.ts";
import { GO_VARIABLES } from "../../../sandbox/registries/shared.ts";
import { openSandbox } from "../../../sandbox/open.ts";
import { SandboxUnavailableError } from "../../../sandbox/probe.ts";
import { formatInstallAdvice, getNotInstalled, findLocalHarnesses } from "../harness/installed.ts";

/** How this machine reaches the model and its package registries. HOME holds the package managers' settings. */
const NETWORK_VARIABLES = [
  ...PROXY_VARIABLES,
  ...CERTIFICATE_VARIABLES,
  "NPM_CONFIG_REGISTRY",
  "npm_config_registry",
  "PIP_INDEX_URL",
  ...GO_VARIABLES,
  "HOME",
];

export async function findSandboxProblem(mounts: string[]): Promise<string | undefined> {
  try {
    await openSandbox({ kind: "bubblewrap", allow: [], mounts, hidden: [] }, { PATH: process.env.PATH });
    return undefined;
  } catch (error) {
    if (error instanceof SandboxUnavailableError) return error.reason;
    throw error;
  }
}

/** What the demo's Coppice needs to run one of the user's own harnesses. Throws if that harness cannot run. */
export async function loadOwnHarness(name: string) {
  // No .env is read: the current folder may be the user's project, with keys that are meant for something else.
  const file = findServerFile(findHome(process.env));
  const { config, data } = parseYaml(serverSchema, readIfPresent(file) ?? "", file);
  const harness = await findHarness(name, config, file);
  const signIn = harness.signIn();
  if ("problem" in signIn) {
    throw new ConfigError([
      signIn.problem,
      "Here the worker's environment is that of `coppice demo`. No .env is read.",
    ]);
  }
  const confined = config.sandbox !== "none";
  const reason = confined ? await findSandboxProblem(config.mounts) : undefined;
  if (reason) {
    throw new ConfigError([
      `The sandbox cannot run here. ${reason}`,
      `To run your agent with no sandbox, and so with all of your rights, put \`sandbox: none\` in ${file}.`,
    ]);
  }

  const { run, setup, verify } = config.limits;
  return {
    confined,
    server: z.record(z.string(), z.unknown()).parse(data),
    env: pickVariables(process.env, [
      ...NETWORK_VARIABLES,
      ...getSignInVariables(harness.driver, harness.config),
    ]),
    parseRepoConfig(this: void, text: string) {
      const repoConfig = parseConfig(repositoryFileSchema, text, REPOSITORY_CONFIG_PATH);
      // One attempt sets up the worktree, runs the agent, and checks both its commit and the base.
      const attempt = setup + run + 2 * (setup + verify);
      return {
        label: repoConfig.label,
        maxTasks: repoConfig["max-open-prs"],
        together: repoConfig.together.enabled,
        budget: repoConfig.budget.issue,
        timeLimit: Math.ceil((attempt * (repoConfig.autofix.rounds + 1)) / 60_000 + 1) * 60_000,
      };
    },
  };
}

async function findHarness(name: string, config: ServerConfig, file: string): Promise<Harness> {
  const installed = await findLocalHarnesses(config, process.env);
  const named = installed.find((other) => other.name === withoutAccount(name));
  if (named?.found === "no") {
    throw new ConfigError(
      `The harness \`${named.name}\` runs \`${named.program}\`, which was not found. ${formatInstallAdvice(named, file)}`,
    );
  }
  const choices = new Map(installed.flatMap((other) => [[other.name, other.harness], ...other.accounts]));
  const harness = choices.get(name);
  if (harness) return harness;

  const absent = getNotInstalled(installed);
  const builtIn = absent.find(({ type }) => type === name);
  if (builtIn) {
    throw new ConfigError(
      `\`${builtIn.program}\` is not on PATH. Install ${builtIn.title}, as with \`${builtIn.install}\`.`,
    );
  }
  const guess = nearest(name, [...choices.keys(), ...absent.map(({ type }) => type)]);
  throw new ConfigError(
    `There is no harness \`${name}\`. ${guess ? `Did you mean \`${guess}\`? ` : ""}\`coppice harness list\` shows yours, and how to get more.`,
  );
}
