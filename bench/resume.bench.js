import { expect, test } from "vitest";
import { waitForCheckpoint, startRemoteWorker } from "../test/support/workers.js";
import { median, report, time, timed } from "./figures.js";
import { benchTestbed } from "./load.js";

const ROUNDS = 3;
const TARGET = 15_000;

test("resume", async () => {
  const testbed = await benchTestbed({ config: { limits: { snapshot: "1s" } } });
  await testbed.start(["start", "--no-worker"]);
  let current = await startRemoteWorker(testbed, "worker-0");
  const repo = await testbed.repository();
  const times = [];
  for (let count = 1; count <= ROUNDS; count++) {
    const issue = await repo.labelIssue("Write a file");
    await (await issue.turn()).sh("echo half > file.txt; (sleep 987 >/dev/null 2>&1 &)");
    await waitForCheckpoint(testbed, repo, issue, "sleep 987");
    const next = await startRemoteWorker(testbed, `worker-${count}`);

    let again;
    current.signal("SIGKILL");
    times.push(await timed(async () => (again = await issue.turn())));
    expect(await again.sh("cat file.txt")).toBe("half");
    await again.finish();
    await issue.reaches("in-review");
    current = next;
  }
  const longest = Math.max(...times);
  report("resume, on another worker", {
    ours: `${time(median(times))}, and ${time(longest)} at most`,
    target: `within ${time(TARGET)}`,
    met: longest <= TARGET,
  });
});
