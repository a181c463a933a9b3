// Reads the patch that git prints for one file.

import type { DiffFile } from "./diffs.ts";

export interface PatchLine {
  /** `note` is git's remark on the line before, such as that it has no line end. */
  kind: "added" | "removed" | "same" | "note";
  text: string;
  /** Its numbers in the file before and after the change. */
  before?: number;
  after?: number;
}

export interface Hunk {
  header: string;
  lines: PatchLine[];
}

const HUNK_HEADER = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@/;
const MODE = /^(?:new mode|new file mode) (\d+)$/m;
const MODES: Record<string, string> = { "100755": "executable", "120000": "link", "160000": "submodule" };

/** Where a file and a folder swap places, git also prints the files in the folder. */
function selectOwnParts(patch: string, status: DiffFile["status"]): string[] {
  const parts = patch.split(/(?<=\n)(?=diff --git )/);
  const mark = { added: "\nnew file mode ", deleted: "\ndeleted file mode ", renamed: "\nrename to " };
  return status === "modified" ? parts : parts.filter((part) => part.includes(mark[status])).slice(0, 1);
}

function parseHunks(part: string): Hunk[] {
  const hunks: Hunk[] = [];
  let [before, after] = [0, 0];
  for (const line of part.split("\n")) {
    const start = HUNK_HEADER.exec(line);
    const lines = hunks.at(-1)?.lines;
    const text = line.slice(1);
    if (start) {
      [before, after] = [Number(start[1]), Number(start[2])];
      hunks.push({ header: line.trimEnd(), lines: [] });
    } else if (line.startsWith("+")) lines?.push({ kind: "added", text, after: after++ });
    else if (line.startsWith("-")) lines?.push({ kind: "removed", text, before: before++ });
    else if (line.startsWith(" ")) lines?.push({ kind: "same", text, before: before++, after: after++ });
    else if (line.startsWith("\\")) lines?.push({ kind: "note", text: text.trim() });
  }
  return hunks;
}

/** A carriage return is shown only in a file that mixes line ends, since there it may be the whole change. */
function markLineEnds(hunks: Hunk[]): void {
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const ended = lines.filter(({ kind }, index) => kind !== "note" && lines[index + 1]?.kind !== "note");
  const isUniform = ended.every(({ text }) => text.endsWith("\r"));
  for (const line of lines)
    line.text = (isUniform ? line.text.replace(/\r$/, "") : line.text).replaceAll("\r", "␍");
}

/** `mode` is what the file has become, if that is no plain file. `missing` counts the changed lines that were cut off. */
export function parsePatch({ patch = "", status, lines }: DiffFile) {
  const parts = selectOwnParts(patch, status);
  const hunks = parts.flatMap(parseHunks);
  markLineEnds(hunks);
  const headers = parts.map((part) => part.split("\n@@ ", 1)[0]).join("\n");
  const newMode = MODE.exec(headers)?.[1];
  const mode =
    newMode && (MODES[newMode] ?? (headers.includes("\nold mode ") ? "not executable" : undefined));
  const shown = hunks
    .flatMap((hunk) => hunk.lines)
    .filter(({ kind }) => kind === "added" || kind === "removed");
  return { hunks, mode, missing: Math.max(0, (lines ? lines.added + lines.removed : 0) - shown.length) };
}
