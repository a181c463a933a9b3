import { expect, test } from "vitest";
import { isSettled } from "../../src/threads/model/state.ts";
import { planBlock } from "../support/agent-tools.js";
import { DIAMOND, labelled, PAIR, PlanSimulation, proposed, task } from "./plan-simulation.js";

const LABELS = ["agent", "agent:plan", "agent:second"];
const orders = LABELS.flatMap((first) => {
  const rest = LABELS.filter((other) => other !== first);
  return [rest, rest.toReversed()].map((others) => [first, ...others]);
});
const open = ({ issue }) =>
  issue.threads
    .filter((one) => !isSettled(one))
    .map(({ kind, agent }) => `${kind ?? "work"} ${agent.harness}`);

test.for(orders)(
  "%s, %s, %s give one planner, put on together or one by one, and off and on again",
  (order) => {
    for (const together of [order, []]) {
      const planning = new PlanSimulation();
      planning.github.labels = together;
      for (const label of order) planning.label(label);
      expect([open(planning), planning.said]).toEqual([["planner second"], []]);
      for (const label of order) planning.unlabel(label);
      expect(open(planning)).toEqual([]);
      planning.github.labels = order;
      for (const label of order) planning.label(label);
      expect(open(planning)).toEqual(["planner second"]);
    }
  },
);

test("a harness's label is for the tasks that name none", () => {
  const planning = labelled({ tasks: [task("a"), task("b", { harness: "first" })] }, "agent", "agent:second");
  expect(open(planning)).toEqual(["work second", "work first"]);
});

test("`agent` in place of `agent:plan` does the work with no plan", () => {
  const planning = proposed();
  planning.unlabel("agent:plan");
  planning.label("agent");
  expect(open(planning)).toEqual(["work first"]);
});

test("`agent:plan` replaces no thread that has a PR, and wakes none that was given up for it", () => {
  const planning = labelled({}, "agent");
  planning.work("a");
  planning.label("agent:plan");
  expect(planning.said).toEqual([expect.stringContaining("This issue has `12-a` already.")]);
  planning.unlabel("agent");
  for (const _ of [1, 2]) {
    planning.unlabel("agent:plan");
    planning.label("agent:plan");
    expect(open(planning)).toEqual(["planner first"]);
  }
});

test("the label takes up all tasks again, and says that an edit of the plan is not used", () => {
  const planning = labelled({ tasks: PAIR }, "agent");
  for (const letter of "ab") planning.type(`/settle 12-${letter}`);
  planning.body = planBlock({ tasks: DIAMOND });
  planning.unlabel("agent");
  planning.label("agent");
  expect(planning.states()).toEqual(["queued", "blocked"]);
  expect(planning.said.at(-1)).toContain("take the label off and comment `/plan`");

  planning.unlabel("agent");
  planning.type("/plan");
  planning.label("agent");
  expect(planning.states()).toEqual(["settled", "settled", "queued", "blocked", "blocked", "blocked"]);
});
