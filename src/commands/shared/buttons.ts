import type { Issue, Thread } from "../../threads/model/documents.ts";
import type { Actor, HarnessNames } from "../../threads/model/inputs.ts";
import { getFamily, isSettled } from "../../threads/model/state.ts";
import type { Spending } from "../../threads/model/usage.ts";
import { getShown, type Shown } from "../../threads/views/shown.ts";
import { queue } from "../queue.ts";
import { runOnThread, type ThreadChange } from "./changes.ts";
import { type Button, type Command, refuse } from "./command.ts";
import { COMMANDS, getCommand } from "./list.ts";

/** GitHub's limit for a comment. */
export const MAX_TEXT_LENGTH = 65_536;

const OUTDATED: Record<keyof Shown, string> = {
  approval: "What waits for approval has changed since the page showed it. Read it, then press again.",
  commit: "The thread has a newer commit than the page showed. Look at it, then press again.",
  question:
    "The agent's question has changed since the page was shown: it is new, or it has an answer. Read the thread, then press again.",
};

/** The operator has no login, and acts as the person who started the thread. */
export interface ButtonUser {
  login?: string;
  harnessNames: HarnessNames;
  spending: Spending;
}

/** The commands whose buttons apply to the thread now. */
export function getButtonNames(issue: Issue, thread: Thread): string[] {
  const alternatives = getFamily(issue, thread).filter((other) => other !== thread && !isSettled(other));
  return COMMANDS.filter(({ button }) => button?.when(thread, alternatives.length)).map(({ name }) => name);
}

export function getButton(name: string, { question }: Shown): Button | undefined {
  const button = getCommand(name)?.button;
  return button && { ...button, label: (question && button.labelUnderQuestion) || button.label };
}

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
  press: { name: string; text: string; shown?: string },
  user: ButtonUser,
): ThreadChange {
  return (draft, thread) => {
    const command = getCommand(press.name);
    if (!command?.button) return refuse("There is no such button. Reload the page.");
    const { about } = command.button;
    if (about && (press.shown ?? "") !== getShown(thread)[about]) return refuse(OUTDATED[about]);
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
