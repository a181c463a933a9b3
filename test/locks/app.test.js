import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { buildNpmProject, dependOn } from "../support/npm-project.js";
import { listCheckRuns, openBatchPull, waitForCheck } from "../together/batches.js";

const PASSES = "Tests pass when merged";
/** As `npm ci` would, it fails if the lockfile lacks a dependency. */
const VERIFY = `for name in $(grep -o 'vendor/[a-z]*' package.json); do grep -q "resolved.*$name" package-lock.json || exit 1; done`;

test("PRs that add dependencies pass together, with one run of npm, unless their lockfile cannot be made", async ({
  newRepo,
}) => {
  const repo = await newRepo({
    config: { together: {}, setup: "none", verify: VERIFY },
    files: buildNpmProject(["photos", "prices"]),
  });
  const { coppice } = repo.testbed;
  const since = coppice.log.length;
  const logged = (pattern) => coppice.log.slice(since).filter(({ msg }) => pattern.test(msg));
  await openBatchPull(repo, "photos", dependOn(["basket", "photos"]));
  const prices = await openBatchPull(repo, "prices", dependOn(["basket", "prices"]));
  expect((await waitForCheck(prices, PASSES)).output.summary).toContain("`package-lock.json` (locked again)");
  const tip = await repo.push({ news: "" });
  await prices.until("a pass on the base's new tip", async () => {
    const [report] = await listCheckRuns(repo, tip, "batch report");
    expect(report.output.title).toBe("2 of 2 pull requests pass together");
    return report;
  });
  expect(logged(/^Locking package-lock.json again/)).toHaveLength(1);

  const unknown = dependOn(["basket", "priority"]);
  unknown["package.json"] = unknown["package.json"].replace("file:vendor/priority", "^2.0.0");
  const stuck = await openBatchPull(repo, "stuck", unknown);
  const { output } = await waitForCheck(stuck, "Conflicts");
  expect(logged(/stays in conflict/)[0].msg).toContain("ENOTCACHED");
  expect(output.summary + output.text).toContain("package-lock.json");
  await waitForCheck(prices, PASSES);
});
