import { availableParallelism } from "node:os";
import { expect, test } from "vitest";
import { createWriteQueue, priorityNow } from "../../src/worktrees/checkout/write-queue.ts";

test("checkouts wait for a core, and the one that was begun first gets it", async () => {
  const queue = createWriteQueue();
  const order = [];
  const ends = [];
  const running = Array.from({ length: availableParallelism() }, () =>
    queue.add(() => new Promise((resolve, reject) => ends.push({ resolve, reject }))),
  );
  const priorities = { 3: priorityNow({ background: true }), 1: priorityNow(), 2: priorityNow() };
  const waiting = [3, 1, 2].map((id) => queue.add(async () => order.push(id), { priority: priorities[id] }));
  expect(order).toEqual([]);
  ends[0].reject(new Error("No room"));
  await Promise.all([expect(running[0]).rejects.toThrow("No room"), ...waiting]);
  expect(order).toEqual([1, 2, 3]);
});
