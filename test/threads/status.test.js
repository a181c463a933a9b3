import { expect, test } from "vitest";
import { BRIEF, formatStatus, isRoutine } from "../../src/threads/wording/status.ts";
import { KEY } from "./inputs.js";
import { running } from "./running.js";

const PULL = 100;
const showBriefly = ({ issue }, number = KEY.number) => formatStatus(issue, number, BRIEF);

function inReview() {
  const simulation = running();
  for (const job of ["run", "verify", "publish"]) simulation.perform(`${job}/12-a`);
  return simulation;
}

function setBatchStatus(simulation, kind) {
  const thread = simulation.thread(0);
  thread.batchStatus = { head: thread.pushed, kind, fingerprint: kind, text: "With #7.", detail: "" };
}

test("a brief status stays the same from the start of a run until its PR is in review", () => {
  const simulation = running();
  const shown = new Set([showBriefly(simulation)]);
  const apply = simulation.apply.bind(simulation);
  simulation.apply = (input) => {
    apply(input);
    shown.add(showBriefly(simulation));
  };
  for (const job of ["run", "verify", "publish"]) simulation.perform(`${job}/12-a`);

  expect([...shown]).toEqual([
    expect.stringMatching(/: working\..*`\/status` tells more/),
    expect.stringMatching(/: in-review\.[^]*\| Pull request \| #100 \|[^]*\| Time \|/),
  ]);
});

test("a brief status has only a verdict of the batch that the PR must answer", () => {
  const simulation = inReview();
  const before = showBriefly(simulation, PULL);
  for (const kind of ["passes", "base-fails"]) {
    setBatchStatus(simulation, kind);
    expect(formatStatus(simulation.issue, PULL)).toContain("With #7.");
    expect(showBriefly(simulation, PULL)).toBe(before);
    expect(isRoutine(simulation.issue, PULL)).toBe(true);
  }
  setBatchStatus(simulation, "conflicts");
  expect(showBriefly(simulation, PULL)).toContain("With #7.");
  expect(isRoutine(simulation.issue, PULL)).toBe(false);
});

test.each([
  ["is merged", true, (simulation) => simulation.onPull(0, "merged")],
  ["is closed", false, (simulation) => simulation.onPull(0, "closed")],
  ["is snoozed", false, (simulation) => simulation.comment("snooze", "1h", 0)],
  ["is asked for more", false, (simulation) => simulation.comment("agent", "Add more", 0)],
])("a PR that %s is routine: %s", (_, expected, act) => {
  const simulation = inReview();
  act(simulation);
  expect(isRoutine(simulation.issue, PULL)).toBe(expected);
});
