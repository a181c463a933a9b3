import { expect } from "vitest";
import { reopen, runJob, startJob, workflow } from "../support/reviewer.js";
import { test } from "../support/fixtures.js";
import { isMerged, land, listMergeRequests, passCi, protect } from "../together/landings.js";
import { openBatchPull } from "../together/batches.js";
import { openPull, stackOn } from "../together/pulls.js";

test("a PR whose CI fails is not landed nor said to pass, until a writer overrides each check by name", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { autofix: { rounds: 0 } } });
  const { issue, pull } = await repo.openAgentPull();
  const head = await pull.head();
  await runJob(repo, head, "test (20.x, linux)", "failure");
  await repo
    .as()
    .rest.repos.createCommitStatus({ ...repo.at, sha: head, context: "ci/lint", state: "error" });
  await runJob(repo, head, "docs", "skipped");
  const status = await pull.shows("CI fails: `ci/lint` and `test (20.x, linux)`.");
  expect(status).not.toMatch(/to finish|finishes it/);

  const refusal = await pull.ask("/land");
  expect(refusal).toContain("Nothing was merged. `test (20.x, linux)` and `ci/lint` did not pass on #2");
  expect(await pull.ask("/land --despite lint")).toMatch(
    /No check .* is named `lint`\. There are .*`ci\/lint`/,
  );
  expect(await pull.ask("/land —despite “CI/lint”")).toContain("`test (20.x, linux)` did not pass on #2");
  expect(listMergeRequests(repo)).toEqual([]);

  const [, advice] = /or type `(.*)`\./.exec(refusal);
  expect(await land(pull, advice)).toMatch(/Landed #2\.[^]*Not passed.*`ci\/lint` on #2/);
  await issue.reaches("settled");
  const said = JSON.stringify([await pull.comments(), await issue.comments(), await pull.check()]);
  expect(said).not.toMatch(/checks passed|passed the checks/i);
});

