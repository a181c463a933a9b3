import { withoutMarkup } from "../terminal/markdown.ts";
import type { Row, Style } from "../terminal/screen.ts";
import type { Demo } from "./run-demo.ts";
import { getShortReason, type Thread, parseThreads } from "./status-comment.ts";

const STYLES: Record<string, Style> = {
  queued: "dim",
  working: "cyan",
  blocked: "dim",
  "needs-you": "yellow",
  "in-review": "green",
  settled: "dim",
};

/** Shows the issues' status comments as they change, until `isDone`. Throws if Coppice refuses an issue. */
export function followThreads(
  { screen, maintainer, until }: Demo,
  issues: number[],
  what: string,
  isDone: (threads: Thread[]) => boolean | Promise<boolean>,
): Promise<Thread[]> {
  return until(what, async () => {
    const comments = await Promise.all(issues.map((number) => maintainer.readComments(number)));
    // A question or a plan can come before the first status comment.
    const refusal = comments
      .find(({ status }) => !status)
      ?.notices.find((text) => !/Thread `|A plan of \d/.test(text));
    if (refusal) throw new Error(`Coppice did not take an issue: ${withoutMarkup(refusal)}`);
    const threads = comments.flatMap(({ status }) => parseThreads(status ?? ""));
    screen.progress(threads.map(toRow));
    return comments.every(({ status }) => status) && (await isDone(threads)) && threads;
  });
}

function toRow(thread: Thread): Row {
  const { id, state, pull, task, together, activity, time } = thread;
  const batchStatus = state === "in-review" && together ? ` ${together}.` : "";
  const progress = activity?.replace(/^- /, "") ?? getShortReason(thread) + batchStatus;
  const subject = [task, pull !== undefined && `PR #${pull}`].filter(Boolean).join(", ");
  return {
    name: id,
    state,
    style: STYLES[state] ?? "red",
    detail: subject ? `${subject}: ${progress}` : progress,
    clock: time ?? "",
  };
}
