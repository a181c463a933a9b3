import { code, escapeInline, fenced } from "../../text/markdown/escape.ts";
import { bullets, codeList, paragraphs, withRest } from "./format.ts";

const MAX_LISTED = 10;

interface MissingItem {
  kind: "submodule" | "lfs";
  path: string;
  why: string;
}

function formatMissing(missing: MissingItem[], name = (path: string) => path, reason = (why: string) => why) {
  const lines = missing
    .slice(0, MAX_LISTED)
    .map(
      ({ kind, path, why }) =>
        `The ${kind === "lfs" ? "Git LFS file" : "submodule"} ${name(path)}: ${reason(why)}.`,
    );
  return bullets(withRest(lines, missing.length, (rest) => `${rest} more.`));
}

export const checkoutIncomplete = (missing: MissingItem[]) =>
  paragraphs(
    "The checkout is incomplete, so the agent did not start. This could not be fetched:",
    formatMissing(missing, code, escapeInline),
    missing.some(({ kind }) => kind === "submodule") &&
      "To go without a submodule, give it `update = none` in `.gitmodules` on the default branch.",
    missing.some(({ kind }) => kind === "lfs") &&
      "`git lfs push --all origin`, in a clone that has the files, uploads what the server lacks. To go without a file, name it in `lfs.fetchexclude` of `.lfsconfig` on the default branch.",
  );

/** Plain text, for a log or an agent. */
export const notFetched = (missing: MissingItem[]) =>
  missing.length > 0 ? `Not in this checkout:\n${formatMissing(missing)}` : undefined;

export const INCLUDED_FILES_WITHHELD =
  "The files of .worktreeinclude are not in this checkout, because it holds code from outside the repository.";

export const ABOUT_SUBMODULES =
  "The submodules are checked out. You may move one to another commit of its own repository, with `git checkout` in its folder. Edits and commits inside one cannot be part of the pull request.";

export function includedMissing(folder: string, names: string[]): string {
  return `\`.worktreeinclude\` names ${codeList(names.slice(0, MAX_LISTED))}, which the folder ${code(folder)} in Coppice's data folder lacks. The work goes on without. Whoever runs Coppice can add what is missing there.`;
}

export function includedRefused(folder: string, why: "another-repository" | "too-large"): string {
  const start = `The work goes on without the files of \`.worktreeinclude\`, because the folder ${code(folder)} in Coppice's data folder`;
  return why === "too-large"
    ? `${start} has more than 1,000 files or 50 MB that match. Narrow the patterns.`
    : `${start} was made for an earlier repository of this name. If its files are meant for this one, whoever runs Coppice can delete \`.repository-id\` there.`;
}

export function submoduleEdited(edit: { path: string; commit: string; patch: string; whole: boolean }) {
  const { path, commit, patch, whole } = edit;
  return paragraphs(
    `The agent changed files inside the submodule ${code(path)}. They belong to another repository, so they are not part of this work and were not verified.`,
    whole
      ? `To keep them, apply this patch to ${commit} there, and then ask for the submodule to be moved.`
      : "They do not fit here in full, and stay in the thread's worktree only for as long as it lasts.",
    patch !== "" && fenced(patch),
  );
}
