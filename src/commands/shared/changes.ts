import { conclude } from "../../threads/issue/decision.ts";
import type { Issue, Thread } from "../../threads/model/documents.ts";
import { Draft } from "../../threads/issue/draft.ts";
import type { Actor, Offer } from "../../threads/model/inputs.ts";
import { homeOf } from "../../threads/issue/transitions.ts";
import { needsPerson, threadOf } from "../../threads/model/state.ts";
import { withoutCommands } from "../../threads/wording/prompts/delegation.ts";
import { reasonOf } from "../../threads/wording/status.ts";
import { type Answer, type Command, refuse } from "./command.ts";
import { deedOf } from "../../threads/model/audit.ts";

/** A pure change to one thread that an agent's tool or a button asks for. */
export type Change = (draft: Draft, thread: Thread) => Answer;

/** What a change does to a document, and the answer for whoever asked. As with a command, a refusal undoes it. */
export function decideCall(stored: Issue | undefined, id: string, change: Change, now: number) {
  const draft = stored && new Draft(stored, now);
  const thread = threadOf(draft?.issue, id);
  if (!draft || !thread) return { answer: refuse(`There is no thread ${id}.`) };
  const answer = change(draft, thread);
  return { answer, decision: "refusal" in answer ? undefined : conclude(stored, draft) };
}

/** A command that has opted in, as given by an agent. Its reply goes to the agent, and is not posted. */
export function asAgent(command: Command, text: string, actor: Actor, offer: Offer): Change {
  return (draft, thread) => {
    if (!command.forAgents) return refuse(`An agent cannot use /${command.name}.`);
    if (needsPerson(thread))
      return refuse(`Only a person can move thread ${thread.id} on. ${withoutCommands(reasonOf(thread))}`);
    const place = homeOf(draft, thread);
    draft.deed = deedOf(actor, {
      via: "tool",
      on: place.number,
      what: `/${command.name} ${thread.id}`,
      text,
    });
    const answer = command.decide({
      name: command.name,
      text,
      actor,
      offer,
      place,
      task: thread.task,
      spending: { dayLimit: {} },
      draft,
      threads: [thread],
      named: true,
    });
    if ("refusal" in answer) return refuse(withoutCommands(answer.refusal));
    // What a passive command shows is other people's text.
    return answer.reply && !command.passive ? { reply: withoutCommands(answer.reply) } : answer;
  };
}
