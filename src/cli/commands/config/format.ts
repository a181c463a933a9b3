import type { Commands } from "../../../config/schema/commands.ts";
import type { ConfigKind } from "../../../config/json-schema.ts";
import { formatCount } from "../../../text/words.ts";

export interface CheckedFile {
  file: string;
  kind: ConfigKind;
  exists: boolean;
  problems: string[];
  /** Only for a repository's config with no mistakes. */
  commands?: Pick<Commands, "setup" | "verify" | "detected">;
}

const WITHOUT_COMMAND = {
  ci: "the repository's CI decides",
  none: "none",
  undetected: "no tests were detected. Set `verify` to a command, `ci` or `none`.",
};

export function formatCheckedFile({ file, kind, exists, problems, commands }: CheckedFile): string {
  // Mistakes are not indented, because editors and CI look for `file:line:` at the start of a line.
  if (problems.length > 0)
    return [`✗ ${file} has ${formatCount(problems.length, "mistake")}:`, ...problems].join("\n");
  const otherwise =
    kind === "server"
      ? "the defaults hold"
      : "the file of the owner's .github repository holds, or else the defaults";
  const verdict = exists ? `✓ ${file} has no mistakes.` : `✓ There is no ${file}, so ${otherwise}.`;
  if (!commands) return verdict;
  const { setup, verify, detected } = commands;
  const line = (key: string, text: string, found?: unknown) =>
    `  ${`${key}:`.padEnd(8)}${text.replaceAll("\n", `\n${" ".repeat(10)}`)}${found ? "  (detected)" : ""}`;
  return [
    verdict,
    line("setup", setup ?? "none", detected?.setup),
    ...(typeof verify === "string"
      ? [line("verify", WITHOUT_COMMAND[verify])]
      : verify.map((command) => line("verify", command, detected?.verify))),
  ].join("\n");
}
