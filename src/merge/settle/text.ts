import { IMPORT, joinAdditions, type Layout } from "./additions.ts";
import { applyEdits, countSharedEnds } from "./diff.ts";
import type { Syntax } from "./kinds.ts";
import { findPlaces, type Place } from "./places.ts";
import { addToUnreleased, findHeadings } from "./releases.ts";
import { pickChanged, SIDES, type Sides } from "./sides.ts";
import { isBullet } from "./statements.ts";

/** The headings above each are read again. */
const MAX_CHANGELOG_PLACES = 200;
/** The byte order mark of UTF-8, read as latin1. */
const BOM = "\xEF\xBB\xBF";
const LOOSE_LIST = /^[-*+] .*\r?\n(?:[ \t]+\S.*\r?\n)*\r?\n[-*+] /m;

const withComma = (line = "") => line.replace(/\r?\n/, ",$&");
const isSame = (one: string[], other: string[]) => one.join("") === other.join("");

/** Both sides add to a list whose last item has no comma, so each gives it one. */
function joinAfterComma({ ancestor, older, newer }: Sides<string[]>, layout: Layout): string[] | undefined {
  const first = withComma(ancestor[0]);
  const [olders, newers] = [older, newer].map((side) => {
    const last = side.at(-1) ?? "";
    if (side[0] !== first) return undefined;
    if (side.length === 1 || /\/\/|#|--|\/\*|[,;]\s*$/.test(last.replaceAll(/"[^"]*"|'[^']*'/g, '""')))
      return undefined;
    return [...side.slice(1, -1), withComma(last)];
  });
  const joined = olders && newers && joinAdditions(olders, newers, layout);
  return joined && [first, ...joined.slice(0, -1), (joined.at(-1) ?? "").replace(/,(?=\r?\n)/, "")];
}

/** `next` is the ancestor's line after the place. */
function joinSides(sides: Sides<string[]>, next: string, layout: Layout): string[] | undefined {
  const { ancestor, older, newer } = sides;
  if (isSame(ancestor, older) || isSame(older, newer)) return newer;
  if (isSame(ancestor, newer)) return older;
  if (ancestor.length > 0) return ancestor.length === 1 ? joinAfterComma(sides, layout) : undefined;
  if (older[0] !== withComma(next) || newer[0] !== older[0]) return joinAdditions(older, newer, layout);
  // The new last item ends as the old one did, so the diff shows the comma as a new line.
  const joined = joinAfterComma(
    { ancestor: [next], older: [...older, next], newer: [...newer, next] },
    layout,
  );
  return joined?.slice(0, -1);
}

/** As git's union merge: the lines of both sides, with those that they start and end with only once. */
function unite({ older, newer }: Sides<string[]>): string[] {
  const [head, tail] = countSharedEnds(older, newer);
  return [...older.slice(0, older.length - tail), ...newer.slice(head)];
}

/** Whether both sides added one entry or import at different places. */
function isDoubled(merged: string[], sides: Sides<string[]>, places: Place[], syntax: Syntax): boolean {
  const [olders, newers] = SIDES.map(
    (side) => new Set(places.flatMap((place) => place[side]).flatMap(({ lines }) => lines)),
  );
  const count = (lines: string[], line: string) => lines.filter((one) => one === line).length;
  return [...(olders ?? [])]
    .filter((line) =>
      syntax === "changelog"
        ? isBullet(line) && /^\S/.test(line)
        : IMPORT.test(line) && !/[({]\s*$/.test(line),
    )
    .filter((line) => newers?.has(line))
    .some((line) => count(merged, line) > Math.max(count(sides.older, line), count(sides.newer, line)));
}

function mergeLines(sides: Sides<string[]>, layout: Layout, isUnion: boolean): string[] | undefined {
  const { ancestor } = sides;
  const places = findPlaces(sides, layout.syntax);
  if (layout.syntax === "changelog" && places.length > MAX_CHANGELOG_PLACES) return undefined;
  const parts: string[][] = [];
  const displaced = [];
  for (const [index, place] of places.entries()) {
    const { start, end } = place;
    parts.push(ancestor.slice(places[index - 1]?.end ?? 0, start));
    const here = {
      ancestor: ancestor.slice(start, end),
      older: applyEdits(ancestor, place.older, start, end),
      newer: applyEdits(ancestor, place.newer, start, end),
    };
    // An entry stays under the headings that it was written under, whatever headings the other side put above it.
    for (const side of layout.syntax === "changelog" ? SIDES : []) {
      if (here[side].length <= here.ancestor.length) continue;
      const earlier = places.slice(0, index).flatMap((one) => one[side]);
      const headings = findHeadings(applyEdits(ancestor, earlier, 0, start), here[side]);
      const now = findHeadings(parts.flat(), here[side]);
      if (
        isSame(
          headings.flatMap(({ lines }) => lines),
          now.flatMap(({ lines }) => lines),
        )
      )
        continue;
      if (side === "older" || start < end) return undefined;
      displaced.push({ headings, added: here.newer });
      here.newer = [];
    }
    const joined = joinSides(here, ancestor[end] ?? "", layout) ?? (isUnion ? unite(here) : undefined);
    if (joined === undefined) return undefined;
    parts.push(joined);
  }
  let merged: string[] | undefined = [...parts.flat(), ...ancestor.slice(places.at(-1)?.end ?? 0)];
  for (const entries of displaced) merged &&= addToUnreleased(merged, entries, layout);
  return merged && !isUnion && isDoubled(merged, sides, places, layout.syntax) ? undefined : merged;
}

/** Merges texts that, wherever their edits meet, both only add lines. With `isUnion`, other edits may meet too. */
export function mergeText(texts: Sides<string>, syntax: Syntax, isUnion = false): string | undefined {
  const { ancestor, older, newer } = texts;
  // The mark belongs to the file, and not to the line that happens to be first.
  if ([ancestor, older, newer].every((text) => text.startsWith(BOM))) {
    const cut = (text: string) => text.slice(BOM.length);
    const rest = mergeText(
      { ancestor: cut(ancestor), older: cut(older), newer: cut(newer) },
      syntax,
      isUnion,
    );
    return rest === undefined ? undefined : BOM + rest;
  }
  const lineEnd = /\r?\n/.exec(older)?.[0] ?? /\r?\n/.exec(newer)?.[0] ?? "\n";
  const isOpen = (text: string) => text !== "" && !text.endsWith("\n");
  const split = (text: string) => (isOpen(text) ? text + lineEnd : text).match(/[^\n]*\n/g) ?? [];
  const hasLooseLists = () => LOOSE_LIST.test(older) || LOOSE_LIST.test(newer);
  const sides = { ancestor: split(ancestor), older: split(older), newer: split(newer) };
  const merged = mergeLines(sides, { syntax, lineEnd, hasLooseLists }, isUnion)?.join("");
  const endsOpen = pickChanged({ ancestor: isOpen(ancestor), older: isOpen(older), newer: isOpen(newer) });
  return endsOpen ? merged?.replace(/\r?\n$/, "") : merged;
}
