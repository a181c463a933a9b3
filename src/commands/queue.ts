import { code, escapeInline } from "../text/markdown/escape.ts";
import { didYouMean } from "../text/nearest.ts";
import { truncate } from "../text/words.ts";
import { reword, withdraw } from "../threads/issue/directions.ts";
import { resume, waitingMessage } from "../threads/issue/transitions.ts";
import type { Message, Thread } from "../threads/model/documents.ts";
import { getSender, sentBy } from "../threads/model/senders.ts";
import { activeRun, getNextAction } from "../threads/model/state.ts";
import { formatAgent, paragraphs } from "../threads/wording/format.ts";
import { firstWord } from "./shared/arguments.ts";
import { defineThreadCommand, refuse } from "./shared/command.ts";

const VERBS = ["edit", "move", "drop", "steer"];
const USAGE = "`/queue edit <n> <text>`, `/queue move <n> <to>`, `/queue drop <n>` or `/queue steer <n>`";

export const queue = defineThreadCommand({
  name: "queue",
  syntax: "[edit <n> <text> | move <n> <to> | drop <n> | steer <n>]",
  summary: "See and change the messages that wait.",
  changesNoCode: true,
  forAgents: true,
  decide({ draft, thread, text, actor }) {
    const [word, afterVerb] = firstWord(text);
    const verb = word.toLowerCase();
    if (!verb) return { reply: formatQueue(thread) };
    if (!VERBS.includes(verb)) {
      const advice = didYouMean(verb, VERBS, "/queue ") ?? `Use ${USAGE}.`;
      return refuse(`\`/queue\` cannot ${code(word)}. ${advice}`);
    }
    const [position, rest] = firstWord(afterVerb);
    const index = parsePosition(thread, position);
    const message = thread.queue[index];
    if (!message) return refuse(noSuchMessage(thread, position));

    const [to] = firstWord(rest.replace(/^to\s/i, ""));
    const target = parsePosition(thread, to);
    const changesFirst = index === 0 || (verb === "move" && target === 0);
    if (verb !== "edit" && changesFirst && waitingMessage(thread) === thread.queue[0])
      return refuse("Message 1 is unfinished, and waits. `/resume` goes on with it now.");
    if (verb === "edit") {
      if (!rest) return refuse(`Give the new text: \`/queue edit ${position} <text>\`.`);
      reword(thread, message, { ...sentBy(actor), text: rest });
    } else if (verb === "move") {
      if (!thread.queue[target]) return refuse(noSuchMessage(thread, to));
      thread.queue.splice(target, 0, ...thread.queue.splice(index, 1));
    } else if (verb === "steer") {
      const run = activeRun(thread);
      if (!run || thread.hold)
        return refuse(`The agent is not running. \`/queue move ${position} 1\` makes it the next.`);
      if (message.agent || message.fresh || message.neededWork || message.merge) {
        return refuse(
          `That message needs a run of its own. \`/queue move ${position} 1\` makes it the next.`,
        );
      }
      run.steering.push(...thread.queue.splice(index, 1));
    } else {
      thread.queue.splice(index, 1);
      withdraw(thread, message);
      if (getNextAction({ ...thread, waits: {} }) === "idle") {
        if (thread.pull?.state !== "open" && thread.kind !== "home")
          return refuse("That is all that this thread has to do. `/settle` ends it.");
        resume(draft, thread, actor.login);
      }
    }
    return { reply: formatQueue(thread) };
  },
});

const parsePosition = (thread: Thread, position: string) =>
  /^\d+$/.test(position) ? Number(position) - 1 : thread.queue.length;

function noSuchMessage({ queue: { length } }: Thread, position: string): string {
  if (length === 0) return "No message is waiting. `/agent <text>` adds one.";
  const range = length === 1 ? "The only message is 1" : `The messages are 1 to ${length}`;
  return `${position ? `There is no message ${code(position)}. ` : ""}${range}; use ${USAGE}.`;
}

function formatMessage(thread: Thread, message: Message, index: number): string {
  const { origin, text, agent } = message;
  const shown = truncate(text, 200);
  return `${index + 1}. ${origin} from ${escapeInline(getSender(thread, message))}${agent ? `, with ${formatAgent(agent)}` : ""}${shown ? `: ${escapeInline(shown)}` : ""}`;
}

function formatQueue(thread: Thread): string {
  const { id, queue: messages } = thread;
  if (messages.length === 0) return `No message is waiting for thread \`${id}\`.`;
  return paragraphs(
    `Waiting for thread \`${id}\`:`,
    messages.map((message, index) => formatMessage(thread, message, index)).join("\n"),
  );
}
