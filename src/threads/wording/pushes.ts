import { formatConfigPath, type RepositoryConfig } from "../../config/schema/repository.ts";
import { cut } from "../../text/cut.ts";
import { code, fenced } from "../../text/markdown/escape.ts";
import { paragraphs } from "./format.ts";

/** Why work may not be pushed. A secret is named by its source, and never shown. */
export interface PushViolations {
  protectedPaths: string[];
  large: { path: string; size: number }[];
  secrets: { path: string; name: string }[];
}

const bulletList = (lines: string[]) =>
  [...lines.slice(0, 20), ...(lines.length > 20 ? [`and ${lines.length - 20} more`] : [])]
    .map((line) => `- ${line}`)
    .join("\n");
const formatPath = (path: string) => code(cut(path, 300, "start"));

/** `patch` is what would change in the protected files. */
export function pushBlocked(
  { protectedPaths, large, secrets }: PushViolations,
  config: RepositoryConfig,
  patch: string,
): string {
  return paragraphs(
    "Its work may not be pushed as it is. The work is kept.",
    bulletList([
      ...secrets.map(
        ({ path, name }) =>
          `${path ? formatPath(path) : "A commit's message or a file's name"} holds the secret ${code(name)}.`,
      ),
      ...large.map(
        ({ path, size }) =>
          `${formatPath(path)} has ${(size / 2 ** 20).toFixed(1)} MB, and \`push.max-file-size\` is ${config.push["max-file-size"]}.`,
      ),
      ...protectedPaths.map((path) => `${formatPath(path)} is protected by \`push.protected\`.`),
    ]),
    patch && fenced(cut(patch, 10_000, "start")),
    secrets.length === 0 &&
      `To push it anyway, change that key in ${formatConfigPath(config)} on the default branch, then comment \`/resume\`.`,
  );
}

export const reviewersRefused = (config: RepositoryConfig, why: string) =>
  paragraphs(
    `GitHub would not request a review from ${config["pull-requests"].reviewers.map(code).join(", ")}. They are \`pull-requests.reviewers\` in ${formatConfigPath(config)}.`,
    fenced(cut(why, 1000, "start")),
  );
