import { expect } from "vitest";
import { standaloneTest as test } from "../support/fixtures.js";
import { openBatchPull, waitForCheck } from "./batches.js";
import { listMergeRequests, protect } from "./landings.js";
import { openPull } from "./pulls.js";

test("while no worker runs, a required check does not stay green, and a stop is stored despite a broken config", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed();
  await testbed.start(["start", "--no-worker"]);
  const worker = await testbed.start(["worker"]);
  const batchRepo = await testbed.repository({ config: { together: {} } });
  await protect(batchRepo, { checks: ["coppice / together"] });
  const green = await openBatchPull(batchRepo, "one", { one: "" });
  await waitForCheck(green, "Tests pass when merged");

  await worker.stop();
  await batchRepo.push({ news: "" });
  await waitForCheck(green, "Being verified again");

  const repo = await testbed.repository();
  const pull = await openPull(repo, "one");
  await (await pull.comment("/land")).reaction();
  await repo.push({ ".github/coppice.yml": "verfy: none\n" });
  expect(await pull.ask("/land stop")).toBe("Nothing is in the landing queue of `main`.");
  await repo.push({ ".github/coppice.yml": "verify: 'true'\n" });

  await testbed.start(["worker"]);
  await waitForCheck(green, "Tests pass when merged");
  expect(await pull.reply()).toBe("The landing was stopped before it began. Nothing was merged.");
  expect(listMergeRequests(repo)).toEqual([]);
});
