import { code } from "../../text/markdown/escape.ts";
import { didYouMean } from "../../text/nearest.ts";
import { getThreadsAt } from "../../threads/issue/addressing.ts";
import { createDraft, finishDecision } from "../../threads/issue/decision.ts";
import { IssueDraft } from "../../threads/issue/draft.ts";
import { applyEvent } from "../../threads/issue/events.ts";
import { type AuditEntry, buildAuditEntry } from "../../threads/model/audit.ts";
import type { Issue } from "../../threads/model/documents.ts";
import type { Commented, Event, Input } from "../../threads/model/inputs.ts";
import { getThread } from "../../threads/model/state.ts";
import { NO_WORK_ON_DIGEST } from "../../threads/wording/digest/comment.ts";
import { ONLY_WRITERS } from "../../threads/wording/notices.ts";
import { firstWord } from "./arguments.ts";
import { aboutThread, type Answer, refuse } from "./command.ts";
import { COMMAND_NAMES, getCommand } from "./list.ts";

/** These commands are about the whole repository, and start no agent on their issue. */
const ON_DIGEST = ["help", "land", "schedule", "budget"];

/** Applies an input to a document. Returns the new document and its effects. */
export function decide(stored: Issue | undefined, input: Input, now: number) {
  const draft = createDraft(stored, "issueContext" in input ? input.issueContext : undefined, now);
  if (!draft) return undefined;
  if (input.type === "commented") return finishDecision(stored, applyCommand(draft, input));
  if (input.type === "labelled" && input.issueContext.isDigest) draft.sayOnce("digest", NO_WORK_ON_DIGEST);
  else applyEvent(draft, input);
  draft.auditEntry = auditEvent(input, draft.issue.key.number);
  return finishDecision(stored, draft);
}

/** The audit entry for an event by which a person starts or approves work. */
function auditEvent(event: Event, number: number): AuditEntry | undefined {
  const of = (login: string, what: string, on = number, refused?: true) =>
    buildAuditEntry({ login }, { via: "github", on, what, refused });
  switch (event.type) {
    case "labelled":
      return of(event.actor.login, `label ${event.label}`, number, event.actor.writer ? undefined : true);
    case "reopened":
      return of(event.by, "reopen", event.pull);
    case "changes-requested":
      return of(event.by, "request changes", event.pull);
    case "added-to-batch":
      return of(event.by, "add to the batch", event.pull);
    default:
      return undefined;
  }
}

function applyCommand(untouched: IssueDraft, comment: Commented): IssueDraft {
  const { actor, replyTo, reactTo, name, text, writtenAt } = comment;
  const auditEntry = buildAuditEntry(actor, { via: "github", on: replyTo.number, what: `/${name}`, text });
  untouched.auditEntry = { ...auditEntry, refused: true };
  if (!actor.writer) {
    const topic = getThreadsAt(untouched.issue, replyTo.number).at(-1)?.id ?? "issue";
    untouched.sayOnce(`refused ${actor.login} ${topic}`, `@${actor.login} ${ONLY_WRITERS}`, replyTo);
    return untouched;
  }
  // Recorded even if the command is refused: the command that it should stop may not have arrived yet.
  if (writtenAt && getCommand(name)?.stopsWork?.(text))
    untouched.issue.stopRequestedAt = Math.max(writtenAt, untouched.issue.stopRequestedAt ?? 0);
  const changed = new IssueDraft(untouched.issue, untouched.now);
  changed.auditEntry = auditEntry;
  const answer = runCommand(changed, comment);
  const draft = "refusal" in answer ? untouched : changed;
  if (reactTo) {
    const content = "refusal" in answer ? "confused" : "eyes";
    draft.effects.unshift({ effect: { type: "react", id: draft.nextId(), to: reactTo, content } });
  }
  const reply = "refusal" in answer ? answer.refusal : answer.reply;
  if (reply) draft.say(reply, replyTo);
  for (const { effect } of draft.effects)
    if (effect.type === "notice" && !actor.agent) effect.isUrgent = true;
  return draft;
}

function runCommand(draft: IssueDraft, comment: Commented): Answer {
  const { name, text, replyTo, writtenAt = Infinity } = comment;
  const command = getCommand(name);
  if (!command) {
    const advice = didYouMean(name, COMMAND_NAMES, "/coppice ") ?? "`/coppice help` lists the commands.";
    return refuse(`There is no command ${code(name.slice(0, 100))}. ${advice}`);
  }
  if (comment.issueContext.isDigest && !ON_DIGEST.includes(command.name)) return refuse(NO_WORK_ON_DIGEST);
  const { issue } = draft;
  const precedesStop = writtenAt < (issue.stopRequestedAt ?? 0);
  if (precedesStop && !command.changesNoCode && !command.stopsWork?.(text))
    return refuse(
      `This \`/${command.name}\` came late, and work was stopped after it was written. Post it again if you still want it.`,
    );
  const [word, rest] = firstWord(text);
  const named = new RegExp(`^${issue.key.number}-[a-z]$`, "i").test(word);
  const thread = named ? getThread(issue, word.toLowerCase()) : undefined;
  if (named && !thread) return refuse(`There is no thread ${code(word)}. \`/status\` lists the threads.`);
  const threads = thread ? [thread] : getThreadsAt(issue, replyTo.number);
  for (const touched of threads) touched.touchedAt = draft.now;
  const request = { ...comment, text: named ? rest : text, draft, threads, named };
  const answer = command.decide(request);
  if (!thread) return answer;
  if ("refusal" in answer) return refuse(aboutThread(request, thread, answer.refusal));
  return { reply: answer.reply && aboutThread(request, thread, answer.reply) };
}
