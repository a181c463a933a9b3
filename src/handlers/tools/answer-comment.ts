import { z } from "zod";
import { refuse } from "../../commands/shared/command.ts";
import { answerSaved, noSuchComment } from "../../threads/wording/answers.ts";
import { defineTool, nonEmptyText, updateThread } from "./tool.ts";

export const answerComment = defineTool({
  name: "answer_comment",
  description:
    "Answer one inline review comment that you were given. It is posted in that conversation after your work is pushed. A second call for the same comment replaces the answer.",
  input: z.strictObject({
    id: z.int().describe("The id in the comment's heading"),
    changed: z.boolean().describe("true if you changed files for it, else false"),
    answer: nonEmptyText(2000).describe("What you changed, or why not. Name no commit: that is added."),
  }),
  // Comments can also arrive during a run, when its tools are listed already.
  isOffered: ({ kind }) => kind === undefined,
  call: ({ id, changed, answer: text }, caller) =>
    updateThread(caller, caller.self, (_draft, { inlineComments = [] }) => {
      const comment = inlineComments.find((one) => one.id === id);
      if (!comment) return refuse(noSuchComment(id, inlineComments));
      comment.answer = { text, changed };
      return { reply: answerSaved(inlineComments) };
    }),
});
