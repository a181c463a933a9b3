import { expect, test } from "vitest";
import { layOut, withMarkedParts, withoutStatus, withStatus } from "../../src/github/pulls/description.ts";
import { findClosest, keepEdits } from "../../src/jobs/description/keep-edits.ts";

/** `|` stands for a line end. */
const lines = (text) => text.replaceAll("|", "\n");
const merge = (written, current, next) =>
  keepEdits({ written: lines(written), current: lines(current), next: lines(next) });

test.each([
  ["nothing", "A||B", "A||B", "A||C", "A||C"],
  ["text above and below", "A||B", "Top||A||B||End", "X||Y", "Top||X||Y||End"],
  [
    "a paragraph after one that changes",
    "# A||old||# B",
    "# A||old||Mine||# B",
    "# A||new||# B",
    "# A||new||Mine||# B",
  ],
  ["a paragraph after a list that grows", "- a||# B", "- a||Mine||# B", "- a|- b||# B", "- a|- b||Mine||# B"],
  [
    "a code block",
    "```|a|```||# B",
    "```|a|```||```|x||y|```||# B",
    "```|b|```||# B",
    "```|b|```||```|x||y|```||# B",
  ],
  ["a correction", "A||teh||B", "A||the||B", "A||teh||C", "A||the||C"],
  ["a correction of a line that changes", "A||teh||B", "A||the||B", "A||new||B", "A||the||new||B"],
  ["a deletion", "A||hint||B", "A||B", "A||hint||C", "A||C"],
  ["a line that the agent adds too", "A||B", "A||Same||B", "A||Same||C", "A||Same||C"],
  ["a tick", "- [ ] a|- [ ] b", "- [X] a|- [ ] b", "- [ ] a|- [x] b", "- [x] a|- [x] b"],
  ["a tick taken off", "- [x] a|B", "- [ ] a|B", "- [x] a|C", "- [ ] a|C"],
  [
    "a tick of one of two like boxes",
    "A|- [ ] y|B|- [ ] y",
    "A|- [ ] y|B|- [x] y",
    "C|- [ ] y|B|- [ ] y",
    "C|- [ ] y|B|- [x] y",
  ],
  [
    "a tick of a box that gets a remark",
    "A|- [ ] a",
    "A|- [x] a",
    "A|- [ ] a (not needed)",
    "A|- [x] a (not needed)",
  ],
  ["a tick of a box that goes", "A|- [ ] a|B", "A|- [x] a|B", "A|B", "A|- [x] a|B"],
  ["a marker's removal", "<!-- coppice:end -->|A", "A", "<!-- coppice:end -->|A", "<!-- coppice:end -->|A"],
])("people's edits are kept: %s", (_, written, current, next, expected) => {
  const once = merge(written, current, next);
  expect(once.body).toBe(lines(expected));
  expect(merge(once.written, once.body, next).body, "a second time").toBe(once.body);
});

test("a person's tick outlasts an agent that ticks the box too, and then takes that back", () => {
  const agreed = merge("- [ ] a", "- [x] a", "- [x] a");
  expect(merge(agreed.written, agreed.body, "- [ ] a").body).toBe("- [x] a");
});

test("a text that was noted, and never reached GitHub, is not taken for the present one", () => {
  const [old, noted] = ["at abc\nOne", "at def\nTwo"];
  expect(findClosest([old, noted], `${old}\nMine`)).toBe(old);
  expect(findClosest([old, noted], `${noted}\nMine`)).toBe(noted);
});

const STATUS = "### Status\n\n**Thread `1-a`: working.** Soon.\n\n`/help` lists the commands.";
const describe = (text) => layOut("1-a", { top: "Proved", lead: "## Why", text });

test("with nothing stored, what stands between the markers is Coppice's, and the rest is kept", () => {
  const current = `Mine\n\n${describe("Old")}`;
  const written = withMarkedParts(describe("A guess"), current, "1-a");
  expect(keepEdits({ written, current, next: describe("New") }).body).toBe(`Mine\n\n${describe("New")}`);
});

test.each([
  ["both markers", /<!-- coppice:status.*?-->\n?/g],
  ["the first marker", /<!-- coppice:status -->\n/],
  ["the last marker", /<!-- coppice:status-end -->/],
  ["the status", /<!-- coppice:status -->[^]*/],
])("after a person has removed %s, there is one status again", (_, removed) => {
  const edited = withStatus(describe("Text"), STATUS).replace(removed, "");
  const body = withStatus(withoutStatus(edited).rest, "New $&");
  expect(body.replaceAll(/\n+/g, "\n")).toBe(withStatus(describe("Text"), "New $&").replaceAll(/\n+/g, "\n"));
});

test("what a person types just inside the status's markers is kept, outside them", () => {
  const edited = withStatus(describe("Text"), `Above\n\n${STATUS}\n\nBelow`);
  const body = withStatus(withoutStatus(edited).rest, STATUS.replace("Soon", "Now"));
  expect(body).toMatch(/Above\n\n<!-- coppice:status -->\n### Status[^]*Now[^]*status-end -->\n\nBelow$/);
  expect(withStatus(withoutStatus(body).rest, STATUS.replace("Soon", "Now"))).toBe(body);
});
