import type { DetectedCommands } from "../../config/schema/commands.ts";
import { formatConfigPath, type RepositoryConfig } from "../../config/schema/repository.ts";
import { code } from "../../text/markdown/escape.ts";
import { paragraphs, shortCode } from "./format.ts";

const MAX_SHOWN = 5;

export function detectedRow({ setup, verify }: DetectedCommands, config: RepositoryConfig): string {
  const more = (verify?.length ?? 0) - MAX_SHOWN;
  const checks = verify?.length
    ? `Verify: ${verify
        .slice(0, MAX_SHOWN)
        .map((command) => shortCode(command))
        .join(", ")}${more > 0 ? ` and ${more} more` : ""}.`
    : `${setup ? "No test command" : "Nothing to run"}, so nothing is verified. \`verify\` in ${formatConfigPath(config)} names a command.`;
  return [setup && `Setup: ${shortCode(setup)}.`, verify && checks].filter(Boolean).join(" ");
}

export const toolsMissing = (tools: string[], config: RepositoryConfig) =>
  paragraphs(
    `This project needs ${tools.map(code).join(" and ")}, which the worker lacks, so the agent did not start.`,
    `The operator can install what is missing on the worker's \`PATH\`, or list its folder under \`mounts\` in \`server.yml\`, and restart the worker. Or name other commands under \`setup\` and \`verify\` in ${formatConfigPath(config)}.`,
  );

/** The two below are appended to a log, so they are plain text. */
export const PROGRAM_MISSING =
  "Exit code 127 means that a program was not found. The operator can install it on the worker's PATH, or list its folder under mounts in server.yml.";

export const hostsRefusedLogLine = (hosts: string[]) =>
  `The sandbox refused ${hosts.slice(0, 10).join(", ")}. The operator can list hosts under network.allow in server.yml.`;
