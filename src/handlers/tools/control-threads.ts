import { z } from "zod";
import { agent } from "../../commands/agent.ts";
import { asAgent } from "../../commands/shared/changes.ts";
import type { Command } from "../../commands/shared/command.ts";
import { fork } from "../../commands/fork.ts";
import { queue } from "../../commands/queue.ts";
import { settle } from "../../commands/settle.ts";
import { steer } from "../../commands/steer.ts";
import { stop } from "../../commands/stop.ts";
import { agentChoice } from "../../config/schema/harnesses.ts";
import { chooseHarness } from "../../threads/issue/harnesses.ts";
import { getThread } from "../../threads/model/state.ts";
import { awaitResult, isLocal, isSameRef } from "../../threads/issue/waits.ts";
import { findControlledThread, threadName } from "./find-thread.ts";
import { type Caller, updateThread, defineTool, nonEmptyText } from "./tool.ts";

const messageText = nonEmptyText(20_000);

/** Keeps the text from being read as a command's flags, or as a harness. */
const asText = (text: string) => `-- ${text}`;

/** With `reports`, a child's next result is returned to the caller. */
async function sendCommand(caller: Caller, name: string, command: Command, text: string, reports = false) {
  const target = await findControlledThread(caller, name);
  if ("refusal" in target) return target;
  const actor = { login: caller.by, writer: true, agent: caller.thread.id };
  const applyCommand = asAgent(command, text, actor, await caller.harnessNames());
  const parent = target.thread.delegation?.by.at(-1);
  let { ref } = target;
  const answer = await updateThread(caller, target.ref, (draft, thread) => {
    const known = draft.issue.threads.length;
    const result = applyCommand(draft, thread);
    ref = { ...target.ref, thread: draft.issue.threads[known]?.id ?? thread.id };
    return result;
  });
  if ("refusal" in answer || !reports || !parent || !isSameRef(parent, caller.self)) return answer;
  await updateThread(caller, caller.self, (draft, thread) => {
    awaitResult(thread, ref);
    if (!isLocal(draft.issue, ref) && !getThread(target.issue, ref.thread)) thread.delegated?.push(ref);
    return {};
  });
  return answer;
}

export const messageThread = defineTool({
  name: "message_thread",
  description:
    "Give a thread's agent a follow-up, or answer its question. It waits in the queue if that agent is busy.",
  needsDelegation: true,
  input: z.strictObject({
    thread: threadName,
    text: messageText,
    steer: z.boolean().default(false).describe("Put it into the running turn"),
  }),
  call: (input, caller) =>
    sendCommand(
      caller,
      input.thread,
      input.steer ? steer : agent,
      input.steer ? input.text : asText(input.text),
      true,
    ),
});

export const interruptThread = defineTool({
  name: "interrupt_thread",
  description: "Stop a thread's agent and keep its work. message_thread starts it again.",
  needsDelegation: true,
  input: z.strictObject({ thread: threadName }),
  call: (input, caller) => sendCommand(caller, input.thread, stop, ""),
});

export const forkThread = defineTool({
  name: "fork_thread",
  description: "Try an alternative from where a thread stands, with its context, in a worktree of its own.",
  needsDelegation: true,
  input: z.strictObject({
    thread: threadName,
    text: messageText.describe("What to do differently"),
    harness: agentChoice.optional().describe("Such as codex or codex:MODEL; the source's if left out"),
  }),
  async call({ thread, text, harness = "" }, caller) {
    const choice = harness ? chooseHarness(harness.split(":")[0], await caller.harnessNames()) : undefined;
    if (choice && "problem" in choice) return { refusal: choice.problem };
    return sendCommand(caller, thread, fork, `${harness} ${asText(text)}`, true);
  },
});

export const settleThread = defineTool({
  name: "settle_thread",
  description: "End a thread: nothing more runs for it. Its work and its pull request stay as they are.",
  needsDelegation: true,
  input: z.strictObject({ thread: threadName }),
  call: (input, caller) => sendCommand(caller, input.thread, settle, ""),
});

export const editQueue = defineTool({
  name: "edit_queue",
  description: "Change the messages that wait for a thread. read_thread shows them with their positions.",
  needsDelegation: true,
  input: z.strictObject({
    thread: threadName,
    action: z.enum(["edit", "move", "drop", "steer"]).describe("edit, move, drop or steer"),
    position: z.int().min(1),
    text: messageText.optional().describe("For edit"),
    to: z.int().min(1).optional().describe("For move"),
  }),
  async call({ thread, action, position, text, to }, caller) {
    const rest = action === "edit" ? text : to;
    if (!rest && (action === "edit" || action === "move"))
      return { refusal: `To ${action} a message, give \`${action === "edit" ? "text" : "to"}\`.` };
    return sendCommand(caller, thread, queue, `${action} ${position} ${rest ?? ""}`);
  },
});
