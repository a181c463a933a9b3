import { pino } from "pino";
import { expect } from "vitest";
import { Engine } from "../../src/engine/engine.ts";
import { BatchInputs } from "../../src/engine/records/batch-inputs.ts";
import { KnownRepositories } from "../../src/engine/records/known-repositories.ts";
import { testWith } from "../support/fixtures.js";
import { runJob } from "../support/reviewer.js";
import { addLabel, openBatchPull } from "../together/batches.js";
import { isMerged, passCi, protect } from "../together/landings.js";
import { openPull } from "../together/pulls.js";
import { click, expectResponsive, follow, press, waitForText } from "./browser.js";
import { HOSTILE, withOperator } from "./operator.js";

const test = withOperator(testWith());

const getBase = (page, repo, base = "main") =>
  page.getByRole("region", { name: `${repo.name} ${base}`, exact: true });
const getRow = (page, repo, { number }) => page.locator(`#pull-${repo.id}-${number}`);

/** No test in a sandbox can flake on cue, so this reports what the checks would. */
async function reportFlaky({ testbed, id }, flaky) {
  const url = `unix://${testbed.redisSocket}`;
  const engine = await Engine.open({ url, effects: {}, quota: {}, log: pino({ level: "silent" }) });
  try {
    await engine.repositories.dispatch({ repo: id, number: 0 }, { type: "tests-seen", base: "main", flaky });
  } finally {
    await engine.close();
  }
}

