import { section } from "../../agents/prompt.ts";
import type { Repository } from "../../github/repository.ts";
import { joinComments } from "../../threads/answers/rules.ts";
import { isBare } from "../../threads/issue/directions.ts";
import type { InlineComment, Message, Thread } from "../../threads/model/documents.ts";
import { COPPICE, getSender } from "../../threads/model/senders.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { fetchBotFindings } from "../deliver/bot-reviews.ts";
import { fetchFailures } from "./feedback.ts";
import { fetchOpenReviews } from "./open-reviews.ts";

interface OpenProblems {
  /** A section of the prompt. */
  text: string;
  /** Those that the agent is to answer. */
  inlineComments?: InlineComment[];
}

/** A retry asks for all that is wrong only if nobody has said what they want, in it or in the message that it repeats. */
function asksForAll(thread: Thread, message: Message): boolean {
  if (message.origin === "retry") return isBare(thread, message);
  const hasWords = thread.directions.list.some((direction) => direction.message === message.id);
  return !hasWords && (message.text === "" || getSender(thread, message) === COPPICE);
}

/** For `/retry`: the failing checks and CI, and what reviewers and review bots still ask. Other requests get less. */
export async function fetchOpenProblems(
  repository: Repository,
  thread: Thread,
  message: Message,
  bots: string[],
): Promise<OpenProblems | undefined> {
  if (message.origin !== "retry" && !message.retried)
    return fetchUnansweredReviews(repository, thread, message);
  const { pull } = thread;
  const [failures, reviews, findings] = await Promise.all([
    fetchFailures(repository, thread),
    pull && fetchOpenReviews(repository, pull.number),
    pull && fetchBotFindings(repository, pull.number, bots),
  ]);
  const text = paragraphs(failures, reviews?.text, findings?.text);
  if (!text) return undefined;
  const inlineComments = joinComments(reviews?.inlineComments, findings?.inlineComments);
  return asksForAll(thread, message)
    ? { text: section("What is still wrong", text), inlineComments }
    : asBackground({ text, inlineComments });
}

/** People often submit a review, and then ask in a plain comment to "fix these". */
async function fetchUnansweredReviews(repository: Repository, thread: Thread, message: Message) {
  const { origin, from, replyTo, inlineComments } = message;
  const isPersons = (origin === "follow-up" || origin === "task") && !from;
  if (!isPersons || inlineComments?.length || thread.kind) return undefined;
  const theirs = thread.source && "pull" in thread.source ? thread.source.pull : undefined;
  const pull = replyTo && replyTo.number === theirs ? theirs : (thread.pull?.number ?? theirs);
  if (pull === undefined) return undefined;
  const reviews = await fetchOpenReviews(repository, pull, { withAnswered: false });
  return reviews.text ? asBackground(reviews) : undefined;
}

function asBackground({ text, inlineComments }: OpenProblems): OpenProblems {
  const lead =
    "These are open too. You are not asked to deal with them, except where your request refers to them.";
  return {
    text: section("Background, which is no part of your request", lead, text),
    inlineComments: inlineComments?.map((comment) => ({ ...comment, isOptional: true })),
  };
}
