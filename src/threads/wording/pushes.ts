import { formatConfigPath, type RepositoryConfig } from "../../config/schema/repository.ts";
import { code } from "../../text/markdown/escape.ts";
import { createIgnoreMatcher } from "../plans/globs.ts";
import { bullets, excerpt, paragraphs, shortCode, withRest } from "./format.ts";
import { formatLog } from "./notices.ts";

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
  const isListed = createIgnoreMatcher(config.push.protected);
  return paragraphs(
    "Its work may not be pushed as it is. The work is kept.",
    bulletList([
      ...secrets.map(
        ({ path, name }) =>
          `${path ? shortCode(path) : "A commit's message or a file's name"} contains the secret ${code(name)}.`,
      ),
      ...large.map(
        ({ path, size }) =>
          `${shortCode(path)} has ${(size / 2 ** 20).toFixed(1)} MB, and \`push.max-file-size\` is ${config.push["max-file-size"]}.`,
      ),
      ...protectedPaths.map(
        (path) =>
          `${shortCode(path)} ${isListed(path) ? "is protected by `push.protected`" : "is protected until `push.workflows` is true"}.`,
      ),
    ]),
    protectedPaths.some((path) => !isListed(path)) &&
      "A changed workflow would run with the repository's secrets before anyone reviews it.",
    patch && excerpt(patch, 10_000),
    secrets.length === 0 &&
      `To push it anyway, change that key in ${formatConfigPath(config)} on the default branch, then comment \`/resume\`.`,
  );
}

const GRANT_WORKFLOWS =
  "set Workflows to “Read and write” in the App's permissions, and accept that for its installation";

/** `behind` is the base, if the branch lacks a change that it made to a workflow. */
export const workflowPushRefused = (branch: string, reason: string, { behind }: { behind?: string }) =>
  paragraphs(
    `GitHub refused the push to ${code(branch)}, because the App lacks the Workflows permission. The work is kept.`,
    formatLog(reason),
    behind
      ? `A workflow changed on ${code(behind)} again each time that Coppice merged it in. \`/sync\` merges it once more, and pushes. To end this for good, ${GRANT_WORKFLOWS}.`
      : `The App needs it whenever a branch's workflows differ from the default branch's, whoever changed them. To push the work, ${GRANT_WORKFLOWS}. Then comment \`/resume\`.`,
  );

export const olderWorkflows = (base: string) =>
  `Its work builds on a PR that has older workflows than ${code(base)}, and they would run with the repository's secrets. The work is kept. \`/sync\` merges ${code(base)} in, and pushes.`;

/** `workflows` is set if the App lacks the permission for them. */
export const combinedPushRefused = (reason: string, workflows?: { behind?: string }) =>
  paragraphs(
    "GitHub refused the push of the combined commit:",
    formatLog(reason, 2000),
    !workflows &&
      /GH0(06|13)/.test(reason) &&
      "Exclude the branches `coppice/**/*` from that rule, or let the App bypass it.",
    workflows &&
      (workflows.behind
        ? `A workflow changed on ${code(workflows.behind)} meanwhile, and the next try starts from there. To avoid this, ${GRANT_WORKFLOWS}.`
        : `To allow it, ${GRANT_WORKFLOWS}.`),
  );

export const outsidersWorkflows = (paths: string[]) =>
  paragraphs(
    "Coppice did not push the combined commit. A PR from another repository changes these workflows, which would run here with this repository's secrets. Review that PR, and merge it yourself.",
    bulletList(paths.map((path) => shortCode(path))),
  );

export const cannotRetarget = (pull: number, base: string) =>
  `#${pull} is in one of GitHub's own stacks, so its base cannot be changed to ${code(base)}. The work is kept. Choose Unstack on it, then comment \`/resume\`.`;