test("a base shows every open PR as it is now, and a search turns into history", async ({
  newRepo,
  operator: page,
}) => {
  const verify = "if test -e rename -a -e caller; then echo '<i>words is gone</i>'; exit 1; fi";
  const repo = await newRepo({ config: { verify, together: {} }, files: { "CHANGELOG.md": "" } });
  const wanted = [
    ["Rename words()", "main", { rename: "", "CHANGELOG.md": "- Rename\n", "README.md": "# One\n" }],
    ["Document the rename", "branch-0", { notes: "" }],
    ["Call words()", "main", { caller: "" }],
    ["Retitle the README", "main", { "README.md": "# Two\n" }],
    ["Log a change", "main", { "CHANGELOG.md": "- More\n" }],
    [HOSTILE, "main", { other: "" }],
  ];
  const pulls = [];
  for (const [index, [title, base, files]] of wanted.entries())
    pulls.push(await openPull(repo, `branch-${index}`, { title, base, files }));
  for (const pull of pulls.slice(0, 5)) await addLabel(repo, pull);
  await reportFlaky(repo, [{ file: "test/net.test.js", name: "connects" }]);

  await follow(page, "Batches");
  const base = getBase(page, repo);
  await waitForText(base, "3 of 5 ready to land");
  await expect
    .poll(() => base.getByRole("listitem").allTextContents())
    .toEqual([
      expect.stringMatching(/^fails#3 Call words.*It and #1 pass alone, and fail together/),
      expect.stringMatching(/^conflicts#4 .*It conflicts with #1 in README.md(?!.*batch report)/),
      expect.stringMatching(/^passes together#1 /),
      expect.stringMatching(/^passes together#2 .*on #1/),
      expect.stringMatching(/^passes together#5 /),
      expect.stringContaining(`outside#6 ${HOSTILE} Coppice did not open it.`),
    ]);
  await waitForText(page.getByRole("region", { name: "Flaky tests" }), "test/net.test.js: connects");
  await expectResponsive(page, "batches");

  await follow(base, "Conflicts and runs");
  const search = page.url();
  await page.getByRole("cell", { name: "#1 and #4 conflict in README.md" }).waitFor();
  await page.getByRole("cell", { name: "#3 and #1 fail together" }).waitFor();
  const stacks = page.getByRole("region", { name: "Stacks" });
  await waitForText(stacks.locator("li li li"), "Document the rename");
  await waitForText(page, "Settled with no agent when it lands: CHANGELOG.md (both additions kept).");
  const runs = page.getByRole("region", { name: "Runs of the search" });
  await waitForText(runs, "The smallest set that fails is #1, #3.");
  await runs.getByText("Log", { exact: true }).first().click();
  await waitForText(runs, "<i>words is gone</i>");
  expect(await page.getByText("This search is history.").count()).toBe(0);
  await expectResponsive(page, "batch");

  // On a phone the matrix scrolls sideways, and its rows keep their labels.
  await page.setViewportSize({ width: 320, height: 740 });
  const matrix = page.getByRole("region", { name: "Conflicts", exact: true });
  expect(await matrix.evaluate((box) => ((box.scrollLeft = 1000), box.scrollLeft))).toBeGreaterThan(40);
  const label = await matrix.getByRole("rowheader", { name: "#4" }).boundingBox();
  expect(label.x).toBeGreaterThanOrEqual((await matrix.boundingBox()).x);

  await follow(page, "Batches");
  await repo.push({ ".github/coppice.yml": "verfy: make test\n" });
  await waitForText(base, "The repository's config has mistakes.");
  await waitForText(base, "verfy");
  expect(await base.textContent()).toMatch(/^(?!.*\d of \d).*Not verified/s);
  expect(await page.locator("main .good").count()).toBe(0);
  expect(await page.getByRole("button", { name: "Land all" }).count()).toBe(0);
  expect(await pulls[0].reply()).toContain("Coppice cannot verify the open pull requests together");
  await expectResponsive(page, "batches-halted");

  await repo.push({ ".github/coppice.yml": "verify: 'true'\n" });
  for (const { number } of [pulls[3], pulls[5]])
    await repo.as().rest.pulls.update({ ...repo.at, pull_number: number, state: "closed" });
  await waitForText(base, "4 of 4 ready to land");
  expect(await base.getByText("mistakes").count()).toBe(0);

  for (const number of [2, 1, 3, 5])
    await repo.as().rest.pulls.update({ ...repo.at, pull_number: number, state: "closed" });
  await waitForText(page, "No pull request is open.");
  expect(await page.locator("main").textContent()).not.toMatch(/\d of \d/);
  await click(page.getByRole("link", { name: /earlier searches/ }));
  await page.getByRole("cell", { name: "4 of 4 passed" }).first().waitFor();
  expect(await page.locator("main .good").count()).toBe(0);
  await expectResponsive(page, "batches-history");
  await page.goto(search);
  await waitForText(page, "This search is history.");
  const colours = await page
    .locator("main .pill")
    .evaluateAll((all) => all.map((one) => getComputedStyle(one).color));
  expect(new Set(colours).size).toBe(1);
  await expectResponsive(page, "batch-history");
});

test("Land all takes only what the page showed, the queue says what it waits for, and Stop empties it", async ({
  newRepo,
  browser,
  operator: page,
}) => {
  const lines = "1\n2\n3\n4\n5\n6\n7\n8\n";
  const repo = await newRepo({ config: { together: {}, autofix: { ci: false } }, files: { lines } });
  await protect(repo);
  const first = await openBatchPull(repo, "first", { lines: lines.replace("1", "one") });
  const second = await openBatchPull(repo, "second", { lines: lines.replace("8", "eight") });
  const { pull: agents } = await repo.openAgentPull();
  await passCi(repo, agents);
  page.on("dialog", (dialog) => dialog.accept());
  await follow(page, "Batches");
  const base = getBase(page, repo);
  const queue = base.getByRole("region", { name: "Landing queue" });
  const answers = page.getByRole("region", { name: "Answers" });
  await waitForText(base, "3 of 3 ready to land");

  // Without script, this page stays as it was loaded.
  const stale = await browser.newPage({ javaScriptEnabled: false });
  await stale.context().addCookies(await page.context().cookies());
  await stale.goto(page.url());
  await runJob(repo, await agents.head(), "lint", "failure");
  await waitForText(getRow(page, repo, agents), "CI fails: lint.");
  await waitForText(base, "2 of 3 ready to land");
  expect(await getRow(page, repo, agents).locator(".good").count()).toBe(0);
  await press(stale, "Land all");
  await waitForText(stale, "have changed since the page showed them");
  await expectResponsive(page, "batches-overlap");

  await press(base, "Land all");
  expect(await first.reply()).toMatch(
    /^Landing #1 on `main`[^]*#2 changes the same files as others[^]*they are not ready: #4\./,
  );
  await waitForText(queue, "It waits for the required check ci on #1.");
  await first.reply();
  await press(queue, "Stop");
  await waitForText(answers, "The operator stopped it.");
  expect(await first.reply()).toMatch(/^The landing has stopped\. The operator stopped it\./);
  await queue.waitFor({ state: "detached" });
  await waitForText(getRow(page, repo, second), "changes the same files as others");

  await waitForText(base, "2 of 3 ready to land");
  await passCi(repo, first);
  await base.getByRole("checkbox", { name: "Include overlaps" }).check();
  await press(base, "Land all");
  await waitForText(queue, "1 of 2 merged");
  await waitForText(getRow(page, repo, second), "It waits for the required check ci on #2.");
  await expectResponsive(page, "batches-landing");
  await passCi(repo, second);
  await waitForText(answers, "Landed #1 and #2.");
  await queue.waitFor({ state: "detached" });
  expect(await Promise.all([first, second, agents].map(isMerged))).toEqual([true, true, false]);
  expect([await first.reply(), await first.reply(), await first.reply()]).toEqual([
    expect.stringMatching(/^Landing #1 and #2/),
    expect.stringContaining("The landing waits for"),
    expect.stringMatching(/^Landed #1 and #2\./),
  ]);
});

test("long lists of pull requests and of repositories go on in pages", async ({
  testbed,
  operator: page,
}) => {
  const shared = { title: "A change", head: "a", base: "main", baseCommit: "b", draft: false, labels: [] };
  const listPulls = (length) =>
    Array.from({ length }, (_, index) => ({ ...shared, number: index + 1, updatedAt: 1 }));
  // GitHub does not have them, so no earlier test's job may still be listing the installation.
  await testbed.idle();
  await testbed.withRedis(async (redis) => {
    for (let id = 9001; id <= 9021; id++) {
      await new KnownRepositories(redis).record({ id, installation: 1, name: `a/${id}` });
      await new BatchInputs(redis).savePulls(id, 1, listPulls(id === 9021 ? 502 : 1));
    }
  });
  const rows = page.locator("[id^=pull-9021-] .id");
  await follow(page, "Batches");
  await page.getByRole("link", { name: "More repositories" }).waitFor();
  expect([await page.locator(".repository-batches").count(), await rows.count()]).toEqual([20, 0]);
  for (const [link, count, last] of [
    ["More repositories", 50, "#50"],
    ["452 more pull requests", 500, "#500"],
    ["2 more pull requests", 2, "#502"],
    ["Previous pull requests", 500, "#500"],
  ]) {
    await follow(page, link);
    await rows.last().getByText(last, { exact: true }).waitFor();
    expect(await rows.count()).toBe(count);
  }
});
