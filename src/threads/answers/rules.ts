import type { InlineComment, Message, Thread } from "../model/documents.ts";
import type { IssueDraft } from "../issue/draft.ts";
import { formatInlineAnswer } from "../wording/answers.ts";

// An inline comment travels with its message until a run begins. From then on the thread holds it, through questions,
// crashes and repairs, until its answer is sent.

/** Each answer is one write to GitHub. */
const MAX_COMMENTS = 100;

export const toInlineComments = (pull: number, threads: { id: number }[]): InlineComment[] =>
  threads.slice(0, MAX_COMMENTS).map(({ id }) => ({ pull, id }));

/** Each comment once, as the first list has it. */
export function joinComments<Comment extends InlineComment>(...lists: (Comment[] | undefined)[]) {
  const all = lists.flatMap((list) => list ?? []);
  const unique = all.filter(({ id }, index) => all.findIndex((other) => other.id === id) === index);
  return unique.length > 0 ? unique.slice(0, MAX_COMMENTS) : undefined;
}

/** Those that get a reply. */
const listDue = ({ inlineComments = [] }: Thread) =>
  inlineComments.filter(({ isOptional, answer }) => !isOptional || answer);

export const owesAnswers = (thread: Thread) => listDue(thread).length > 0;

/** What a run on the message has to answer. `fetched` are the comments that its prompt has added. */
export function listCommentsToAnswer(thread: Thread, message: Message, fetched?: InlineComment[]) {
  if (thread.kind) return undefined;
  const from = thread.work?.head;
  const given = joinComments(message.inlineComments, fetched)?.map((comment) => ({ ...comment, from }));
  // A fresh start undoes what earlier answers say.
  if (message.fresh) return given;
  return joinComments(listDue(thread), given, thread.inlineComments);
}

/** Call it when the agent is given the message. */
export function takeComments(thread: Thread, message: Message, fetched?: InlineComment[]): void {
  thread.inlineComments = listCommentsToAnswer(thread, message, fetched);
}

export const hasAnswers = ({ inlineComments = [] }: Thread) => inlineComments.some(({ answer }) => answer);

/** Posts how a run ended. If it was given inline comments, `body` and their answers are one review. */
export function replyWithAnswers(draft: IssueDraft, thread: Thread, body: string, message: Message): void {
  const { work, pushed } = thread;
  const all = listDue(thread);
  // Where one inline comment asked for the run, the result is the answer to it.
  const isResultEnough = !hasAnswers(thread) && all.every(({ id }) => id === message.replyTo?.reviewComment);
  thread.inlineComments = undefined;
  if (isResultEnough) return draft.reply(thread, body, message);
  for (const number of new Set(all.map(({ pull }) => pull))) {
    const comments = all.filter(({ pull }) => pull === number);
    const answers = comments.map(({ id, from, answer }) => ({
      to: id,
      body: formatInlineAnswer(answer, work?.head === pushed && pushed !== from ? pushed : undefined),
      isMissing: answer === undefined,
    }));
    // Not urgent: its many writes would use up the quota's reserve.
    draft.say(body, { number }, { answers });
  }
}
