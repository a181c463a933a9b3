import { section } from "../../agents/prompt.ts";
import { splitRepositoryEnv } from "../../agents/repository-env.ts";
import type { Commands } from "../../config/schema/commands.ts";
import type { HarnessConfig } from "../../config/schema/harnesses.ts";
import type { ProvidedEnvironment } from "../../environment/provide.ts";
import { bullets, formatDuration, paragraphs, withRest } from "../../threads/wording/format.ts";

const MAX_HOSTS = 50;

interface Machine {
  confined: boolean;
  /** The hosts that this turn may reach, besides the package registries. */
  hosts: string[];
  timeLimit: number;
  harness: HarnessConfig;
  commands: Commands;
  environment?: ProvidedEnvironment;
  /** Whether `commands.setup` has succeeded in the worktree. */
  isSetUp: boolean;
}

/** What is true of the sandbox in this very turn. It needs no thread. */
export function describeMachine(machine: Machine): string {
  const { environment, timeLimit } = machine;
  return section(
    "Your machine",
    bullets([
      ...describeVersions(environment),
      describeSetup(machine),
      describeNetwork(machine),
      `A turn is cut off after ${formatDuration(timeLimit)}, and nothing that you start outlives it.`,
    ]),
    environment?.describe().join("\n"),
    describeVariables(machine),
  );
}

function describeVersions(environment: ProvidedEnvironment | undefined): string[] {
  const { versions = {}, substitutes = [] } = environment ?? {};
  const present = Object.entries(versions).map(([name, version]) => `${name} ${version}`);
  return [
    ...(present.length > 0 ? [`Provided for this project: ${present.join(", ")}.`] : []),
    ...substitutes.map(
      ({ name, wanted, used }) =>
        `The project asks for ${name} ${wanted}, ${used ? `but only ${used} is available` : "which is missing here"}.`,
    ),
  ];
}

function describeSetup({ commands: { setup }, isSetUp }: Machine): string {
  if (!setup) return "The project has no setup command, so no dependencies were installed for you.";
  return isSetUp
    ? `The setup command \`${setup}\` has run in this folder. You need it again only if you change what it installs.`
    : `The folder is not set up. The project's setup command is \`${setup}\`.`;
}

function describeNetwork({ confined, hosts: all }: Machine): string {
  if (!confined)
    return "The network is open, and other agents share this machine's ports. `PORT` holds one that is yours alone: start any server on it.";
  const hosts = [...new Set(all)];
  const named = withRest(hosts.slice(0, MAX_HOSTS), hosts.length).join(", ");
  return `The network is closed, but for the proxy in \`HTTPS_PROXY\`. It allows the registries that your package managers are set to use${named && `, and ${named}`}. Your own servers on localhost work.`;
}

function describeVariables({ harness, commands }: Machine): string | false {
  const withheld = Object.entries(splitRepositoryEnv(harness, commands.env).withheld);
  return (
    withheld.length > 0 &&
    paragraphs(
      "The checks run with these variables, which you do not have. Set them on the commands that need them:",
      bullets(withheld.map(([name, value]) => `${name}='${value.replaceAll("'", `'\\''`)}'`)),
    )
  );
}
