import type { Commands } from "../config/schema/commands.ts";
import { ANY_VERSION } from "../config/schema/environment.ts";
import { type RepositoryConfig, repositorySchema } from "../config/schema/repository.ts";
import { resolveCommands } from "../environment/detect.ts";
import type { Files } from "../environment/project.ts";
import { ConfigError } from "../text/errors.ts";
import { printable, printableLine } from "../text/printable.ts";
import { openFilesAt } from "../worktrees/files.ts";
import { readConfigAt } from "../worktrees/local/config.ts";
import type { LocalMirror } from "../worktrees/local/mirror.ts";
import type { Tip } from "../worktrees/local/repository.ts";

/** The flags of the command line, or the inputs of the Action. Each replaces one key of the config. */
export interface GivenCommands {
  run?: string;
  setup?: string;
  /** In place of the base's own. */
  config?: RepositoryConfig;
}

export interface CommandSource {
  local: LocalMirror;
  /** Nothing is read from a change, which would then choose how it is judged. */
  base: Tip;
  defaultBranch?: string;
  /** What the user calls `run`, such as "--run". */
  runName: string;
  note(this: void, text: string): void;
  warn?(this: void, text: string): void;
}

export type NoChecks = Exclude<Commands["verify"], string[]>;

const NO_FILES: Files = { read: async () => undefined, list: async () => [] };

async function readConfig({ local, base, runName, note, warn = note }: CommandSource, hasRun: boolean) {
  const parsed = await readConfigAt(local.mirror, base.commit);
  if ("config" in parsed) return parsed.config;
  const lead = `The config of \`${base.name}\` has mistakes`;
  if (!hasRun)
    throw new ConfigError([
      `${lead}. Fix them there, or name the command with ${runName}.`,
      ...parsed.problems,
    ]);
  warn([`${lead}, so none of it is used:`, ...parsed.problems].join("\n"));
  return repositorySchema.parse({});
}

/** With `run`, the rest of the config holds, and nothing is detected. */
export async function readLocalCommands(source: CommandSource, given: GivenCommands): Promise<Commands> {
  const { local, base, defaultBranch } = source;
  const { run } = given;
  const config = given.config ?? (await readConfig(source, run !== undefined));
  const setup = given.setup === undefined ? config.setup : given.setup.trim() || "none";
  return run === undefined
    ? resolveCommands({ ...config, setup }, openFilesAt(local.mirror, base.commit), defaultBranch)
    : resolveCommands({ ...config, setup, verify: [run] }, NO_FILES);
}

export const describeNoChecks = (why: NoChecks, base: string) =>
  why === "undetected"
    ? `No tests were detected in ${base}.`
    : `The config of ${base} has \`verify: ${why}\`, so nothing ran.`;

const WITHOUT_COMMAND: Record<NoChecks, string> = {
  ci: "the repository's CI decides",
  none: "none",
  undetected: "no tests were detected. Set `verify` to a command, `ci` or `none`.",
};

const formatVersion = (name: string, version: string) =>
  version === ANY_VERSION ? name : `${name} ${version}`;

function formatEntry(key: string, text: string, isDetected?: unknown): string {
  const lead = `  ${`${key}:`.padEnd(7)} `;
  const lines = printable(text).replaceAll("\n", `\n${" ".repeat(lead.length)}`);
  return `${lead}${lines}${isDetected ? "  (detected)" : ""}`;
}

/** Indented lines that say what runs, and what does not. What the user has `given` is left out. */
export function formatCommands(commands: Commands, given: GivenCommands = {}): string[] {
  const { setup, verify, detected, env = {}, tools, services, leftToCi } = commands;
  const lists = {
    tools: Object.entries(tools).map(([name, version]) => formatVersion(name, version)),
    services: Object.entries(services).map(([name, { version }]) => formatVersion(name, version)),
    env: Object.entries(env).map(([name, value]) => `${name}=${value}`),
  };
  const checks =
    typeof verify === "string"
      ? [formatEntry("verify", WITHOUT_COMMAND[verify])]
      : verify.map((command) => formatEntry("verify", command, detected?.verify));
  const showsSetup = given.setup === undefined && (setup !== undefined || given.run === undefined);
  return [
    ...(showsSetup ? [formatEntry("setup", setup ?? "none", detected?.setup)] : []),
    ...(given.run === undefined ? checks : []),
    ...Object.entries(lists).flatMap(([key, list]) =>
      list.length > 0 ? formatEntry(key, list.join(", ")) : [],
    ),
    ...leftToCi.map(({ step, reason }) => formatEntry("left to CI", printableLine(`${step} (${reason})`))),
  ];
}
