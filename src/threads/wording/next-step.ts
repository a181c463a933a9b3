import {
  failsOnBase,
  formatHeadline,
  getVerdictKind,
  lacksProgram,
  type Verdict,
} from "../../checks/verdict.ts";
import { code } from "../../text/markdown/escape.ts";
import type { Thread } from "../model/documents.ts";
import { getHeadStatus } from "../model/state.ts";
import { formatCappedList } from "./repository/batch.ts";
import { explainAgentReview } from "./review.ts";
import { DETECTED_FAILS } from "./toolchains.ts";

const MORE = "ask for more with `/agent <text>`";

/** For words that stand in the PR's own description. */
interface InDescription {
  /** The description begins with the verdict's headline. */
  hasHeadline: boolean;
  mergeAdvice?: string;
}

const capitalize = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

function adviseOnUnverified(verdict: Verdict, pull: string, detected: Thread["checks"]["detected"]): string {
  if (verdict.steps.some(lacksProgram))
    return `${capitalize(pull)} says what is missing. \`/init\` has an agent work out the config.`;
  const commands = [detected?.setup, detected?.verify].flat();
  if (verdict.steps.some(({ result, command }) => result === "base-fails" && commands.includes(command)))
    return DETECTED_FAILS;
  if (failsOnBase(verdict)) return `Fix the base; ${pull} is then checked again.`;
  switch (verdict.unverified) {
    case "ci":
      return `It waits for the CI of ${pull}.`;
    case "none":
      return `No checks are run here, so try ${pull} yourself before you merge it.`;
    case "undetected":
      return `No test command was found, so nothing has checked ${pull}. \`/init\` has an agent work one out.`;
    case undefined:
      return `No test ran on ${pull}. \`/agent <text>\` has the agent look into it, or add one.`;
  }
}

/** What a thread in review waits for. It says "merge" only of a PR that has passed, and that GitHub would merge. */
export function explainReview(thread: Thread, inDescription?: InDescription): string {
  // A PR is opened with its status, before it has a number.
  const pull = inDescription ? "this pull request" : `#${thread.pull?.number}`;
  const byAgent = explainAgentReview(thread, pull);
  if (byAgent) return byAgent;
  const { verdict } = thread.checks;
  if (!verdict) return `${capitalize(pull)} has no verdict yet. \`/retry\` has the agent look at it.`;
  const headline = formatHeadline(verdict);
  const lead = inDescription?.hasHeadline ? "" : `${headline}. `;
  const kind = getVerdictKind(verdict);
  if (verdict.outOfScope)
    return `${lead}\`/agent <text>\` has them put back, and \`/plan own <path>\` accepts them.`;
  if (kind === "fails")
    return `${lead}${capitalize(pull)} has the log. \`/retry\` has the agent fix that, and \`/agent <text>\` tells it how.`;
  if (kind === "weakened")
    return verdict.replayed
      ? `${lead}Read ${pull}. \`/accept\` there accepts it, and \`/agent <text>\` asks for changes.`
      : `${headline}, as ${pull} shows. \`/accept\` accepts that, and \`/agent <text>\` asks for changes.`;
  if (verdict.failedInCi && !failsOnBase(verdict))
    return `CI fails: ${formatCappedList(verdict.failedInCi.map(code), 10)}. \`/retry\` has the agent look into it.`;
  if (kind === "unverified") return lead + adviseOnUnverified(verdict, pull, thread.checks.detected);
  const batch = getHeadStatus(thread)?.kind;
  if (batch === "fails" || batch === "conflicts") {
    const more = inDescription ? "" : ` The description of ${pull} says what to do.`;
    return `${headline}. But it ${batch === "fails" ? "fails when merged with its base and the other open PRs" : "conflicts with its base or another open PR"}.${more}`;
  }
  const { parent } = thread.stack;
  if (parent !== undefined) {
    const ready = thread.pull?.draft ? `Mark ${pull} ready for review. Then comment` : "Comment";
    return `${lead}${capitalize(pull)} is stacked on #${parent}, so GitHub's merge button would merge it into that one. ${ready} \`/land\` to merge them in order, or ${MORE}.`;
  }
  if (thread.pull?.draft) return `${lead}Mark ${pull} ready for review and merge it to finish, or ${MORE}.`;
  return lead + (inDescription?.mergeAdvice ?? `Merge ${pull} to finish, or ${MORE}.`);
}
