import { code } from "../../text/markdown/escape.ts";
import { shortSha } from "../../text/words.ts";
import { paragraphs } from "./format.ts";

const purged = (base: string, commit: string) =>
  `commit ${shortSha(commit)}, which a forced push took out of ${code(base)}`;

export const containsPurgedCommit = (pull: number, base: string, commit: string) =>
  `#${pull} contains ${purged(base, commit)}, and merging it would put that back. On an agent's PR, \`/sync\` moves the later changes to a new PR. By hand, ${code(`git rebase --onto origin/${base} ${shortSha(commit)}`)} keeps only the commits after it. If it is meant to come back, merge the PR yourself.`;

export const cannotMove = (base: string, commit: string) =>
  `The work builds on ${purged(base, commit)}, and conflicts with ${code(base)} as it is now. Nothing was pushed. \`/retry --fresh\` starts again from the new ${code(base)}.`;

export const movedOffPurgedCommit = (
  thread: string,
  base: string,
  moved: { purged: string; work?: unknown },
  old?: { branch: string },
) =>
  paragraphs(
    `Thread \`${thread}\` began on ${purged(base, moved.purged)}. ${moved.work ? `Its changes were moved onto the new ${code(base)}, as one commit.` : `It starts again from the new ${code(base)}.`}`,
    old &&
      `A new PR takes the place of this one. The branch ${code(old.branch)} still contains that commit, so you may want to delete it. Any PR that was stacked on it is pointed at ${code(base)}, and needs the same.`,
  );

export const baseReplaced = (thread: string, from: string, to: string) =>
  `The base of thread \`${thread}\`, ${code(from)}, no longer exists. ${code(to)} contains its commits, and is the base now.`;

export const baseDeleted = (base: string) =>
  `The base branch ${code(base)} was deleted, so no PR can be opened. The work is kept. Restore the branch, and \`/resume\` goes on.`;

export const adoptedPull = (thread: string) =>
  `Coppice was restored from a backup that does not have this PR. Thread \`${thread}\` goes on from it as it is now. Give again any command that was not carried out.`;

export const issueGone = (issue: number) =>
  `#${issue} was transferred or deleted. This PR stays open and takes commands as before, but Coppice will not close that issue.`;

export const noThreadWithoutIssue = (issue: number) =>
  `#${issue} was transferred or deleted, so no new thread can start for it. Open a new issue here.`;
