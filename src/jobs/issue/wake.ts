import { issueEffect } from "../effect.ts";

/** A timer: tells a thread that the time it was waiting for has come. */
export const wakeEffect = issueEffect<"wake">({
  key: ({ thread }) => thread,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "run",
  run: (job, { thread }) => job.dispatch({ type: "hold-expired", thread }),
  giveUp: "silently",
});
