import type { Spending } from "../threads/budgets.ts";
import type { Thread } from "../threads/documents.ts";
import type { Actor, Offer } from "../threads/inputs.ts";
import { homeOf } from "../threads/moves.ts";
import type { Change } from "./calls.ts";
import { type Button, refuse } from "./command.ts";
import { COMMANDS } from "./list.ts";
import { queue } from "./queue.ts";

/** Who presses a button. The operator has no login, and acts in the name of whoever started the thread. */
export interface Presser {
  login?: string;
  offer: Offer;
  spending: Spending;
}

export const buttonsFor = (thread: Thread, alternatives: number): (Button & { name: string })[] =>
  COMMANDS.flatMap(({ name, button }) => (button?.when(thread, alternatives) ? { ...button, name } : []));

/** Names what the thread asks a person to approve, so that a page which showed something else approves nothing. */
export const askingOf = ({ approval, proposal }: Thread) =>
  String((approval ?? proposal)?.shown?.notice ?? "");

function requestOf(thread: Thread, { login, offer, spending }: Presser) {
  const actor: Actor = login
    ? { login, writer: true }
    : { login: thread.askedBy, writer: true, operator: true };
  return { actor, offer, spending, task: thread.task, threads: [thread], named: true };
}

/** A command that has opted in, as given by its button. The answer is shown on the page, and is not posted. */
export function pressed(press: { name: string; text: string; saw: string }, presser: Presser): Change {
  return (draft, thread) => {
    const command = COMMANDS.find(({ name }) => name === press.name);
    if (!command?.button) return refuse("There is no such button. Reload the page.");
    if (command.approves && press.saw !== askingOf(thread))
      return refuse(
        "What waits for approval has changed since the page showed it. Read it, then press again.",
      );
    const { takesText, text = takesText ? press.text : "" } = command.button;
    const place = homeOf(draft, thread);
    return command.decide({ ...requestOf(thread, presser), name: command.name, text, place, draft });
  };
}

export const QUEUE_ACTS = ["up", "steer", "edit", "drop"] as const;

/** `/queue`, about a message that is known by its id, since its position may have changed since the page showed it. */
export function rearranged(
  { act, message, text }: { act: (typeof QUEUE_ACTS)[number]; message: number; text: string },
  presser: Presser,
): Change {
  return (draft, thread) => {
    const position = thread.queue.findIndex(({ id }) => id === message) + 1;
    if (position === 0) return refuse("That message no longer waits.");
    const words =
      act === "up" ? `move ${position} ${Math.max(1, position - 1)}` : `${act} ${position} ${text}`.trim();
    const place = homeOf(draft, thread);
    const answer = queue.decide({
      ...requestOf(thread, presser),
      name: queue.name,
      text: words,
      place,
      draft,
    });
    return "refusal" in answer ? answer : { reply: "The queue is changed." };
  };
}
