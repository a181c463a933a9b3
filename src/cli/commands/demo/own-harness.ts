import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { getSignInVariables } from "../../../agents/accounts.ts";
import type { Harness } from "../../../agents/contract.ts";
import { readEnvConfig } from "../../../config/env/env-config.ts";
import { ConfigError } from "../../../text/errors.ts";
import { readIfPresent } from "../../../config/read/file.ts";
import { withoutAccount } from "../../../config/schema/harnesses.ts";
import { loadServerConfig, findServerFile } from "../../../config/read/server-file.ts";
import { nearest } from "../../../text/nearest.ts";
import { parseConfig, parseYaml } from "../../../config/read/parse.ts";
import { REPOSITORY_CONFIG_PATH, repositoryFileSchema } from "../../../config/schema/repository.ts";
import { type ServerConfig, serverSchema } from "../../../config/schema/server.ts";
import { CERTIFICATE_VARIABLES, pickVariables } from "../../../sandbox/variables.ts";
import { openSandbox, SandboxUnavailableError } from "../../../sandbox/open.ts";
import { formatInstallAdvice, getNotInstalled, findLocalHarnesses } from "../harness/installed.ts";

/** How this machine reaches the model and its package registries. HOME holds the package managers' settings. */
const NETWORK = [
  ...["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NPM_CONFIG_REGISTRY"].flatMap((n) => [n, n.toLowerCase()]),
  ...CERTIFICATE_VARIABLES,
  "PIP_INDEX_URL",
  "GOPROXY",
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

/** What the demo's Coppice needs to run one of the user's own harnesses. Throws if it could not. */
export async function loadOwnHarness(name: string) {
  const home = ownHome();
  const file = findServerFile(home);
  const config = await loadServerConfig(home);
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
    server: z
      .record(z.string(), z.unknown())
      .parse(parseYaml(serverSchema, readIfPresent(file) ?? "", file).data),
    env: pickVariables(process.env, [...NETWORK, ...getSignInVariables(harness.driver, harness.config)]),
    rulesOf(this: void, text: string) {
      const rules = parseConfig(repositoryFileSchema, text, REPOSITORY_CONFIG_PATH);
      // A round sets up the worktree, and then checks both its commit and the base.
      const round = setup + run + 2 * (setup + verify);
      return {
        label: rules.label,
        mostTasks: rules["max-open-prs"],
        together: rules.together.enabled,
        budget: rules.budget.issue,
        timeLimit: Math.ceil((round * (rules.autofix.rounds + 1)) / 60_000 + 1) * 60_000,
      };
    },
  };
}

/** No .env has a say: the current folder may be the user's project, with keys that are meant for something else. */
function ownHome(): string {
  const { COPPICE_HOME, XDG_DATA_HOME, HOME } = process.env;
  const chosen = COPPICE_HOME && !COPPICE_HOME.startsWith("~") ? resolve(COPPICE_HOME) : COPPICE_HOME;
  const here = fileURLToPath(new URL(".", import.meta.url));
  return readEnvConfig({ COPPICE_HOME: chosen, XDG_DATA_HOME, HOME }, here).home;
}

async function findHarness(name: string, config: ServerConfig, file: string): Promise<Harness> {
  const offers = await findLocalHarnesses(config, process.env);
  const offer = offers.find((other) => other.name === withoutAccount(name));
  if (offer?.found === "no") {
    throw new ConfigError([
      `The harness \`${offer.name}\` runs \`${offer.program}\`, which was not found. ${formatInstallAdvice(offer, file)}`,
    ]);
  }
  const choices = new Map(offers.flatMap((other) => [[other.name, other.harness], ...other.accounts]));
  const harness = choices.get(name);
  if (harness) return harness;

  const absent = getNotInstalled(offers);
  const ready = absent.find(({ type }) => type === name);
  if (ready) {
    throw new ConfigError([
      `\`${ready.program}\` is not on PATH. Install ${ready.title}, as with \`${ready.install}\`.`,
    ]);
  }
  const meant = nearest(name, [...choices.keys(), ...absent.map(({ type }) => type)]);
  throw new ConfigError([
    `There is no harness \`${name}\`. ${meant ? `Did you mean \`${meant}\`? ` : ""}\`coppice harness list\` shows yours, and how to get more.`,
  ]);
}
