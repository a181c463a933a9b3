// A three-way merge of a description, which never conflicts: where both sides have changed a line, both stay.

import { diffLines } from "../../merge/settle/diff.ts";

const BOX = /^([ >]*(?:[-*+]|\d+[.)]) +)\[([ xX])\]/;
const MARKER = "<!-- coppice:";

/** Blank lines are everywhere, so they are never compared. Each belongs to the line that follows it. */
interface Line {
  gap: string;
  text: string;
  /** The text with its box unticked. */
  key: string;
}

const setBox = (text: string, isOn: boolean) => text.replace(BOX, `$1[${isOn ? "x" : " "}]`);
const isTicked = ({ text }: Line) => BOX.exec(text)?.[2]?.toLowerCase() === "x";
const join = (lines: Line[]) => lines.map(({ gap, text }) => gap + text).join("\n");
const listKeys = (lines: Line[]) => lines.map(({ key }) => key);

function split(whole: string): Line[] {
  const lines = [];
  let gap = "";
  for (const text of whole.split("\n")) {
    if (text.trim()) lines.push({ gap, text, key: setBox(text, false).trimEnd() });
    gap = text.trim() ? "" : `${gap}\n`;
  }
  return lines;
}

/** How `other` differs from `base`. `places` has the place in `other` of each line of `base` that it has kept. */
function compare(base: Line[], other: Line[]) {
  const places = new Map<number, number>();
  let [from, to] = [0, 0];
  const keepUntil = (end: number) => {
    while (from < end) places.set(from++, to++);
  };
  const edits = diffLines(listKeys(base), listKeys(other)).map(({ start, end, lines: { length } }) => {
    keepUntil(start);
    [from, to] = [end, to + length];
    return { start, end, added: other.slice(to - length, to), following: other[to] };
  });
  keepUntil(base.length);
  return { places, edits };
}

/** The text that `current` was most likely made from. Of equals, the later one. */
export function findClosest(texts: string[], current: string): string | undefined {
  const present = current.split("\n");
  const measure = (text: string) =>
    diffLines(text.split("\n"), present).reduce(
      (sum, { start, end, lines }) => sum + end - start + lines.length,
      0,
    );
  return texts.toReversed().toSorted((one, other) => measure(one) - measure(other))[0];
}

/**
 * Makes in `next` the edits that people have made to `written`, which turned it into `current`. The result's `written`
 * is what to compare with next time.
 */
export function keepEdits(texts: { written: string; current: string; next: string }) {
  const [base, current, next] = [split(texts.written), split(texts.current), split(texts.next)];
  const [theirs, { places, edits: ours }] = [compare(base, current), compare(base, next)];
  const rewritten = ours.flatMap(({ added }) => added);
  const own = structuredClone(next);
  const removed = new Set<number>();
  const inserted = new Map<number, Line[]>();

  /** Puts lines where they stood in `base`. A paragraph of their own does not split one of Coppice's. */
  function insert(start: number, end: number, lines: Line[], following?: Line) {
    const previous = start === 0 ? -1 : places.get(start - 1);
    const later = [...places].find(([index]) => index >= end)?.[1] ?? next.length;
    let at = end === base.length ? next.length : previous === undefined ? later : previous + 1;
    while (lines[0]?.gap && next[at]?.gap === "") at++;
    inserted.set(at, [...(inserted.get(at) ?? []), ...lines]);
    const after = next[at];
    if (after && following) after.gap ||= following.gap;
  }

  for (const [index, line] of base.entries()) {
    const box = current[theirs.places.get(index) ?? -1];
    if (!box || isTicked(box) === isTicked(line)) continue;
    // An agent may have added a remark to the box's text, or removed one.
    const isAlike = (other: Line) =>
      rewritten.includes(other) && (other.key.startsWith(box.key) || box.key.startsWith(other.key));
    const at = places.get(index) ?? next.findIndex(isAlike);
    const [shown, remembered] = [next[at], own[at]];
    if (shown && remembered) {
      shown.text = setBox(shown.text, isTicked(box));
      // It stays a person's choice, even while the agent agrees.
      remembered.text = setBox(remembered.text, !isTicked(box));
    } else insert(index, index + 1, [box]);
  }

  for (const { start, end, added, following } of theirs.edits) {
    const gone = base.slice(start, end);
    const first = places.get(start) ?? Number.NaN;
    const isUntouched = gone.every(
      ({ key }, n) => places.get(start + n) === first + n && !key.startsWith(MARKER),
    );
    if (gone.length > 0 && isUntouched) {
      for (const n of gone.keys()) removed.add(first + n);
      inserted.set(first, [...(inserted.get(first) ?? []), ...added]);
    } else if (added.some(({ key }) => !listKeys(rewritten).includes(key)))
      insert(start, end, added, following);
  }

  const lines = next.flatMap((line, index) => [
    ...(inserted.get(index) ?? []),
    ...(removed.has(index) ? [] : [line]),
  ]);
  return { body: join([...lines, ...(inserted.get(next.length) ?? [])]), written: join(own) };
}
