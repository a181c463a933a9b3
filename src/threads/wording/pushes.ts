import { formatConfigPath, type RepositoryConfig } from "../../config/schema/repository.ts";
import { code } from "../../text/markdown/escape.ts";
import { bullets, codeList, excerpt, paragraphs, shortCode, withRest } from "./format.ts";

/** Why work may not be pushed. A secret is named by its source, and never shown. */
export interface PushViolations {
  protectedPaths: string[];
  large: { path: string; size: number }[];
  secrets: { path: string; name: string }[];
}

const bulletList = (lines: string[]) => bullets(withRest(lines.slice(0, 20), lines.length));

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
          `${path ? shortCode(path) : "A commit's message or a file's name"} holds the secret ${code(name)}.`,
      ),
      ...large.map(
        ({ path, size }) =>
          `${shortCode(path)} has ${(size / 2 ** 20).toFixed(1)} MB, and \`push.max-file-size\` is ${config.push["max-file-size"]}.`,
      ),
      ...protectedPaths.map((path) => `${shortCode(path)} is protected by \`push.protected\`.`),
    ]),
    patch && excerpt(patch, 10_000),
    secrets.length === 0 &&
      `To push it anyway, change that key in ${formatConfigPath(config)} on the default branch, then comment \`/resume\`.`,
  );
}

export const reviewersRefused = (config: RepositoryConfig, why: string) =>
  paragraphs(
    `GitHub would not request a review from ${codeList(config["pull-requests"].reviewers)}. They are \`pull-requests.reviewers\` in ${formatConfigPath(config)}.`,
    excerpt(why, 1000),
  );
