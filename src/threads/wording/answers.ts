import { toMention } from "../../text/words.ts";
import type { InlineAnswer, Thread } from "../model/documents.ts";
import { paragraphs } from "./format.ts";
import { quoted } from "./notices.ts";

// What reviewers and agents are told about a review's comments.

export const reviewStartedNothing = (by: string, app: string) =>
  `@${by} A "Comment" review starts no work unless it mentions \`${toMention(app)}\`. To have the agent act on this one, comment \`/retry\`.`;

export const reviewNotQueued = (by: string, max: number) =>
  `@${by} Your review was not given to the agent, because ${max} messages are waiting already. When there is room, comment \`/retry\`. \`/queue\` shows what waits.`;

/** `commit` is what has been pushed since the agent got the comment. */
export function formatInlineAnswer(answer: InlineAnswer | undefined, commit: string | undefined): string {
  if (!answer)
    return `The agent gave no answer to this comment. ${commit ? `See its summary, and what it pushed: ${commit}.` : "It pushed nothing. See its summary."}`;
  const changed = commit ? `Changed in ${commit}.` : "The agent reports a change, but nothing was pushed.";
  return paragraphs(answer.changed ? changed : "Not changed.", quoted(answer.text));
}

/** For an answer that cannot go into its conversation. `place` is absent if that was deleted. */
export const answerOutsideThread = (place: string | undefined, answer: string) =>
  `**To ${place ? `[a comment](${place})` : "a deleted comment"}:** ${answer}`;

/** The request of a review whose command is in an inline comment. */
export const WHOLE_REVIEW = "Deal with every point of this review.";

const listIds = (comments: { id: number }[]) => comments.map(({ id }) => id).join(", ");

type Given = NonNullable<Thread["inlineComments"]>;

const listOpen = (comments: Given) => comments.filter(({ answer, isOptional }) => !answer && !isOptional);

/** A section of the prompt. */
export function askForAnswers(comments: Given = []): string {
  if (comments.every(({ answer }) => answer)) return "";
  const open = listOpen(comments);
  return paragraphs(
    open.length > 0 ? "## Answer each inline comment" : "## Inline comments in the background",
    open.length > 0 &&
      `Before you end your turn, call Coppice's tool \`answer_comment\` once for each of these ids: ${listIds(open)}.`,
    comments.some(({ isOptional }) => isOptional) &&
      "Call Coppice's tool `answer_comment` for a comment in the background only if your request refers to it.",
    "Set `changed` to true or false, and say in `answer`, in a sentence or two, what you changed or why you did not. The reviewer reads it below their comment, with the commit, after the push.",
  );
}

export function answerSaved(comments: Given): string {
  const open = listOpen(comments);
  return open.length > 0 ? `Saved. Still to answer: ${listIds(open)}.` : "Saved.";
}

export const noSuchComment = (id: number, comments: { id: number }[]) =>
  comments.length > 0
    ? `You were given no comment ${id}. The ids are: ${listIds(comments)}.`
    : "You were given no inline comments to answer. Put what you have to say in your final message.";
