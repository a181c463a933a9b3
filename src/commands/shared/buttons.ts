import type { Thread } from "../../threads/model/documents.ts";
import type { Actor, HarnessNames } from "../../threads/model/inputs.ts";
import type { Spending } from "../../threads/model/usage.ts";
import { queue } from "../queue.ts";
import { runOnThread, type ThreadChange } from "./changes.ts";
import { type Button, type Command, refuse } from "./command.ts";
import { COMMANDS, getCommand } from "./list.ts";

/** The operator has no login, and acts as the person who started the thread. */
export interface ButtonUser {
  login?: string;
  harnessNames: HarnessNames;
  spending: Spending;
}

export const getButtons = (thread: Thread, alternatives: number): (Button & { name: string })[] =>
  COMMANDS.flatMap(({ name, button }) => (button?.when(thread, alternatives) ? { ...button, name } : []));

/** Identifies what waits for approval, so that a button on an outdated page approves nothing. */
export const getApprovalToken = ({ permissions, proposal }: Thread) =>
  [permissions.request?.shown?.notice, proposal?.shown.notice].join();

function runCommand(
  command: Command,
  text: string,
  { login, harnessNames, spending }: ButtonUser,
): ThreadChange {
  return (draft, thread) => {
    const actor: Actor = { login: login ?? thread.askedBy, writer: true, operator: login ? undefined : true };
    return runOnThread(command, draft, thread, { text, actor, harnessNames, spending }, "dashboard");
  };
}

/** Runs a command from its dashboard button. The answer is shown on the page, not posted. */
export function buttonChange(
  press: { name: string; text: string; approvalToken: string },
  user: ButtonUser,
): ThreadChange {
  return (draft, thread) => {
    const command = getCommand(press.name);
    if (!command?.button) return refuse("There is no such button. Reload the page.");
    if (command.approves && press.approvalToken !== getApprovalToken(thread))
      return refuse(
        "What waits for approval has changed since the page showed it. Read it, then press again.",
      );
    const { takesText, ifEmpty, text = takesText ? press.text : "" } = command.button;
    if (ifEmpty && !text) return refuse(ifEmpty);
    return runCommand(command, text, user)(draft, thread);
  };
}

export const QUEUE_ACTIONS = ["up", "steer", "edit", "drop"] as const;

/** `/queue`, with the message given by id: its position may have changed since the page was loaded. */
export function queueChange(
  { act, message, text }: { act: (typeof QUEUE_ACTIONS)[number]; message: number; text: string },
  user: ButtonUser,
): ThreadChange {
  return (draft, thread) => {
    const position = thread.queue.findIndex(({ id }) => id === message) + 1;
    if (position === 0) return refuse("That message no longer waits.");
    const edit = `edit ${position} ${text}`;
    const up = `move ${position} ${Math.max(1, position - 1)}`;
    const words = { edit, up, steer: `steer ${position}`, drop: `drop ${position}` };
    // An edit of the message is saved whichever of its buttons is pressed.
    if (act !== "edit" && text && text !== thread.queue[position - 1]?.text)
      runCommand(queue, edit, user)(draft, thread);
    const answer = runCommand(queue, words[act], user)(draft, thread);
    return "refusal" in answer ? answer : { reply: "The queue is changed." };
  };
}
