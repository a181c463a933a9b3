import { MAX_QUEUED } from "../threads/issue/transitions.ts";
import { defineThreadCommand, refuse } from "./shared/command.ts";
import { buildMessage } from "./shared/work.ts";

export const ask = defineThreadCommand({
  name: "ask",
  syntax: "<text>",
  summary: "Ask a side question, with the thread's context. The answer is a comment, and no file changes.",
  changesNoCode: true,
  decide(request) {
    const { draft, thread, text } = request;
    if (!text) return refuse("Give the question: `/ask <text>`.");
    if (thread.questions.queue.length >= MAX_QUEUED)
      return refuse("Too many questions are waiting. Ask again when they are answered.");
    thread.questions.queue.push({ ...buildMessage(request, "follow-up"), id: draft.nextId() });
    return {};
  },
});
