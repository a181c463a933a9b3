import { section } from "../../agents/prompt.ts";
import { shortSha } from "../../text/words.ts";
import { isBare } from "../../threads/issue/directions.ts";
import type { Message, Thread } from "../../threads/model/documents.ts";
import { COPPICE, getSender } from "../../threads/model/senders.ts";
import { changesNoCode, lastFinishedRun } from "../../threads/model/state.ts";
import { bullets, paragraphs } from "../../threads/wording/format.ts";
import { lateAnswer } from "../../threads/wording/questions.ts";

const MAX_COMMITS = 20;

/** What a message asks for, where its text does not say so. */
function describeAim(thread: Thread, message: Message): string | false {
  const { origin, text } = message;
  const bare = isBare(thread, message);
  if (origin === "task" || (changesNoCode(thread) && origin === "retry")) {
    // A child's text is the whole of its task.
    if (thread.kind === "child") return false;
    const title = JSON.stringify(thread.name ?? thread.task.title);
    if (thread.kind === "planner") return `Plan the work on ${title}, and do none of it yourself.`;
    return bare ? `Do what your brief describes for ${title}.` : `Work on ${title}, as follows.`;
  }
  if (changesNoCode(thread)) return false;
  switch (origin) {
    case "follow-up":
    case "ownership":
      return !text && "Do what is asked below.";
    case "retry":
      if (message.fresh)
        return "Start afresh: the earlier work is discarded, and you have the base's files again. Do what your brief describes.";
      return bare && "Have another go: fix whatever is wrong or missing.";
    case "fork":
      return `This thread is a fork: an alternative to the work so far, whose files you start with.${bare ? " Find a better way to solve the problem." : ""}`;
    case "review":
      return "Deal with every point of this review: make the change, or say why not.";
    case "fix":
      if (
        !message.neededWork &&
        thread.directions.list.some((one) => one.message === message.id && one.kind === "retry")
      )
        return "A person has added to this report. Do what they ask, and no more of the rest than that takes.";
      // A bot's findings come with their own instructions.
      return (
        getSender(thread, message) === COPPICE && "Find the cause of what is reported here, and fix that."
      );
    case "merge":
      return "Make your work fit with what has been merged into it, so that the checks pass.";
    case "weakened":
      return "Put back the tests and checks that are named below, and make the code pass them. If the task really needs this change to them, change nothing and say why: a person will decide.";
    case "results":
      return "Work that you delegated has finished. Bring in what is good of it, and check the whole.";
    case "findings":
      return "A fork of this thread tried another way. Take from its findings what makes this work better.";
  }
}

/** `personsCommits` are those that people have pushed since the last run. */
export function describeRequest(
  thread: Thread,
  message: Message,
  personsCommits: { sha: string; subject: string }[],
): string {
  const last = lastFinishedRun(thread);
  const wasInterrupted =
    message.crashes !== undefined &&
    last &&
    !["done", "waiting"].includes(last.outcome ?? "") &&
    !message.neededWork;
  const commits = personsCommits.slice(-MAX_COMMITS).map(({ sha, subject }) => `${shortSha(sha)} ${subject}`);
  const { permissions, checks } = thread;
  return paragraphs(
    section(`Your request, from ${getSender(thread, message)}`, describeAim(thread, message), message.text),
    section("What this is about", message.supportingText),
    section(
      "What has happened meanwhile",
      wasInterrupted &&
        "Your last turn on this ended before you had finished. The files are as you left them, so go on from there.",
      last?.outcome === "failed" && `The last run failed. ${last.summary}`,
      checks.pushRefusal && `Nothing of your last run was pushed. ${checks.pushRefusal}`,
      commits.length > 0 && `People have pushed to your branch. Keep their changes:\n${bullets(commits)}`,
      message.updates,
      permissions.request && lateAnswer(permissions.request),
    ),
  );
}

export const describeQuestion = (thread: Thread, message: Message) =>
  paragraphs(
    section(
      `A question from ${getSender(thread, message)}`,
      "This is a side question, so do none of the work. Answer it in your final message. You are in a scratch copy, and no change that you make is kept.",
      message.text,
    ),
    section("What this is about", message.supportingText),
  );
