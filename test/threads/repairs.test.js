import { expect, test } from "vitest";
import { config } from "./inputs.js";
import { running } from "./running.js";

/** A thread in review, and the batch's verdicts on its head. */
function inReview() {
  const simulation = running();
  for (const key of ["run/12-a", "verify/12-a", "publish/12-a"]) simulation.perform(key);
  const { id, pull, pushed } = simulation.thread(0);
  const status = { head: pushed, kind: "conflicts", fingerprint: "same", text: "", detail: "" };
  return {
    simulation,
    plan: (repair) =>
      simulation.apply({
        type: "batch-status-set",
        pull: pull.number,
        batchStatus: { ...status, repair },
        config,
      }),
    decline: () =>
      simulation.apply({ type: "merge-declined", thread: id, message: simulation.thread(0).queue[0].id }),
    /** Whether the review makes the batch search, and so plan, again. */
    replansFor: (type) => {
      const before = simulation.issue.rerunRequestedAt;
      simulation.apply({ type, pull: pull.number, commit: pushed, by: "maintainer" });
      return simulation.issue.rerunRequestedAt !== before;
    },
    listQueued: () => simulation.thread(0).queue.map(({ merge }) => merge.pull),
  };
}

test("a repair that is declined comes back with the next plan, and not before", () => {
  const { plan, decline, listQueued } = inReview();
  plan({ pull: 7, due: "first" });
  expect(listQueued()).toEqual([7]);
  decline();
  expect(listQueued()).toEqual([]);
  plan({ pull: 7, due: "first" });
  // This plan comes while the job is still at the one before.
  plan({ pull: 7, due: "second" });
  expect(listQueued()).toEqual([7]);
  decline();
  expect(listQueued()).toEqual([7]);
  decline();
  expect(listQueued()).toEqual([]);
});

test("a repair that has not begun gives way to a newer plan", () => {
  const { plan, listQueued } = inReview();
  plan({ pull: 7, due: "first" });
  plan({ pull: 8, due: "second" });
  expect(listQueued()).toEqual([8]);
  plan({ pull: 8 });
  expect(listQueued()).toEqual([]);
});

test("an approved PR is told once that it is left alone, and is repaired when the approval is gone", () => {
  const { simulation, plan, listQueued } = inReview();
  simulation.outbox.clear();
  plan({ pull: 7, approved: true });
  plan({ pull: 8, approved: true });
  const notices = [...simulation.outbox.values()].filter(({ type }) => type === "notice");
  expect(notices.map(({ body }) => body)).toEqual([expect.stringContaining("`/stack #7` fixes it.")]);
  expect(listQueued()).toEqual([]);
  plan({ pull: 8, due: "first" });
  expect(listQueued()).toEqual([8]);
});

test("an approval of a PR whose repair waits for a worker, and its dismissal, each ask for a new plan", () => {
  const { plan, replansFor } = inReview();
  expect([replansFor("approved"), replansFor("approval-dismissed")]).toEqual([false, false]);
  plan({ pull: 7, due: "first" });
  expect(replansFor("approved")).toBe(true);
  plan({ pull: 7, approved: true });
  expect([replansFor("approved"), replansFor("approval-dismissed")]).toEqual([false, true]);
});
