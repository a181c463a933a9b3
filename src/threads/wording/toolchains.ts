import { adviseOnProgram } from "../../config/schema/missing-program.ts";
import type { DetectedCommands } from "../../config/schema/commands.ts";
import { ANY_VERSION } from "../../config/schema/environment.ts";
import { formatConfigPath, type RepositoryConfig } from "../../config/schema/repository.ts";
import { code } from "../../text/markdown/escape.ts";
import { paragraphs, shortCode } from "./format.ts";

const MAX_SHOWN = 5;

export function detectedRow(
  { setup, verify, tools, services }: DetectedCommands,
  config: RepositoryConfig,
): string {
  const needs = Object.entries({ ...tools, ...services }).flatMap(([name, version]) =>
    version === ANY_VERSION && !(services && name in services)
      ? []
      : code(version === ANY_VERSION ? name : `${name} ${version}`),
  );
  const more = (verify?.length ?? 0) - MAX_SHOWN;
  const checks = verify?.length
    ? `Verify: ${verify
        .slice(0, MAX_SHOWN)
        .map((command) => shortCode(command))
        .join(", ")}${more > 0 ? ` and ${more} more` : ""}.`
    : `${setup ? "No test command" : "Nothing to run"}, so nothing is verified. \`verify\` in ${formatConfigPath(config)} names a command.`;
  return [
    needs.length > 0 && `Needs: ${needs.join(", ")}.`,
    setup && `Setup: ${shortCode(setup)}.`,
    verify && checks,
  ]
    .filter(Boolean)
    .join(" ");
}

export const toolsMissing = (
  missing: { name: string; reason: string; fix: string }[],
  config: RepositoryConfig,
) =>
  paragraphs(
    ...missing.map(({ name, reason, fix }) => `This project needs ${code(name)}, but ${reason}. ${fix}`),
    `The agent did not start. If the project can do without, name its \`setup\` and \`verify\` in ${formatConfigPath(config)}.`,
  );

export const programMissing = (program: string, config: RepositoryConfig) =>
  `The program ${code(program)} was not found. ${adviseOnProgram(program, formatConfigPath(config))}`;

/** The base may be sound, since its CI may give the command something that Coppice does not. */
export const DETECTED_FAILS =
  "A command that Coppice detected fails here on the base too. If the base passes in the repository's CI, comment `/init` on an issue to have an agent work out the config, or set `verify: ci` in coppice.yml. Otherwise fix the base.";

/** The two below are appended to a log, so they are plain text. */
export const PROGRAM_MISSING =
  "Exit code 127 means that a program was not found. Name it under tools in coppice.yml, or have the operator install it on the worker's PATH or list its folder under mounts in server.yml.";

export const hostsRefusedLogLine = (hosts: string[]) =>
  `The sandbox refused ${hosts.slice(0, 10).join(", ")}. The operator can list hosts under network.allow in server.yml.`;
