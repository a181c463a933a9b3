import { code, escapeMarkdown } from "../../text/markdown/escape.ts";
import { shortSha } from "../../text/words.ts";
import type { Finding, Issue, Review, ReviewAnswer, Thread } from "../model/documents.ts";
import { getThreadByPull } from "../model/state.ts";
import { isClean } from "../review/answer.ts";
import { asComment } from "./comments.ts";
import { formatAgent, paragraphs } from "./format.ts";
import { quoted } from "./notices.ts";
import { formatCost } from "./spending.ts";

const formatCommand = ({ agent }: Review) => `\`/review ${formatAgent(agent).slice(1)}`;

export const reviewFailed = (review: Review, reason: string) =>
  review.by
    ? paragraphs(
        `@${review.by} The review could not be done. ${reason}`,
        `${formatCommand(review)} tries again.`,
      )
    : notReviewed(reason);

export const notReviewed = (why: string) =>
  paragraphs(
    `No agent has reviewed this pull request, so it is left to human reviewers. ${why}`,
    "`/review` asks for an agent's review.",
  );

export const WHY_NOT_REVIEWED = {
  fails: "Its checks fail.",
  stuck: "The agent that wrote it stopped before the checks had passed.",
};

/** The status of a PR that is being reviewed, or waits for its first review. */
export function explainAgentReview(
  { review, firstReview, pull }: Pick<Thread, "review" | "firstReview" | "pull">,
  pullName = `#${review?.pull}`,
) {
  const draft = pull?.isDraftByCoppice ? " Until then, it is a draft." : "";
  const then = firstReview ? ` Human reviewers are asked after that.${draft}` : "";
  if (review) {
    const what = `${formatAgent(review.agent)} is reviewing commit ${shortSha(review.commit)} of ${pullName}`;
    return `${what}${firstReview ? ", and the agent that wrote it will answer the findings" : ""}.${then} \`/stop\` ends the review.`;
  }
  if (firstReview === "due")
    return `A second agent reviews the pull request when its CI has ended.${then} \`/stop\` skips the agent's review.`;
  return undefined;
}

function adviseOnFindings(issue: Issue, { pull }: Review): string {
  const thread = getThreadByPull(issue, pull);
  if (thread?.firstReview === "due")
    return "The agent that wrote the change now fixes or answers this. Then human reviewers are asked.";
  const where = thread ? "" : " in a pull request of its own";
  return `\`/agent fix the findings\` has ${thread ? "the author" : "an agent"} do that${where}.`;
}

const formatPlace = ({ path, line }: Finding) => code(`${path}:${line}`);

/** The review's own text, with all the findings that are not among `inline`. */
export function formatReviewBody(issue: Issue, review: Review, answer: ReviewAnswer, inline: Finding[]) {
  const { by, agent, commit, usage } = review;
  const rest = answer.findings.filter((finding) => !inline.includes(finding));
  const said = paragraphs(
    answer.summary,
    ...rest.map((one) => paragraphs(`**${formatPlace(one)}**`, one.text)),
  );
  const text = paragraphs(
    `${by ? `@${by} ` : ""}${formatAgent(agent)} reviewed commit ${shortSha(commit)}.`,
    said && quoted(said),
    !isClean(answer) && adviseOnFindings(issue, review),
    `<sub>An agent's review is no approval. Cost: ${formatCost(usage)}.</sub>`,
  );
  return asComment(text, issue.config["bare-commands"]);
}

export const formatInlineFinding = ({ text }: Finding) => asComment(escapeMarkdown(text), true);

export const formatSideCost = ({ sideUsage }: Issue | Thread) =>
  sideUsage && `Cost of reviews and \`/learn\`: ${formatCost(sideUsage)}.`;
