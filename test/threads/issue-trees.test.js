import { expect, test } from "vitest";
import { INBOX_ORDER } from "../../src/threads/views/inbox/listing.ts";
import { groupIntoTrees } from "../../src/web/inbox/issue-trees.ts";

const issue = (number, section, source) => ({
  repo: 1,
  number,
  listing: { section },
  threads: [{ id: `${number}-a`, from: source && { repo: 1, thread: `${source}-a`, how: "child" } }],
});
const format = ({ issue: { number }, children }) =>
  number + (children.length > 0 ? `(${children.map(format).join(" ")})` : "");

/** What each section shows of the `fetched` issues, when `others` can be read on demand. */
async function shown(fetched, others = [], sections = INBOX_ORDER) {
  const given = sections.map((section) => ({
    section,
    summaries: fetched.filter((one) => one.listing.section === section),
  }));
  const all = await groupIntoTrees(given, async ({ number }) => others.find((one) => one.number === number));
  return all.flatMap(({ section, trees, moved }) =>
    trees.length + moved > 0 ? `${section}: ${trees.map(format).join(" ")}${moved ? ` -${moved}` : ""}` : [],
  );
}

test.for([
  [
    "an urgent child pulls its source up",
    [[issue(1, "working"), issue(2, "needs-you", 1)]],
    ["needs-you: 1(2)", "working:  -1"],
  ],
  [
    "an urgent source that was not fetched pulls its child up",
    [[issue(2, "settled", 1)], [issue(1, "needs-you")]],
    ["needs-you: 1(2)", "settled:  -1"],
  ],
  [
    "a section by itself shows no source that is more urgent",
    [[issue(2, "settled", 1)], [issue(1, "needs-you")], ["settled"]],
    ["settled: 2"],
  ],
  [
    "a section by itself shows the sources that are less urgent",
    [[issue(3, "working", 2)], [issue(2, "settled", 1), issue(1, "paused")], ["working"]],
    ["working: 1(2(3))"],
  ],
  ["a source that is gone or hidden is left out", [[issue(2, "working", 1)]], ["working: 2"]],
  [
    "issues that delegated to each other are shown once",
    [[issue(1, "working", 2), issue(2, "working", 1)]],
    ["working: 2(1)"],
  ],
])("%s", async ([, given, expected]) => {
  expect(await shown(given[0], given[1], given[2])).toEqual(expected);
});
