import { finishDecision } from "../../threads/issue/decision.ts";
import { IssueDraft } from "../../threads/issue/draft.ts";
import { buildAuditEntry } from "../../threads/model/audit.ts";
import type { Issue, Thread } from "../../threads/model/documents.ts";
import type { Actor, HarnessNames } from "../../threads/model/inputs.ts";
import { getThread, needsHuman } from "../../threads/model/state.ts";
import { withoutCommands } from "../../threads/wording/prompts/delegation.ts";
import { explainState } from "../../threads/wording/status.ts";
import { type Answer, type Command, type CommandRequest, refuse } from "./command.ts";

/** A pure change to one thread, requested by an agent's tool or a button. */
export type ThreadChange = (draft: IssueDraft, thread: Thread) => Answer;

/** As with a command, a refusal undoes the change. */
export function decideChange(
  stored: Issue | undefined,
  id: string,
  change: ThreadChange,
  now: number,
  press?: string,
) {
  const draft = stored && new IssueDraft(stored, now);
  const thread = getThread(draft?.issue, id);
  if (!draft || !thread) return { answer: refuse(`There is no thread ${id}.`) };
  draft.press = press;
  const answer = change(draft, thread);
  return { answer, decision: "refusal" in answer ? undefined : finishDecision(stored, draft) };
}

/** Runs a command that comes from a button or a tool, not from a comment. */
export function runOnThread(
  command: Command,
  draft: IssueDraft,
  thread: Thread,
  input: Pick<CommandRequest, "text" | "actor" | "harnessNames" | "spending">,
  via: "tool" | "dashboard",
): Answer {
  const { name } = command;
  const { actor, text } = input;
  const { press } = draft;
  const replyTo = { ...draft.replyTarget(thread), ...(press && { press }) };
  draft.auditEntry = buildAuditEntry(actor, { via, on: replyTo.number, what: `/${name} ${thread.id}`, text });
  return command.decide({
    ...input,
    name,
    replyTo,
    draft,
    task: thread.task,
    threads: [thread],
    named: true,
  });
}

/** Runs a command for an agent. The reply goes to the agent, and is not posted. */
export function asAgent(
  command: Command,
  text: string,
  actor: Actor,
  harnessNames: HarnessNames,
): ThreadChange {
  return (draft, thread) => {
    if (!command.forAgents) return refuse(`An agent cannot use /${command.name}.`);
    if (needsHuman(thread))
      return refuse(
        `Only a person can move thread ${thread.id} on. ${withoutCommands(explainState(thread))}`,
      );
    const input = { text, actor, harnessNames, spending: { dayLimit: {} } };
    const answer = runOnThread(command, draft, thread, input, "tool");
    if ("refusal" in answer) return refuse(withoutCommands(answer.refusal));
    // A reply such as the queue's quotes other people's text, which must stay whole.
    return answer.reply && !command.changesNoCode ? { reply: withoutCommands(answer.reply) } : answer;
  };
}
