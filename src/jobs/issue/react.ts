import { react } from "../../github/issues/comments.ts";
import { issueEffect } from "../effect.ts";

/** Puts a reaction on the comment or review that held a command. */
export const reactEffect = issueEffect<"react">({
  key: ({ id }) => id,
  queue: "short",
  priority: "urgent",
  writes: "urgent",
  tries: 24,
  withoutAccess: "drop",
  run: async (job, { to, content }) => react(await job.repository(), to, content),
  giveUp: "silently",
});