test("a check that fails on the base too holds nothing back, and one that fails higher in a stack holds all of it", async ({
  repo,
}) => {
  await runJob(repo, await repo.tip(), "audit", "failure");
  await runJob(repo, await repo.tip(), "test", "cancelled");
  const parent = await openPull(repo, "parent");
  const child = await openPull(repo, "child", { base: "parent" });
  await runJob(repo, await parent.head(), "audit", "failure");
  const end = await startJob(repo, await child.head(), "test");

  expect(await land(child)).toMatch(/waits for `test` to end on #2 \(until \d{4}-.* UTC\)/);
  await end("cancelled");
  expect(await child.reply()).toMatch(/has stopped\. `test` did not pass on #2[^]*Nothing was merged/);
  expect(listMergeRequests(repo)).toEqual([]);

  await runJob(repo, await child.head(), "test", "success");
  expect(await land(child)).toMatch(/Landed #1 and #2\.[^]*failing on `main` too: `audit` on #1\./);
});

test("a landing waits for a workflow with no running job, and other commits' results cost it nothing", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo({ files: workflow("ci", ["pull_request"], ["build", "test"]) });
  const [pull, other] = [await openPull(repo, "one"), await openPull(repo, "two")];
  const [run, otherRun] = testbed.github.listRuns(repo.name);
  expect(await land(pull)).toContain("waits for `GitHub Actions` to end on #1");

  // The landing also polls, every 2 s at most. Each of its tries reads its head's runs once.
  const countTries = () =>
    testbed.github.exchanges.filter(({ path }) => path.startsWith(`/repos/${repo.name}/actions/runs`)).length;
  await testbed.idle();
  const [before, start] = [countTries(), Date.now()];
  for (let round = 0; round < 12; round++) {
    otherRun.rerun();
    otherRun.end("success");
    await testbed.idle();
  }
  expect(countTries() - before).toBeLessThanOrEqual(2 + (Date.now() - start) / 2000);
  expect(await isMerged(other)).toBe(false);

  run.end("success", { job: "build" });
  run.end("failure", { job: "test" });
  expect(await pull.reply()).toContain("`test` did not pass on #1");
  await reopen(repo, pull);
  testbed.github.listRuns(repo.name, run.sha).at(-1).end("success");
  expect(await land(pull)).toContain("Landed #1.");
});

test("a required check that was cancelled holds back its whole stack, and one that never starts has a deadline", async ({
  newRepo,
  testbed,
}) => {
  const on = { push: { branches: "child" }, pull_request: { branches: "parent" } };
  const repo = await newRepo({ files: workflow("ci", on, ["ci"]) });
  await protect(repo);
  const parent = await openPull(repo, "parent");
  const child = await openPull(repo, "child", { base: "parent" });
  await passCi(repo, parent);
  const [pushed, proposed] = testbed.github.listRuns(repo.name, await child.head());
  pushed.end("cancelled");
  proposed.end("success");

  expect(await land(child)).toContain("waits for the required check `ci` (cancelled: re-run it) on #2.");
  expect(listMergeRequests(repo)).toEqual([]);
  testbed.github.onRun(repo.name, (run) => run.end("skipped"));
  pushed.rerun();
  expect(await child.reply()).toContain("Landed #1 and #2.");

  const hasty = await newRepo({ config: { together: { enabled: false, deadline: "1ms" } } });
  await protect(hasty);
  const pull = await openPull(hasty, "one");
  await pull.ask("/land");
  expect(await pull.reply()).toContain("waits for");
  expect(await pull.reply()).toMatch(
    /has stopped\. `main` requires `ci`.* `ci` never started\..*`branches` or `paths`.*close and reopen/,
  );
});

test("a head that Coppice has just made is not merged before its CI has begun", async ({ newRepo }) => {
  const repo = await newRepo({ config: { land: { method: "squash" }, autofix: { rounds: 0 } } });
  const parent = await openPull(repo, "parent");
  const { pull } = await stackOn(repo, parent, "Add two", "echo 2 > two");
  // As with `branches: [main]`, the stacked PR has had no CI so far.
  await runJob(repo, await parent.head(), "test", "success");

  expect(await land(pull)).toContain(`waits for CI to run on #${pull.number}`);
  await runJob(repo, await pull.head(), "test", "failure");
  expect(await pull.reply()).toContain(`Not merged: #${pull.number}. \`test\` did not pass`);
  expect(listMergeRequests(repo)).toEqual(["1 squash 202"]);
});

test("a check that outlasts the deadline stops the landing, and a required one cannot be overridden", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { together: { enabled: false, deadline: "1ms" } } });
  await protect(repo);
  const pull = await openPull(repo, "one");
  await passCi(repo, pull);
  await startJob(repo, await pull.head(), "stop hook");

  expect(await pull.ask("/land")).toMatch(
    /Nothing was merged\. `stop hook` on #1 did not end within[^]*`\/land --despite stop hook`/,
  );
  expect(await pull.ask("/land --despite ci")).toContain("GitHub requires `ci` on `main`");
  expect(await land(pull, "/land --despite stop hook")).toContain("Landed #1.");
});

test("/land all leaves out what fails its CI, and an integration PR is no way around a member's", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { together: {}, land: { as: "integration" } } });
  const pulls = [];
  for (const name of ["red", "slow", "green"]) pulls.push(await openBatchPull(repo, name, { [name]: "" }));
  const [red, slow, green] = pulls;
  await runJob(repo, await red.head(), "test", "failure");
  const end = await startJob(repo, await slow.head(), "test");

  expect(await green.ask("/land all")).toMatch(
    /^Landing #2 and #3 [^]*Left out[^]*`test` did not pass on #1/,
  );
  expect(await green.reply()).toContain("waits for `test` to end on #2");
  await expect.poll(() => repo.file("green")).toBe("");
  await end("failure");
  expect(await green.reply()).toMatch(
    /Landed #3\.[^]*Not merged: #2\. `test` did not pass on #2.*`\/land all --despite test`/,
  );
  expect(listMergeRequests(repo)).toEqual(["4 merge 202"]);
});

test("the advice overrides every failing job of a large matrix", async ({ repo }) => {
  const pull = await openPull(repo, "one");
  const head = await pull.head();
  for (let shard = 1; shard <= 12; shard++) await runJob(repo, head, `test (${shard})`, "failure");

  const [, advice] = /or type `(.*)`\./.exec(await pull.ask("/land"));
  expect(await land(pull, advice)).toContain("Landed #1.");
});
