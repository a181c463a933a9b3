import { issueEffect } from "../effect.ts";

/** Has a thread verify the merge of the base that the queue has pushed to its branch. */
export const verifyUpdateEffect = issueEffect<"verify-update">({
  key: ({ thread }) => thread,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "drop",
  run: (job, { thread }) => job.dispatch({ type: "update-kept", thread }),
  giveUp: "silently",
});
