import { expect, test } from "vitest";
import { isSettled } from "../../src/threads/model/state.ts";
import { planBlock } from "../support/agent-tools.js";
import { DIAMOND, labelled, PAIR, PlanSimulation, proposed, task } from "./plan-simulation.js";

const LABELS = ["agent", "agent:plan", "agent:second"];
const orders = LABELS.flatMap((first) => {
  const rest = LABELS.filter((other) => other !== first);
  return [rest, rest.toReversed()].map((others) => [first, ...others]);
});
const listOpenThreads = ({ issue }) =>
  issue.threads
    .filter((one) => !isSettled(one))
    .map(({ kind, agent }) => `${kind ?? "work"} ${agent.harness}`);

test.for(orders)(
  "%s, %s, %s give one planner, put on together or one by one, and off and on again",
  (order) => {
    for (const together of [order, []]) {
      const simulation = new PlanSimulation();
      simulation.github.labels = together;
      for (const label of order) simulation.label(label);
      expect([listOpenThreads(simulation), simulation.said]).toEqual([["planner second"], []]);
      for (const label of order) simulation.unlabel(label);
      expect(listOpenThreads(simulation)).toEqual([]);
      simulation.github.labels = order;
      for (const label of order) simulation.label(label);
      expect(listOpenThreads(simulation)).toEqual(["planner second"]);
    }
  },
);

test("a harness's label is for the tasks that name none", () => {
  const simulation = labelled(
    { tasks: [task("a"), task("b", { harness: "first" })] },
    "agent",
    "agent:second",
  );
  expect(listOpenThreads(simulation)).toEqual(["work second", "work first"]);
});

test("`agent` in place of `agent:plan` does the work with no plan", () => {
  const simulation = proposed();
  simulation.unlabel("agent:plan");
  simulation.label("agent");
  expect(listOpenThreads(simulation)).toEqual(["work first"]);
});

test("`agent:plan` replaces no thread that has a PR, and resumes none that it replaced before", () => {
  const simulation = labelled({}, "agent");
  simulation.work("a");
  simulation.label("agent:plan");
  expect(simulation.said).toEqual([expect.stringContaining("already under way in `12-a`.")]);
  simulation.unlabel("agent");
  for (const _ of [1, 2]) {
    simulation.unlabel("agent:plan");
    simulation.label("agent:plan");
    expect(listOpenThreads(simulation)).toEqual(["planner first"]);
  }
});

test("the label resumes all tasks again, and says that an edit of the plan is not used", () => {
  const simulation = labelled({ tasks: PAIR }, "agent");
  for (const letter of "ab") simulation.type(`/settle 12-${letter}`);
  simulation.body = planBlock({ tasks: DIAMOND });
  simulation.unlabel("agent");
  simulation.label("agent");
  expect(simulation.states()).toEqual(["queued", "blocked"]);
  expect(simulation.said.at(-1)).toContain("take the label off and comment `/plan`");

  simulation.unlabel("agent");
  simulation.type("/plan");
  simulation.label("agent");
  expect(simulation.states()).toEqual(["settled", "settled", "queued", "blocked", "blocked", "blocked"]);
});
