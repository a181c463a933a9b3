import { conclude } from "../threads/decision.ts";
import type { Issue, Thread } from "../threads/documents.ts";
import { Draft } from "../threads/draft.ts";
import type { Actor, Offer } from "../threads/inputs.ts";
import { homeOf } from "../threads/moves.ts";
import { threadOf } from "../threads/state.ts";
import { type Answer, type Command, refuse } from "./command.ts";

/** A pure change to one thread that an agent's tool asks for. */
export type Change = (draft: Draft, thread: Thread) => Answer;

/** What a change does to a document, and the answer for the agent. As with a command, a refusal undoes it. */
export function decideCall(stored: Issue | undefined, id: string, change: Change, now: number) {
  const draft = stored && new Draft(stored, now);
  const thread = threadOf(draft?.issue, id);
  if (!draft || !thread) return { answer: refuse(`There is no thread ${id}.`) };
  const answer = change(draft, thread);
  return { answer, decision: "refusal" in answer ? undefined : conclude(stored, draft) };
}

/** An agent approves nothing, so it cannot lift a hold that waits for a person's decision. */
function whyHeld({ id, hold }: Thread): string | undefined {
  if (!hold) return undefined;
  const byPerson =
    hold.state === "snoozed" ||
    (hold.state === "settled" && hold.why !== "returned" && hold.why !== "by-agent") ||
    ("reason" in hold &&
      (hold.limit !== undefined || hold.wants === "approval" || (hold.stopped === true && !hold.byAgent)));
  return byPerson ? `Thread ${id} is ${hold.state}, and only a person can move it on.` : undefined;
}

/** A command that has opted in, as given by an agent. Its reply goes to the agent, and is not posted. */
export function asAgent(command: Command, text: string, actor: Actor, offer: Offer): Change {
  return (draft, thread) => {
    if (!command.forAgents) return refuse(`An agent cannot use /${command.name}.`);
    const refusal = command.passive && !text ? undefined : whyHeld(thread);
    if (refusal) return refuse(refusal);
    const place = homeOf(draft, thread);
    return command.decide({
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
  };
}
