import { availableParallelism } from "node:os";
import { expect } from "vitest";
import { PrioritySemaphore } from "../../src/worktrees/checkout/priority-semaphore.ts";
import { test } from "./fixture.js";

test("checkouts wait for a core, and the one that was begun first gets it", async () => {
  const lanes = new PrioritySemaphore();
  const order = [];
  const ends = [];
  const running = Array.from({ length: availableParallelism() }, () =>
    lanes.run(0, () => new Promise((resolve, reject) => ends.push({ resolve, reject }))),
  );
  const waiting = [3, 1, 2].map((rank) => lanes.run(rank, async () => order.push(rank)));
  expect(order).toEqual([]);
  ends[0].reject(new Error("No room"));
  await Promise.all([expect(running[0]).rejects.toThrow("No room"), ...waiting]);
  expect(order).toEqual([1, 2, 3]);
});
