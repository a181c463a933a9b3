import { expect, test } from "vitest";
import { SECTIONS } from "../../src/threads/views/summaries.ts";
import { groupIntoTrees } from "../../src/web/issue-trees.ts";

const card = (number, shelf, source) => ({
  repo: 1,
  number,
  shelf,
  threads: [{ id: `${number}-a`, from: source && { repo: 1, thread: `${source}-a`, how: "child" } }],
});
const drawn = ({ card: { number }, children }) =>
  number + (children.length > 0 ? `(${children.map(drawn).join(" ")})` : "");

/** What each shelf shows of the `fetched` cards, when `others` are there to be read. */
async function shown(fetched, others = [], shelves = SECTIONS) {
  const given = shelves.map((shelf) => ({ shelf, cards: fetched.filter((one) => one.shelf === shelf) }));
  const all = await groupIntoTrees(given, async ({ number }) => others.find((one) => one.number === number));
  return all.flatMap(({ shelf, families, moved }) =>
    families.length + moved > 0
      ? `${shelf}: ${families.map(drawn).join(" ")}${moved ? ` -${moved}` : ""}`
      : [],
  );
}

test.for([
  [
    "an urgent child draws its source up",
    [[card(1, "working"), card(2, "needs-you", 1)]],
    ["needs-you: 1(2)", "working:  -1"],
  ],
  [
    "an urgent source that was not fetched draws its child up",
    [[card(2, "settled", 1)], [card(1, "needs-you")]],
    ["needs-you: 1(2)", "settled:  -1"],
  ],
  [
    "a shelf by itself shows no source that is more urgent",
    [[card(2, "settled", 1)], [card(1, "needs-you")], ["settled"]],
    ["settled: 2"],
  ],
  [
    "a shelf by itself shows the sources that are less urgent",
    [[card(3, "working", 2)], [card(2, "settled", 1), card(1, "in-review")], ["working"]],
    ["working: 1(2(3))"],
  ],
  ["a source that is gone or hidden is left out", [[card(2, "working", 1)]], ["working: 2"]],
  [
    "issues that delegated to each other stand once",
    [[card(1, "working", 2), card(2, "working", 1)]],
    ["working: 2(1)"],
  ],
])("%s", async ([, given, expected]) => {
  expect(await shown(given[0], given[1], given[2])).toEqual(expected);
});
