import fc from "fast-check";
import { expect, test } from "vitest";
import { effectSchema } from "../../src/threads/model/effects.ts";
import { groupIntoBatches } from "../../src/threads/repository/batch.ts";
import { planExclusions } from "../../src/threads/repository/batches/publishing.ts";
import { parseRepository } from "../../src/threads/repository/decide.ts";
import { BatchSimulation, isPendingKind, judge } from "./batch-simulation.js";
import { config } from "./inputs.js";

const which = fc.nat(11);
const actions = ["open", "open", "push", "push to base", "toggle label", "close", "reopen", "merge"];
const flaws = ["fine", "fine", "fine", "fails", "clashes", "conflicts"];
const move = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.tuple(fc.constant("act"), fc.constantFrom(...actions), which, fc.constantFrom(...flaws)),
  },
  { weight: 6, arbitrary: fc.tuple(fc.constant("steps"), fc.array(which, { minLength: 1, maxLength: 8 })) },
  { weight: 3, arbitrary: fc.tuple(fc.constant("wait"), fc.constantFrom(1000, 3000, 11_000, 61_000)) },
  { weight: 1, arbitrary: fc.constantFrom(["crash"], ["drain"]) },
);
const stories = fc.record({
  isRequired: fc.boolean(),
  moves: fc.array(move, { maxLength: 60, size: "max" }),
});

function play({ isRequired, moves }) {
  const simulation = new BatchSimulation({ isRequired });
  for (const [type, ...rest] of moves) {
    if (type === "steps") for (const one of rest[0]) simulation.step(one);
    else if (type === "wait") simulation.now += rest[0];
    else simulation[type](...rest);
    for (const { effect } of simulation.outbox.values()) effectSchema.parse(effect);
  }
  return simulation;
}

const getKind = ({ checks }, { head }) => checks.get(head)?.kind;

/** A green head is in a tree that has passed, and that the present base and open PRs still make. */
function expectNoFalseGreen(simulation) {
  const { base, members, passed } = simulation;
  const present = new Set([...base, ...members.map(({ head }) => head)]);
  const proved = [...passed]
    .map((tree) => tree.split(","))
    .filter((tree) => base.every((one) => tree.includes(one)) && tree.every((one) => present.has(one)));
  const green = members.filter((pull) => getKind(simulation, pull) === "passes");
  expect(green.filter(({ head }) => !proved.flat().includes(head))).toEqual([]);
}

test("whatever happens, no green outlasts its tree, a PR that waits says so, and each gets its verdict", () => {
  const seen = new Set();
  fc.assert(
    fc.property(stories, (story) => {
      const simulation = play(story);
      // The search takes for ever.
      simulation.drain((key) => key !== "batches");
      expectNoFalseGreen(simulation);
      for (const pull of simulation.members) {
        expect([undefined, "outside", "ended"]).not.toContain(getKind(simulation, pull));
        seen.add(getKind(simulation, pull));
      }

      simulation.drain();
      const { base, members, open, checks, document } = simulation;
      const { passing, held } = judge(base, members);
      for (const pull of open) {
        const name = String(pull.number);
        let kind = held.some((one) => one.name === name) ? "conflicts" : "fails";
        if (passing.includes(name)) kind = "passes";
        if (!members.some(({ number }) => number === pull.number)) kind = "outside";
        expect([getKind(simulation, pull), pull.issue.batchStatus.kind]).toEqual([kind, kind]);
      }
      for (const { kind } of checks.values()) seen.add(kind);
      expect([...checks.values()].filter(({ kind }) => isPendingKind(kind))).toEqual([]);
      if (!document) return;
      expect(document.heads).toHaveLength(open.length);
      expect(document.reportsDue).toEqual([]);
      expect(parseRepository(JSON.stringify(document))).toEqual(document);
    }),
    { seed: 20270101, numRuns: 200 },
  );
  expect(seen).toEqual(new Set(["conflicts", "ended", "fails", "joined", "outside", "passes", "pending"]));
});

test.for([
  ["open", "fine", { checks: 1, statuses: 1, reports: 1 }],
  ["open", "fails", { checks: 1, statuses: 1, reports: 1 }],
  ["push", "fine", { checks: 1, statuses: 1, reports: 1 }],
  ["push to base", "fine", { checks: 0, statuses: 0, reports: 1 }],
  ["merge", "fine", { checks: 0, statuses: 0, reports: 1 }],
  ["close", "fine", { checks: 0, statuses: 0, reports: 1 }],
])("%s (%s) costs the same writes with 3 PRs as with 30", ([action, flaw, writes]) => {
  for (const size of [3, 30]) {
    const simulation = new BatchSimulation({ isRequired: false });
    for (let count = 0; count < size; count++) simulation.act("open");
    simulation.drain();
    simulation.writes = { checks: 0, statuses: 0, reports: 0 };
    simulation.act(action, 1, flaw);
    simulation.drain();
    expect(simulation.writes).toEqual(writes);
  }
});

test("changes that keep coming do not put off the verdicts, and share their reports", () => {
  const simulation = new BatchSimulation({ isRequired: false });
  for (let count = 0; count < 60; count++) {
    simulation.act("open");
    while (simulation.step());
    simulation.now += 2000;
  }
  expect(simulation.members.filter((pull) => getKind(simulation, pull) === "passes").length).toBeGreaterThan(
    55,
  );
  simulation.drain();
  expect(simulation.writes).toEqual({ checks: 60, statuses: 60, reports: 11 });
});

test("a PR on top of one that weakens the checks is blocked, and has no batch, until that one is accepted", () => {
  const simulation = new BatchSimulation({ isRequired: false });
  for (const action of ["open", "open"]) simulation.act(action);
  const [parent, child] = simulation.pulls;
  child.base = parent.branch;
  parent.issue.verdict = {
    commit: parent.head,
    steps: [],
    evidence: { dropped: [{ name: "adds" }], checksChanged: [] },
  };
  expect(groupIntoBatches(simulation.open, config).size).toBe(0);
  expect(planExclusions({ open: simulation.open }, config, 0).map(({ check }) => check)).toMatchObject([
    { kind: "weakened" },
    { kind: "blocked", text: expect.stringContaining("It is stacked on #1") },
  ]);

  parent.issue.verdict.acceptedBy = "maintainer";
  expect(simulation.members).toHaveLength(2);
});
