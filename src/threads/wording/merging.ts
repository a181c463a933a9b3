import { fenced } from "../../text/markdown/escape.ts";
import { describeSettled, type Settlement } from "../../text/settled.ts";
import { formatCount } from "../../text/words.ts";
import type { Thread } from "../model/documents.ts";
import { excerpt, paragraphs, takeFitting } from "./format.ts";
import { fileList, formatHunks, formatOther, mergeCommand, type Other } from "./repository/batch.ts";
import { formatSettled } from "./repository/settled.ts";

const MAX_REMOVED_LENGTH = 4000;

export const HALF_DONE = "The agent has unfinished work. `/resume` finishes it first.";

export const notStackable = (pull: number, why: "missing" | "outside" | "circle") =>
  ({
    missing: `#${pull} is not an open pull request. \`/stack #<number>\` takes one that is.`,
    outside: `#${pull} comes from another repository, so nothing can be based on it. \`/fork\` on it makes a PR that can.`,
    circle: `#${pull} is stacked on this PR, or is this PR. Name another.`,
  })[why];

export const inNativeStack = (pull: number) =>
  `#${pull} is in one of GitHub's own stacks, so its base cannot be changed. Choose Unstack on it, then ask again.`;

export const leftUnmerged = (other: Other) =>
  `This PR conflicts or fails together with ${formatOther(other)}. It is approved or queued, so Coppice leaves it as it is. \`${mergeCommand(other)}\` fixes it.`;

export function cleanlyMerged(other: Other, changed: boolean, settled: Settlement[]): string {
  if (!changed) return `This branch contains all of ${formatOther(other)} already.`;
  const note = settled.length > 0 ? ` Settled the conflicts in ${formatSettled(settled)}.` : "";
  return `Merged ${formatOther(other)} into this branch, with no agent.${note} It is pushed once it has been checked.`;
}

export const stillConflicts = (files: { path: string; hunks: string }[]) =>
  paragraphs(
    `Nothing is pushed yet, because ${fileList(files.map(({ path }) => path))} still conflict${files.length > 1 ? "" : "s"}. Add \`/resolve ours|theirs [path]\` for the rest, or give them to the agent with \`/sync\`.`,
    formatHunks(files),
  );

export const problemWith = (other: Other, conflicts: boolean) =>
  `This PR ${conflicts ? "conflicts" : "fails together"} with ${formatOther(other)}.`;

export const mergedIntoParent = (pull: number, parent: number) =>
  `#${pull} was merged into #${parent}, and has not reached the base yet. Close this issue when #${parent} merges.`;

export const mergeSubject = (other: string | undefined, branch: string) => `Merge ${other} into ${branch}`;

export const withSettledNote = (subject: string, settled: Settlement[]) =>
  paragraphs(
    subject,
    `Settled the conflicts in ${describeSettled(settled, (path) => JSON.stringify(path))}.`,
  );

export const runCiSubject = (base: string) => `Run CI against ${base}`;

export const MERGE_ABORTED = "It aborted the merge, which begins again at its next run.";

export function formatRemovedLines(removed: NonNullable<Thread["merges"]["removedLines"]>): string {
  const parts = removed.map(({ other, path, count: total, lines }) =>
    total === undefined
      ? `${fileList([path])} is not as ${formatOther(other)} made it.`
      : paragraphs(
          `${fileList([path])} loses ${formatCount(total, "line")} that ${formatOther(other)} added${total > lines.length ? ", such as" : ""}:`,
          fenced(lines.join("\n")),
        ),
  );
  const shown = takeFitting(parts, MAX_REMOVED_LENGTH);
  return paragraphs(
    "To fit with what was merged in, the agent removed or rewrote some of it. Check that nothing is lost.",
    ...shown,
    shown.length < parts.length && "More files lose such lines.",
  );
}

// What the agent is told.

export const mergeToFinish = (files: string[]) =>
  `A merge is in progress in your worktree. These conflict: ${files.slice(0, 100).join(", ")}. Resolve them so that both sides' intent is kept and no conflict marker is left. "Ours" is your work, and "theirs" is what is merged in. You may commit the merge; otherwise it is committed for you.`;

export const alreadySettled = (settled: Settlement[]) =>
  settled.length > 0 && `Conflicts in ${formatSettled(settled)} have been settled already, by a fixed rule.`;

export const suspectSettled = (settled: Settlement[]) =>
  `That commit is a merge. Its conflicts in ${formatSettled(settled)} were settled by a fixed rule that does not understand the files, so look there first. Keep what both sides meant.`;

export function describeMerge(
  other: Other,
  facts: { conflicts: { path: string; hunks: string }[]; settled: Settlement[]; diff?: string; log?: string },
): string {
  return paragraphs(
    `${typeof other === "number" ? `Pull request #${other}` : `The branch ${other}`} has been merged into your files, and your work now goes on top of it. Keep what it does.`,
    alreadySettled(facts.settled),
    ...facts.conflicts.slice(0, 20).map(({ path, hunks }) => paragraphs(`### ${path}`, excerpt(hunks, 2000))),
    facts.log && paragraphs("The checks fail on the two together:", fenced(facts.log)),
    facts.diff &&
      paragraphs(
        typeof other === "number" ? "Its changes:" : "What it changed in those files:",
        excerpt(facts.diff, 30_000),
      ),
  );
}
