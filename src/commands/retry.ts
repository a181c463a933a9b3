import { addToMessage } from "../threads/issue/directions.ts";
import { enqueue, releaseHold, resume, unblock, waitingMessage } from "../threads/issue/transitions.ts";
import { activeRun, isMerged } from "../threads/model/state.ts";
import { FRESH_BUT_SHARED } from "../threads/wording/notices.ts";
import { parseArguments } from "./shared/arguments.ts";
import { defineThreadCommand, refuse } from "./shared/command.ts";
import { buildMessage, prepareForWork, replyIfQueued } from "./shared/work.ts";

export const retry = defineThreadCommand({
  name: "retry",
  syntax: "[harness[:model]] [--fresh] [text]",
  summary:
    "Run again on the same PR, with failing logs and unresolved review comments. `--fresh` starts a new conversation from the base's files.",
  button: {
    label: "Retry",
    takesText: true,
    when: (thread) => !isMerged(thread) && !activeRun(thread) && (thread.runs.length > 0 || !!thread.hold),
  },
  decide(request) {
    const { draft, thread, actor, harnessNames, replyTo } = request;
    const args = parseArguments(request.text, { flags: { fresh: undefined }, harnessNames });
    if ("refusal" in args) return args;
    const [agent, another] = args.agents;
    if (another) return refuse("A retry has one harness. `/fork` tries several side by side.");
    const fresh = args.flags.has("fresh") || undefined;
    if (fresh && thread.hasPersonsWork) return refuse(FRESH_BUT_SHARED);
    const refusal = prepareForWork(draft, thread);
    if (refusal) return refusal;

    // A retry reads from GitHub which of them are still open.
    thread.findings = undefined;
    const message = { ...buildMessage(request, "retry"), text: args.text };
    const waiting = waitingMessage(thread);
    if (fresh || !thread.hold) unblock(thread);
    if (fresh) thread.queue = thread.queue.filter((queued) => queued !== waiting);
    const pending = (thread.hold ?? thread.waits.blocked) ? (thread.unfinished ?? thread.queue[0]) : waiting;
    if (pending && !fresh) {
      // What failed or was stopped is tried again, with whatever this comment adds.
      addToMessage(thread, pending, message);
      Object.assign(pending, { by: actor.login, retried: true, agent: agent ?? pending.agent });
      pending.replyTo ??= replyTo;
      resume(draft, thread, actor.login);
      return {};
    }
    if ((thread.hold ?? thread.waits.blocked) && fresh) {
      thread.publishing.pending = undefined;
      thread.queue = thread.queue.filter(({ origin }) => origin !== "task");
    }
    releaseHold(thread);
    enqueue(draft, thread, { ...message, agent, fresh });
    return replyIfQueued(thread);
  },
});
