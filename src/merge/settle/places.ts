import { diffLines, type Edit, isAddition } from "./diff.ts";
import type { Syntax } from "./kinds.ts";
import { SIDES, type Sides } from "./sides.ts";
import { isWhole } from "./statements.ts";

const MAX_SHIFTS = 100;

/** A range of the ancestor's lines, with the edits of both sides that touch each other there. */
export interface Place {
  start: number;
  end: number;
  older: Edit[];
  newer: Edit[];
}

/** The same addition at each line where it gives the same file, as one does that starts or ends like its neighbour. */
function listShifts(ancestor: string[], edits: Edit[], index: number): Edit[] {
  const edit = edits[index];
  if (edit === undefined || !isAddition(edit)) return [];
  const [first, last] = [(edits[index - 1]?.end ?? -1) + 1, (edits[index + 1]?.start ?? Infinity) - 1];
  const shifts = [edit];
  for (
    let { start, lines } = edit;
    start > first && ancestor[start - 1] === lines.at(-1) && shifts.length < MAX_SHIFTS;
  ) {
    [start, lines] = [start - 1, [...lines.slice(-1), ...lines.slice(0, -1)]];
    shifts.unshift({ start, end: start, lines });
  }
  for (
    let { start, lines } = edit;
    start < last && ancestor[start] === lines[0] && shifts.length < MAX_SHIFTS;
  ) {
    [start, lines] = [start + 1, [...lines.slice(1), ...lines.slice(0, 1)]];
    shifts.push({ start, end: start, lines });
  }
  return shifts;
}

/** Moves additions that can be at one line to that line, where both are whole if there is a choice. */
function align(ancestor: string[], olders: Edit[], newers: Edit[], syntax: Syntax): void {
  const byStart = new Map(
    olders.flatMap((_, index) =>
      listShifts(ancestor, olders, index).map((edit) => [edit.start, { edit, index }] as const),
    ),
  );
  for (const index of newers.keys()) {
    const shared = listShifts(ancestor, newers, index).flatMap((newer) => {
      const older = byStart.get(newer.start);
      return older ? [{ older, newer }] : [];
    });
    const chosen =
      shared.find(({ older, newer }) =>
        [older.edit, newer].every(({ lines, start }) => isWhole(lines, syntax, ancestor[start - 1])),
      ) ?? shared.at(-1);
    if (chosen) [olders[chosen.older.index], newers[index]] = [chosen.older.edit, chosen.newer];
  }
}

export function findPlaces({ ancestor, older, newer }: Sides<string[]>, syntax: Syntax): Place[] {
  const edits = { older: diffLines(ancestor, older), newer: diffLines(ancestor, newer) };
  align(ancestor, edits.older, edits.newer, syntax);
  const all = SIDES.flatMap((side) => edits[side].map((edit) => ({ side, edit })));
  const places: Place[] = [];
  for (const { side, edit } of all.toSorted((one, other) => one.edit.start - other.edit.start)) {
    let place = places.at(-1);
    if (place === undefined || edit.start > place.end)
      places.push((place = { start: edit.start, end: edit.end, older: [], newer: [] }));
    place.end = Math.max(place.end, edit.end);
    place[side].push(edit);
  }
  return places;
}
