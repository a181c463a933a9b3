import type { Child } from "hono/jsx";
import { formatCount } from "../../text/words.ts";
import { type DiffFile, getFoldReason } from "../../threads/views/diffs.ts";
import { type Hunk, parsePatch, type PatchLine } from "../../threads/views/patch.ts";
import { revealUnseen } from "../readable.ts";
import type { Highlight, Token } from "./highlight.ts";

/** A longer list of files starts folded, so that the first file is still near. */
const MAX_UNFOLDED_LIST = 20;
const SIGNS = { added: "+", removed: "-", same: " ", note: " " };

export interface FileOptions {
  highlight: Highlight;
  /** The page that has this file alone. Absent on that page. */
  linkTo?: (path: string) => string;
}

export const Counts = ({ lines }: Pick<DiffFile, "lines">) => (
  <span class="counts">
    {lines ? (
      <>
        <span class="plus">+{lines.added}</span> <span class="minus">−{lines.removed}</span>
      </>
    ) : (
      <span class="quiet">binary</span>
    )}
  </span>
);

function Line({ line: { kind, text, before, after }, tokens }: { line: PatchLine; tokens?: Token[] }) {
  return (
    <div class={kind === "note" ? "remark" : kind} data-before={before} data-after={after}>
      <span class="sign">{SIGNS[kind]}</span>
      <span>
        {tokens?.map((one) => (one.kind ? <span class={one.kind}>{one.text}</span> : one.text)) ?? text}
      </span>
    </div>
  );
}

function Hunks({ hunks, tokens }: { hunks: Hunk[]; tokens?: Map<PatchLine, Token[]> }) {
  return (
    <div class="patch">
      {hunks.map(({ header, lines }) => (
        <>
          <div class="hunk">{header}</div>
          {lines.map((line) => (
            <Line line={line} tokens={tokens?.get(line)} />
          ))}
        </>
      ))}
    </div>
  );
}

function explainNoLines({ lines, status }: DiffFile): string {
  if (!lines) return "A binary file, so there are no lines to show.";
  return status === "added" || status === "deleted" ? "An empty file." : "Its content is the same.";
}

export function File({ id, file, highlight, linkTo }: FileOptions & { id: string; file: DiffFile }) {
  const { path, from, status, patch } = file;
  const { hunks, mode, missing } = parsePatch(file);
  const fold = getFoldReason(file);
  let note: Child;
  if (patch === undefined && linkTo && missing > 0)
    note = (
      <>
        This page has no room for it. <a href={linkTo(path)}>Show {path} on a page of its own</a>
      </>
    );
  else if (missing > 0)
    note = `${formatCount(missing, "changed line")} cannot be shown here. Fetch the branch to read the rest.`;
  else if (hunks.length === 0) note = explainNoLines(file);
  const marks = [
    status === "modified" ? undefined : from ? `renamed from ${revealUnseen(from)}` : status,
    mode,
    fold,
  ];
  return (
    <details id={id} class="card file" open={!fold || !linkTo}>
      <summary>
        <span class="path">{revealUnseen(path)}</span>{" "}
        <span class="quiet">{marks.filter(Boolean).join(" · ")}</span> <Counts lines={file.lines} />
      </summary>
      {hunks.length > 0 && (
        <Hunks hunks={hunks} tokens={file.isLockfile ? undefined : highlight(path, hunks)} />
      )}
      {note && <p class="quiet">{note}</p>}
    </details>
  );
}

export function Files({
  files,
  unlisted,
  ...options
}: FileOptions & { files: DiffFile[]; unlisted: number }) {
  const sum = (side: "added" | "removed") =>
    files.reduce((total, { lines }) => total + (lines?.[side] ?? 0), 0);
  return (
    <>
      {files.length > 1 && (
        <details id="file-list" class="card file" open={files.length <= MAX_UNFOLDED_LIST}>
          <summary>
            <strong>{formatCount(files.length + unlisted, "file")}</strong>{" "}
            <Counts lines={{ added: sum("added"), removed: sum("removed") }} />
          </summary>
          <ul class="file-list" aria-label="Changed files">
            {files.map((file, index) => (
              <li>
                <a class="path" href={`#file-${index}`}>
                  {revealUnseen(file.path)}
                </a>{" "}
                <span class="quiet">
                  {getFoldReason(file) ?? (file.status !== "modified" && file.status)}
                </span>{" "}
                <Counts lines={file.lines} />
              </li>
            ))}
          </ul>
        </details>
      )}
      {unlisted > 0 && (
        <p class="note refused">
          Only the first {files.length} files are listed and counted. Fetch the branch to read the other{" "}
          {unlisted}.
        </p>
      )}
      {files.map((file, index) => (
        <File id={`file-${index}`} file={file} {...options} />
      ))}
    </>
  );
}

export interface Side extends FileOptions {
  thread: string;
  files: DiffFile[];
}

/** The changes of two alternatives, file beside file. */
export function FilesSideBySide({ sides }: { sides: Side[] }) {
  const byPath = sides.map(({ files }) => new Map(files.map((file) => [file.path, file])));
  const paths = [...new Set(byPath.flatMap((files) => [...files.keys()]))].toSorted();
  return (
    <>
      {paths.map((path, index) => (
        <div class="halves">
          {sides.map(({ thread, highlight, linkTo }, side) => {
            const file = byPath[side]?.get(path);
            return (
              <div class="side" role="group" aria-label={`${path} in ${thread}`}>
                <p class="id">{thread}</p>
                {file ? (
                  <File id={`file-${thread}-${index}`} file={file} highlight={highlight} linkTo={linkTo} />
                ) : (
                  <p class="empty">It does not change {path}.</p>
                )}
              </div>
            );
          })}
        </div>
      ))}
    </>
  );
}
