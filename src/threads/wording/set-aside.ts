import { code } from "../../text/markdown/escape.ts";
import type { SetAsideWork } from "../model/documents.ts";
import { bullets, paragraphs, takeFitting, withRest } from "./format.ts";
import { fileList } from "./repository/batch.ts";

const MAX_LIST_LENGTH = 3000;

function formatItem({ kind, name, paths }: SetAsideWork): string {
  const files = paths.length > 0 ? `, which changes ${fileList(paths)}` : "";
  return {
    stash: `The stash ${code(name)}${files}.`,
    branch: `The branch ${code(name)}${files}.`,
    reset: `A \`git reset\` that would undo commits of the base, in ${fileList(paths)}. Those commits are kept.`,
  }[kind];
}

function formatItems(aside: SetAsideWork[]): string {
  const lines = takeFitting(aside.map(formatItem), MAX_LIST_LENGTH, "- ".length);
  return bullets(withRest(lines, aside.length, (rest) => `${rest} more.`));
}

export const leftAside = (aside: SetAsideWork[]) =>
  paragraphs(
    "The agent left this aside, so it was not pushed:",
    formatItems(aside),
    "`/agent <text>` can have it brought in, or dropped.",
  );

/** For the agent. */
export function setAsideReminder(aside: SetAsideWork[]): string {
  const has = (kind: SetAsideWork["kind"]) => aside.some((one) => one.kind === kind);
  const resets = aside.filter(({ kind }) => kind === "reset").map(({ name }) => code(name));
  return paragraphs(
    "You ended your turn with changes that are not on your branch. The rest is committed, and your branch is checked out. Nothing is pushed yet. This would be left out:",
    formatItems(aside),
    has("stash") && "Bring back a stash that belongs to the work with `git stash pop`, and drop the others.",
    has("branch") &&
      "Bring in a branch that belongs to the work with `git cherry-pick` of its commits, and delete the others. One named `set-aside-…` holds what you left on no branch or in another worktree (remove that too), older versions of files that you had not committed, or files that were still there after a commit of yours deleted them.",
    has("reset") &&
      `A reset cannot take commits out of the base. If you meant to undo some, use \`git revert\`. Your files as you left them are on ${resets.join(", ")}: take from there what is missing, and delete it.`,
    "Commit what you bring in. Then give your whole summary again, since it replaces the last one.",
  );
}
