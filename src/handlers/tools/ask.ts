import { z } from "zod";
import { QUESTION_ACCEPTED } from "../../threads/wording/questions.ts";
import { defineTool, nonEmptyText } from "./tool.ts";

export const ask = defineTool({
  name: "ask",
  description:
    "Ask a person, when only they can decide and a wrong guess would waste the work. End your turn afterwards; you go on with their answer, which may take hours.",
  input: z.strictObject({
    question: nonEmptyText(10_000).describe("In full, with the choices that you see"),
  }),
  async call({ question }, { issue, thread, dispatch }) {
    await dispatch(issue.key, { type: "asked", thread: thread.id, question });
    return { reply: QUESTION_ACCEPTED };
  },
});
