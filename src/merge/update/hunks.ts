import type { ConflictChoice } from "../contract.ts";

/** Merges are made with markers this long, so that no line of a file's own is taken for one. */
export const MARKER_SIZE = 213;

const CONTEXT = 3;
const MAX_SHOWN_LENGTH = 20_000;
const USUAL_MARKERS: Record<string, string> = { "<": "<<<<<<< ours", "=": "=======", ">": ">>>>>>> theirs" };

/** A conflict inside a conflict, as after two renames, has markers that are a little longer. */
const MARKER = new RegExp(
  `^([<=>])\\1{${MARKER_SIZE - 1},${MARKER_SIZE + 1}}(?: [0-9a-f]{40}[^\\r\\n]*)?(?=\\r?\\n)`,
);

const splitLines = (text: string) => text.split(/(?<=\n)/);
const parseMarker = (line: string) => MARKER.exec(line)?.[1];

export function hasHunks(text: string): boolean {
  return splitLines(text).some((line) => parseMarker(line) === "<");
}

/** Shortens the markers to git's usual 7 characters. */
export function withUsualMarkers(text: string): string {
  return splitLines(text)
    .map((line) => line.replace(MARKER, (_, sign: string) => USUAL_MARKERS[sign] ?? ""))
    .join("");
}

/** Keeps one side of each hunk, or ours and then theirs. No marker is kept. */
export function resolveHunks(text: string, side: ConflictChoice["side"]): string {
  const within: ConflictChoice["side"][] = [];
  const kept = [];
  for (const line of splitLines(text)) {
    const marker = parseMarker(line);
    if (marker === "<") within.push("ours");
    else if (marker === "=") within.splice(-1, 1, "theirs");
    else if (marker === ">") within.pop();
    else if (side === "both" || within.every((one) => one === side)) kept.push(line);
  }
  return kept.join("");
}

export function endsInHunk(text: string): boolean {
  return parseMarker(splitLines(text).at(-1) ?? "") === ">";
}

/** Only the hunks, with the lines around them. */
export function showHunks(text: string): string {
  const lines = splitLines(text);
  let depth = 0;
  const inside = lines.map((line) => {
    const marker = parseMarker(line);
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
  if (shown.length <= MAX_SHOWN_LENGTH) return shown;
  return `${shown.slice(0, shown.lastIndexOf("\n", MAX_SHOWN_LENGTH) + 1)}[The rest is left out.]\n`;
}
