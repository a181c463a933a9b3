/** Puts `lines` in place of the ancestor's lines from `start` up to `end`. */
export interface Edit {
  start: number;
  end: number;
  lines: string[];
}

type Match = { from: number; to: number; previous?: Match };

/** Where each line is, or -1 for one that is there more than once. */
function findUnique(lines: string[]): Map<string, number> {
  const places = new Map<string, number>();
  for (const [index, line] of lines.entries()) places.set(line, places.has(line) ? -1 : index);
  return places;
}

/** The longest sequence of lines that each text has once, and that both have in the same order. */
function findAnchors(before: string[], after: string[]): Match[] {
  const places = findUnique(after);
  const ends: Match[] = [];
  for (const [line, from] of findUnique(before)) {
    const to = places.get(line) ?? -1;
    if (from < 0 || to < 0) continue;
    const shorter = ends.findLastIndex((end) => end.to < to);
    ends[shorter + 1] = { from, to, previous: ends[shorter] };
  }
  const anchors = [];
  for (let match = ends.at(-1); match; match = match.previous) anchors.push(match);
  return anchors.toReversed();
}

/** How many lines two texts share at their start, and how many of the rest at their end. */
export function countSharedEnds(one: string[], other: string[]): [number, number] {
  const most = Math.min(one.length, other.length);
  let [head, tail] = [0, 0];
  while (head < most && one[head] === other[head]) head++;
  while (head + tail < most && one.at(-1 - tail) === other.at(-1 - tail)) tail++;
  return [head, tail];
}

/** A patience diff. It never matches a brace or a blank line in the middle of an addition, so additions stay whole. */
export function diffLines(before: string[], after: string[], offset = 0): Edit[] {
  const [head, tail] = countSharedEnds(before, after);
  const [old, lines] = [before.slice(head, before.length - tail), after.slice(head, after.length - tail)];
  if (old.length + lines.length === 0) return [];
  const start = offset + head;
  const anchors = findAnchors(old, lines);
  if (anchors.length === 0) return [{ start, end: start + old.length, lines }];
  return [...anchors, { from: old.length, to: lines.length }].flatMap(({ from, to }, index) => {
    const last = anchors[index - 1] ?? { from: -1, to: -1 };
    return diffLines(old.slice(last.from + 1, from), lines.slice(last.to + 1, to), start + last.from + 1);
  });
}

export const isAddition = ({ start, end }: Edit) => start === end;

/** The ancestor's lines from `start` up to `end`, with the edits that lie in them. */
export function applyEdits(ancestor: string[], edits: Edit[], start: number, end: number): string[] {
  const parts = edits.flatMap((edit, index) => [
    ancestor.slice(edits[index - 1]?.end ?? start, edit.start),
    edit.lines,
  ]);
  return [...parts.flat(), ...ancestor.slice(edits.at(-1)?.end ?? start, end)];
}
