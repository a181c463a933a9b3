import type { Issue, Thread } from "../../threads/model/documents.ts";
import type { Actor, HarnessNames } from "../../threads/model/inputs.ts";
import { getFamily, isSettled } from "../../threads/model/state.ts";
import type { Spending } from "../../threads/model/usage.ts";
import { getShown, type Shown } from "../../threads/views/shown.ts";
import { agent } from "../agent.ts";
import { runOnThread, type ThreadChange } from "./changes.ts";
import { type Button, type Command, refuse } from "./command.ts";
import { COMMANDS, getCommand } from "./list.ts";

/** GitHub's limit for a comment. */
export const MAX_TEXT_LENGTH = 65_536;

function explainOutdated(about: keyof Shown, now: string): string {
  switch (about) {
    case "approval":
      return "What waits for approval has changed since the page showed it. Read it, then press again.";
    case "commit":
      return "The thread has a newer commit than the page showed. Look at it, then press again.";
    case "question":
      return now
        ? "The agent has asked a question meanwhile, and this would answer it. Read it, then press again."
        : "That question no longer waits for an answer. Open the thread to see what became of it.";
  }
}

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

export function runCommand(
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
    const now = getShown(thread);
    if (about && (press.shown ?? "") !== now[about]) return refuse(explainOutdated(about, now[about]));
    const { takesText, ifEmpty, text = takesText ? press.text : "" } = command.button;
    if (ifEmpty && !text) return refuse(ifEmpty);
    if (!command.button.sendsTextFirst || !text) return runCommand(command, text, user)(draft, thread);
    const sent = runCommand(agent, text, user)(draft, thread);
    const isLeftToDo = !("refusal" in sent) && command.button.when(thread, 0);
    return isLeftToDo ? runCommand(command, "", user)(draft, thread) : sent;
  };
}

/** Replies advise commands. On a page, each is followed by its button, unless that has the same name. */
export const nameButtons = (reply: string) =>
  reply.replaceAll(/`\/([a-z]+)(?: [^`\n]*)?`/g, (advice, name: string) => {
    if (advice === "`/land stop`") return `${advice} (**Stop**, under Batches)`;
    const { label = name, text } = getCommand(name)?.button ?? {};
    return text !== undefined || label.toLowerCase() === name ? advice : `${advice} (**${label}**)`;
  });
