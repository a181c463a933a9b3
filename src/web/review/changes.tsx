import type { Thread } from "../../threads/model/documents.ts";
import { getFamily } from "../../threads/model/state.ts";
import { type CommitRange, getBranchRange, getRunRange, getSavedRange } from "../../threads/views/diffs.ts";
import { notFound, threadPath } from "../context.ts";
import type { ThreadView } from "../thread/view.tsx";
import { Choices, Commit, Empty } from "../parts/basics.tsx";
import { Files, FilesSideBySide } from "./files.tsx";
import { createHighlighter } from "./highlight.ts";
import { requestDiff } from "./read-diff.ts";

/** The diff that the address asks for. */
export interface Selection {
  range?: CommitRange;
  /** The query that selects the range. Empty for the whole branch. */
  query: string;
  /** Show this file alone. */
  file?: string;
  /** The alternative to show beside it. */
  beside?: { thread: Thread; range: CommitRange };
}

export function readSelection({ c, issue, thread, run }: ThreadView): Selection {
  const { file, beside: id, saved } = c.req.query();
  if (run) return { range: getRunRange(run), query: `run=${run.number}`, file };
  if (saved !== undefined) return { range: getSavedRange(thread), query: "saved", file };
  if (id === undefined) return { range: getBranchRange(thread), query: "", file };
  const other = getFamily(issue, thread).find((one) => one.id === id && one !== thread);
  const range = other && getBranchRange(other);
  if (!range) throw notFound();
  return { range: getBranchRange(thread), query: "", beside: { thread: other, range } };
}

/** Changes whenever the page would show other commits. */
export const identifySelection = ({ range, beside }: Selection) =>
  `diff ${[range, beside?.range].flatMap((one) => (one ? [one.from, one.to] : [])).join(" ")}`;

function toAddress(path: string, query: string, file?: string): string {
  const parts = [query, file !== undefined && `file=${encodeURIComponent(file)}`].filter(Boolean);
  return `${path}/diff${parts.length > 0 ? `?${parts.join("&")}` : ""}`;
}

export function DiffChoices({
  view: { thread, path },
  selection,
}: {
  view: ThreadView;
  selection: Selection;
}) {
  const runs = thread.runs.filter(({ work }) => work);
  const hasUnpushed = selection.query === "saved" || getSavedRange(thread)?.to !== getBranchRange(thread)?.to;
  const choices = [
    { label: "Whole branch", query: "" },
    ...(hasUnpushed ? [{ label: "With unpushed work", query: "saved" }] : []),
    ...runs.map(({ number }) => ({ label: `Run ${number}`, query: `run=${number}` })),
  ].map(({ label, query }) => ({
    label,
    href: `${toAddress(path, query)}#changes`,
    chosen: query === selection.query && !selection.beside,
  }));
  return <Choices name="Diffs" choices={choices} />;
}

/** `isComplete` is false while there is something to wait for. */
export async function renderChanges(view: ThreadView, { range, query, file, beside }: Selection) {
  const { c, issue, thread, path } = view;
  const say = (text: string, isComplete: boolean) => ({ content: <Empty>{text}</Empty>, isComplete });
  if (!range) return say("No work is saved yet. A run's diff shows when it ends.", false);

  const wanted = [{ thread, range }, ...(beside ? [beside] : [])];
  const diffs = await Promise.all(
    wanted.map((one) => requestDiff(c, issue.key, { ...one.range, path: file })),
  );
  if (diffs.includes(undefined)) return say("Waiting for a worker to make the diff…", false);
  const made = diffs.flatMap((diff) => (diff && "files" in diff ? diff : []));
  const [own] = made;
  if (!own || made.length < wanted.length)
    return say("These commits are no longer kept, here or on GitHub.", true);
  if (made.every(({ files }) => files.length === 0))
    return say(file === undefined ? "No file is changed." : `This diff does not change ${file}.`, true);

  const highlight = await createHighlighter();
  const sides = wanted.map(({ thread: { id } }, index) => ({
    thread: id,
    files: made[index]?.files ?? [],
    highlight,
    linkTo: (name: string) => `${toAddress(threadPath(issue.key.repo, id), query, name)}#changes`,
  }));
  const content = beside ? (
    <FilesSideBySide sides={sides} />
  ) : (
    <>
      <p class="quiet">
        From <Commit id={range.from} /> to <Commit id={range.to} />.{" "}
        {file !== undefined && <a href={`${toAddress(path, query)}#changes`}>Show all files</a>}
      </p>
      <Files {...own} highlight={highlight} linkTo={file === undefined ? sides[0]?.linkTo : undefined} />
    </>
  );
  return { content, isComplete: true };
}
