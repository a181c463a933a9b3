import { expect, test } from "vitest";
import { findCommand } from "../src/commands/shared/parse.ts";
import { code, escapeInline, escapePlainText, fenced, quote } from "../src/text/markdown/escape.ts";
import { visibleText } from "../src/text/markdown/visible.ts";
import { report, round, time } from "./figures.js";

/** The large text is as long as a comment on GitHub can be. Linear time makes it cost 8 times the small one, quadratic 64. */
const [SMALL, LARGE] = [8192, 65_536];
const MAX_RATIO = 24;
/** Below this, a ratio is mostly noise and does no harm. */
const MIN_COST_MS = 400;

/** Repeated, each of these sends a naive pattern or a CommonMark parser into quadratic time. */
const HOSTILE = [
  ["> ", "- ", "[", "![", "]", "*a_", "`a``", "\\``", "a<!--", "a<?", '<a b="', "<a ", "[a](", "[a](b ("],
  ["\\", " ", "\t", "-", "&", "@", "fixes-", "fixes ", "`a` ", "\x1b]", "\u200d", "www.", "a-", "1"],
  ["[ ", "[^a"],
].flat();

/** Each reader of untrusted text, with further units that are hostile to it alone. */
const READERS = {
  "finding a command": {
    read: (text) => findCommand(`/x\n\n${text}`, ["retry", "fork", "help"], { bare: true }),
    units: ["- a\n", "> a\n", "\n", "/x\n", "On 1 wrote:\n> a\n\n"],
  },
  escaping: {
    read: (text) => [quote, escapeInline, code, fenced, escapePlainText].map((escape) => escape(text)),
    units: ["```\n", "a\n=\n"],
  },
  "visible text": { read: visibleText, units: ["[a]: x\n", "[^a]: b\n", "-|-\n"] },
};

/** Milliseconds of processor time, the lower of two tries, which keeps a busy machine out of the result. */
function measure(read, unit, length) {
  const text = `${unit.repeat(length / unit.length)}x`;
  const once = () => {
    const before = process.cpuUsage();
    read(text);
    return process.cpuUsage(before).user / 1000;
  };
  return Math.min(once(), once());
}

test.for(Object.entries(READERS))("text, %s", ([name, { read, units }]) => {
  const costs = [...HOSTILE, ...units].map((unit) => ({
    unit,
    large: measure(read, unit, LARGE),
    small: measure(read, unit, SMALL),
  }));
  const superlinear = costs.filter(({ large, small }) => large > MIN_COST_MS && large > MAX_RATIO * small);
  const [slowest] = costs.toSorted((a, b) => b.large - a.large);
  report(`text, ${name}`, {
    ours: `${time(slowest.large)} for the slowest of ${costs.length} hostile texts, of ${JSON.stringify(slowest.unit)}`,
    baseline: `${time(slowest.small)} for an eighth of it`,
    ratio: `${round(slowest.large / slowest.small)} times`,
    target: `at most ${MAX_RATIO} times, for each text that takes over ${time(MIN_COST_MS)}`,
    met: superlinear.length === 0,
  });
  expect(superlinear).toEqual([]);
});
