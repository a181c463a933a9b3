import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parse } from "yaml";
import { z } from "zod";
import { readEnvironment } from "../config/environment.ts";
import { ConfigError } from "../config/error.ts";
import { readIfPresent } from "../config/file.ts";
import { loadServerConfig } from "../config/load.ts";
import { parseConfig } from "../config/parse.ts";
import { REPOSITORY_CONFIG_PATH, repositorySchema } from "../config/repository.ts";
import type { ServerConfig } from "../config/server.ts";
import { CERTIFICATE_VARIABLES, pickVariables, searchPath } from "../sandbox/environment.ts";
import { openSandbox, SandboxUnavailable } from "../sandbox/open.ts";
import { findProgram } from "../sandbox/program.ts";

const KEYS = ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"];
/** How this machine reaches the model and its package registries. HOME holds the package managers' settings. */
const NETWORK = [
  ...["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NPM_CONFIG_REGISTRY"].flatMap((n) => [n, n.toLowerCase()]),
  ...CERTIFICATE_VARIABLES,
  "PIP_INDEX_URL",
  "GOPROXY",
  "HOME",
];

export async function whyNoSandbox(mounts: string[]): Promise<string | undefined> {
  try {
    await openSandbox({ kind: "bubblewrap", allow: [], mounts, hidden: [] }, { PATH: process.env.PATH });
    return undefined;
  } catch (error) {
    if (error instanceof SandboxUnavailable) return error.reason;
    throw error;
  }
}

/** What the demo's Coppice needs to run one of the user's own harnesses. Throws if it could not. */
export async function ownAgent(name: string) {
  const home = ownHome();
  const file = join(home, "server.yml");
  const config = await loadServerConfig(home);
  const isClaude = (await typeOf(name, config, file)) === "claude";
  if (isClaude && !KEYS.some((key) => process.env[key]?.trim())) {
    throw new ConfigError([
      "Claude Code has no key, and its own login is not used. Set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`.",
    ]);
  }
  const confined = config.sandbox !== "none";
  const reason = confined ? await whyNoSandbox(config.mounts) : undefined;
  if (reason) {
    throw new ConfigError([
      `The sandbox cannot run here. ${reason}`,
      `To run your agent with no sandbox, and so with all of your rights, put \`sandbox: none\` in ${file}.`,
    ]);
  }

  const { run, setup, verify } = config.limits;
  return {
    confined,
    server: z.record(z.string(), z.unknown()).parse(parse(readIfPresent(file) ?? "") ?? {}),
    env: pickVariables(process.env, [...NETWORK, ...(isClaude ? [...KEYS, "ANTHROPIC_BASE_URL"] : [])]),
    rulesOf(this: void, text: string) {
      const rules = parseConfig(repositorySchema, text, REPOSITORY_CONFIG_PATH);
      // A round sets up the worktree, and then checks both its commit and the base.
      const round = setup + run + 2 * (setup + verify);
      return {
        label: rules.label,
        mostTasks: rules["max-open-prs"],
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
  return readEnvironment({ COPPICE_HOME: chosen, XDG_DATA_HOME, HOME }, here).home;
}

async function typeOf(name: string, { harnesses, mounts }: ServerConfig, file: string) {
  const entry = Object.hasOwn(harnesses, name) ? harnesses[name] : undefined;
  if (!entry && name !== "claude") {
    const own = Object.keys(harnesses).filter((other) => other !== "claude");
    throw new ConfigError([
      `There is no harness \`${name}\`. Use ${["claude", ...own].map((known) => `\`${known}\``).join(" or ")}, or add it under \`harnesses\` in ${file}.`,
    ]);
  }
  const [program = "claude"] = entry?.command ?? [];
  const inCheckout = program.includes("/") && !program.startsWith("/");
  const path = [process.env.PATH, ...(entry ? searchPath(process.env, mounts) : [])].join(":");
  if (!inCheckout && (await findProgram(program, path)) === undefined) {
    throw new ConfigError([
      entry
        ? `The harness \`${name}\` runs \`${program}\`, which was not found. Install it, or correct ${file}.`
        : "`claude` is not on PATH. Install Claude Code, as with `npm install -g @anthropic-ai/claude-code`.",
    ]);
  }
  return entry?.type ?? "claude";
}
