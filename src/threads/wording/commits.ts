import { splitReport } from "../../text/agent-report.ts";
import { cutMiddle } from "../../text/cut.ts";
import { escapePlainText } from "../../text/markdown/escape.ts";
import { firstLine } from "../../text/words.ts";
import type { Thread } from "../model/documents.ts";
import { paragraphs } from "./format.ts";
import { mergeSubject } from "./merging.ts";
import { getPullTitle, toTitle } from "./pull.ts";

export function buildCommitMessage(thread: Thread, lastMessage: string): string {
  const { title, summary } = splitReport(lastMessage);
  const { origin = "task", text = "" } = (!thread.init && thread.runs.at(-1)?.message) || {};
  const subjects: Partial<Record<string, string>> = {
    merge: thread.merges.unresolved
      ? mergeSubject(thread.base.branch, thread.branch)
      : `Fit in with ${thread.base.branch}`,
    fix: "Fix what failed",
    review: "Address the review",
    ownership: "Keep to the task's own files",
    results: "Bring in the delegated work",
  };
  const asked = subjects[origin] ?? firstLine(text.trim());
  const subject = toTitle(title ?? ((origin !== "task" && asked) || getPullTitle(thread)), title ? 100 : 72);
  return escapePlainText(paragraphs(subject, cutMiddle(summary.trim(), 4000)));
}

/** For one commit that replaces all unpushed ones. It is named after the main work, not after later fixes. */
export function buildSquashMessage(thread: Thread): string {
  const { runs, pushed } = thread;
  const since = runs.findLastIndex(({ from }) => from === pushed);
  const done = runs.slice(Math.max(0, since)).filter(({ outcome }) => outcome === "done");
  // Only the last config of `/init` has passed.
  const run = done.at(thread.init ? -1 : 0);
  const lastMessage = paragraphs(run?.title && `Title: ${run.title}`, run?.summary);
  return buildCommitMessage({ ...thread, runs: runs.slice(0, run?.number) }, lastMessage);
}
