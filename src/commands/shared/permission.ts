import { answerPermission } from "../../threads/issue/permissions.ts";
import { sentBy } from "../../threads/model/senders.ts";
import { getUnansweredRequest, isSettled } from "../../threads/model/state.ts";
import { type Answer, type CommandRequest, refuse, resolveThread, wasWrittenAfter } from "./command.ts";

/** Answers the one open permission request among the command's threads. */
export function answerOpenRequest(request: CommandRequest, answer: "allow" | "allow-all" | "deny"): Answer {
  const { draft, actor } = request;
  const threads = request.threads.filter((one) => getUnansweredRequest(one) && !isSettled(one));
  if (threads.length === 0) return refuse("No request for permission is open.");
  const thread = resolveThread({ ...request, threads });
  if ("refusal" in thread) return thread;
  if (!wasWrittenAfter(request, thread.permissions.request?.shown))
    return refuse("The open request is newer than your comment. Read it, then answer again.");
  const allowed = answer !== "deny";
  const { by, from = by } = sentBy(actor);
  const text = allowed ? "" : request.text;
  answerPermission(draft, thread, { allowed, by: from, text }, by);
  if (answer === "allow-all") thread.permissions.allAllowedBy = from;
  return {};
}
