import type { Choice } from "../contract.ts";

/** Merges are made with markers this long, so that no line of a file's own is taken for one. */
export const MARKER_SIZE = 213;

const CONTEXT = 3;
const MOST_SHOWN = 20_000;
const SHORT: Record<string, string> = { "<": "<<<<<<< ours", "=": "=======", ">": ">>>>>>> theirs" };

/** A conflict inside a conflict, as after two renames, has markers that are a little longer. */
const MARKER = new RegExp(
  `^([<=>])\\1{${MARKER_SIZE - 1},${MARKER_SIZE + 1}}(?: [0-9a-f]{40}[^\\r\\n]*)?(?=\\r?\\n)`,
);

const linesOf = (text: string) => text.split(/(?<=\n)/);
const markerOf = (line: string) => MARKER.exec(line)?.[1];

export function hasHunks(text: string): boolean {
  return linesOf(text).some((line) => markerOf(line) === "<");
}

/** The file with markers as people and tools know them. */
export function withUsualMarkers(text: string): string {
  return linesOf(text)
    .map((line) => line.replace(MARKER, (_, sign: string) => SHORT[sign] ?? ""))
    .join("");
}

/** Keeps one side of each hunk, or ours and then theirs. No marker is kept. */
export function settleHunks(text: string, side: Choice["side"]): string {
  const within: Choice["side"][] = [];
  const kept = [];
  for (const line of linesOf(text)) {
    const marker = markerOf(line);
    if (marker === "<") within.push("ours");
    else if (marker === "=") within.splice(-1, 1, "theirs");
    else if (marker === ">") within.pop();
    else if (side === "both" || within.every((one) => one === side)) kept.push(line);
  }
  return kept.join("");
}

export function endsInHunk(text: string): boolean {
  return markerOf(linesOf(text).at(-1) ?? "") === ">";
}

/** The hunks with the lines around them. */
export function showHunks(text: string): string {
  const lines = linesOf(text);
  let depth = 0;
  const inside = lines.map((line) => {
    const marker = markerOf(line);
    if (marker === "<") depth++;
    if (marker === ">") depth--;
    return marker !== undefined || depth > 0;
  });
  const near = lines.map((_, index) =>
    inside.slice(Math.max(0, index - CONTEXT), index + CONTEXT + 1).includes(true),
  );
  const last = near.lastIndexOf(true);
  const parts = lines.map((line, index) =>
    near[index] ? line : near[index - 1] && index < last ? "...\n" : "",
  );
  const shown = withUsualMarkers(parts.join(""));
  if (shown.length <= MOST_SHOWN) return shown;
  return `${shown.slice(0, shown.lastIndexOf("\n", MOST_SHOWN) + 1)}[The rest is left out.]\n`;
}
