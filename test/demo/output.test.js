import { expect, test } from "vitest";
import { formatTotalCost } from "../../demo/own-repo/cost.ts";
import { renderMarkdown } from "../../demo/terminal/markdown.ts";
import { usageSchema } from "../../src/threads/model/usage.ts";
import { formatProposal } from "../../src/threads/wording/plans.ts";
import { formatCost } from "../../src/threads/wording/spending.ts";

const spending = (usage, index) => ({
  id: `${index + 1}-a`,
  runs: 1,
  cost: formatCost(usage && usageSchema.parse(usage)),
});

test.for([
  ["1.1K tokens unpriced", [{ unpriced: 1100 }]],
  ["900 tokens on a subscription", [{ subscription: 900 }]],
  ["none was reported", [undefined, undefined]],
  ["under $0.02 (1-a: under $0.01; 2-a: under $0.01)", [{ dollars: 0.001 }, { dollars: 0.004 }]],
  ["1.1K tokens unpriced (1-a: 1.1K tokens unpriced; 2-a: not reported)", [{ unpriced: 1100 }, undefined]],
  [
    "about $1.75, and 2K tokens unpriced, and 3M tokens on a subscription (1-a: $1.50, and 1.1K tokens unpriced; 2-a: $0.25, and 900 tokens unpriced, and 3M tokens on a subscription)",
    [
      { dollars: 1.5, unpriced: 1100 },
      { dollars: 0.25, unpriced: 900, subscription: 3e6 },
    ],
  ],
])("the demo sums costs to %s", ([shown, usages]) => {
  const neverRan = { id: "9-a", runs: 0 };
  expect(formatTotalCost([...usages.map(spending), neverRan])).toBe(shown);
});

const proposePlan = (order) => {
  const tasks = Object.entries(order).map(([id, after]) => ({
    id,
    do: `Write the ${id} part, and keep its names.`,
    done: "Its tests pass.",
    owns: [`src/${id}/**`, `test/${id}/**`],
    after,
  }));
  return formatProposal("maintainer", { tasks, shared: [] }, "", true);
};

test("a plan's graph is drawn with every arrow, also where two tasks join", () => {
  const plan = proposePlan({
    api: [],
    web: ["api"],
    cli: ["api"],
    e2e: ["web", "cli"],
    end: ["e2e"],
    docs: [],
  });
  expect(renderMarkdown(plan, 100).filter((line) => line.includes("["))).toEqual([
    "  [api] ─┬─> [web] ───> [e2e] ───> [end]",
    "         └─> [cli] ───> [e2e] (as above)",
    "  [docs]",
  ]);
});

test("a plan's table keeps its columns in a narrow terminal", () => {
  expect(renderMarkdown(proposePlan({ api: [], web: ["api"] }), 64).slice(2, 7)).toEqual([
    "Task  Goal                 Done when        Owns         After",
    "api   Write the api part,  Its tests pass.  src/api/**,",
    "      and keep its names.                   test/api/**",
    "web   Write the web part,  Its tests pass.  src/web/**,  api",
    "      and keep its names.                   test/web/**",
  ]);
});
