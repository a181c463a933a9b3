import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { runJob, workflow } from "../support/reviewer.js";

test("with `verify: ci`, the check says why no verdict comes, and a skipped job passes beside one that ran", async ({
  newRepo,
  testbed,
}) => {
  const together = { enabled: false, deadline: "1s" };
  const repo = await newRepo({
    config: { verify: "ci", checks: ["unit", "docs"], together },
    files: workflow("lint", "pull_request", ["lint"]),
  });
  const { pull } = await repo.openAgentPull();
  const head = await pull.head();
  const expectCheck = (pattern) =>
    expect
      .poll(() => pull.check().then(({ conclusion, output }) => `${conclusion}: ${output.summary}`))
      .toMatch(pattern);

  // Nothing but a timer brings this: the run ends with no result of a job.
  await testbed.idle();
  testbed.github.listRuns(repo.name, head)[0].endWithoutJobs("startup_failure");
  await expectCheck(/`unit` never started\./);
  await runJob(repo, head, "unit (22)", "cancelled");
  await expectCheck(
    /^action_required: .*`unit` never started, but `unit \(22\)` did\..* `docs` never started\..*`paths` filter/,
  );
  await runJob(repo, head, "unit", "cancelled");
  await runJob(repo, head, "docs", "skipped");
  await expectCheck(/^action_required: .*`unit` was cancelled\./);
  await runJob(repo, head, "unit", "success");
  await expectCheck(/^success: [^]*`docs` \| passed \(skipped in CI\)/);

  testbed.github.protectBranches(repo.name, "main", {
    required_status_checks: { strict: false, checks: [{ context: "unit", app_id: 1 }] },
  });
  await runJob(repo, head, "unit", "success");
  await expectCheck(/^action_required: .*`unit` never started, but `unit \(not from the required App\)` did/);
});
