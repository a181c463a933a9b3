import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { runJob } from "../support/reviewer.js";

test("with `verify: ci`, the check says why no verdict comes, and a skipped job passes beside one that ran", async ({
  newRepo,
  testbed,
}) => {
  const together = { enabled: false, deadline: "1ms" };
  const repo = await newRepo({ config: { verify: "ci", checks: ["unit", "docs"], together } });
  const { pull } = await repo.openAgentPull();
  const head = await pull.head();
  async function report(name, conclusion) {
    await runJob(repo, head, name, conclusion);
    await testbed.idle();
    const check = await pull.check();
    return `${check.conclusion}: ${check.output.summary}`;
  }
  expect(await report("unit (22)", "cancelled")).toMatch(
    /^action_required: .*`unit` never started, but `unit \(22\)` did\..* `docs` never started\..*`paths` filter/,
  );
  await report("unit", "cancelled");
  expect(await report("docs", "skipped")).toMatch(/^action_required: .*`unit` was cancelled\./);
  expect(await report("unit", "success")).toMatch(/^success: [^]*`docs` \| passed \(skipped in CI\)/);
});
