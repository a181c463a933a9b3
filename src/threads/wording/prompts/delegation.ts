import { formatHeadline } from "../../../checks/verdict.ts";
import { cutMiddle } from "../../../text/cut.ts";
import { firstLine } from "../../../text/words.ts";
import type { Thread, ThreadRef } from "../../model/documents.ts";
import { getSettleReason, getState, lastFinishedRun } from "../../model/state.ts";
import { paragraphs } from "../format.ts";

// What agents are told of other threads.

const MAX_SUMMARY_BYTES = 4000;

/** A thread of another repository is `owner/name#12-a`. */
export const formatThreadRef = ({ thread, repository }: Omit<ThreadRef, "repo">) =>
  repository ? `${repository}#${thread}` : thread;

export const getThreadName = ({ name, task }: Thread) => name ?? task.title;

function describeCommits({ kind, work, runs: [first], delegation }: Thread): string | undefined {
  if (kind !== "child" || !work || !first) return undefined;
  const from = delegation?.from ?? first.from;
  if (work.files === from) return "It changed no files.";
  if (work.files === work.head && !delegation?.fromSnapshot)
    return `Its commits are in your repository. \`git merge ${work.head}\` brings them in.`;
  const state =
    work.files === work.head ? "It began from your files as they then stood" : "Its work is half done";
  return `${state}. \`git add --all && git diff --binary ${from} ${work.files} | git apply --3way\` brings in its changes.`;
}

/** `local`: the reader is in the same issue, and so can read a child's commits. */
export function formatResult(thread: Thread, ref: ThreadRef, local: boolean): string {
  const { hold, pull } = thread;
  const { verdict } = thread.checks;
  const run = lastFinishedRun(thread);
  const why = getSettleReason(thread);
  const state = why === "returned" ? "finished" : why ? `settled (${why})` : getState(thread);
  const reason =
    hold && "reason" in hold && hold.reason !== run?.summary ? firstLine(hold.reason) : undefined;
  return paragraphs(
    `### Thread ${formatThreadRef(ref)} (${getThreadName(thread)}): ${state}`,
    reason,
    run?.summary && cutMiddle(run.summary, MAX_SUMMARY_BYTES),
    pull &&
      `Its pull request ${ref.repository ?? ""}#${pull.number} is ${pull.state}.${verdict ? ` ${formatHeadline(verdict)}.` : ""}`,
    local && describeCommits(thread),
  );
}

/** Removes the closing advice about slash commands, which an agent cannot type. */
export const withoutCommands = (text: string) =>
  text
    .replace(/(?<=”) `\/[a-z][^]*$/, "")
    .replace(/[.;]\s[^.;]*`\/[a-z][^]*$/, ".")
    .replace(/^`\/[a-z][^]*$/, "");

export const WAIT_ACCEPTED =
  "End your turn now, with no further work. Your files are kept, and you go on with all the results once they are in.";
export const NOT_WAITING =
  "You were told to go on without waiting. Results that come later reach you as a message.";
export const saidMeanwhile = (by: string, text: string) =>
  paragraphs(`What you waited for is not finished yet, but ${by} says:`, text);
export const delegatedAs = (name: string) =>
  `Delegated as thread ${name}. Its result reaches you as a message. If you need it before you can finish, call \`wait\`.`;
