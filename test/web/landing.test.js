import { expect } from "vitest";
import { test as base } from "../support/fixtures.js";
import { runJob, startJob } from "../support/reviewer.js";
import { isMerged, passCi, protect } from "../together/landings.js";
import { confirm, follow, press, waitForText } from "./browser.js";
import { signIn, withOperator } from "./operator.js";

const test = withOperator(base);

const region = (page, name) => page.getByRole("region", { name });
const getRow = (within, repo, { issue }) => within.locator(`#issue-${repo.id}-${issue.number}`);

test("Stack and fix stacks a PR, and its Land takes no commit from below that the page's commit lacks", async ({
  testbed,
  newRepo,
  operator: page,
}) => {
  const repo = await newRepo({ config: { together: {}, autofix: { together: false } } });
  const lower = await repo.openAgentPull("Say hello", "echo hello > greeting.txt");
  const upper = await repo.openAgentPull("Say hi", "echo hi > greeting.txt");
  await page.goto(`${testbed.coppice.url}/?q=${repo.name}`);
  const row = getRow(page, repo, upper);
  await press(row, "Stack and fix");
  await (await upper.issue.turn()).does("echo 'hello, hi' > greeting.txt");
  await upper.pull.reply();
  await waitForText(row, "Stacked");
  expect((await upper.pull.get()).base.ref).toBe((await lower.pull.get()).head.ref);

  await testbed.idle();
  const release = testbed.github.holdWebhooks();
  try {
    await lower.pull.push({ "unseen.txt": "" });
    await confirm(page, row, "Land");
    expect(await upper.pull.reply()).toContain("#2 would land with #4, and has commits that");
  } finally {
    release();
  }
  await waitForText(region(page, "Answers").getByRole("alert"), "#2 would land with #4");
  expect(await isMerged(lower.pull)).toBe(false);

  await upper.pull.until("the new commit from below", async () => {
    const commits = await upper.pull.commits();
    return commits.some(({ parents }) => parents.length > 1) && commits.length > 2;
  });
  await testbed.idle();
  await page.reload();
  await confirm(page, row, "Land");
  await waitForText(region(page, "Answers"), "Landed #2 and #4.");
  expect(await repo.file("greeting.txt")).toBe("hello, hi\n");
  await testbed.idle();
  for (const { id } of await upper.pull.unread()) repo.read.add(id);
});

test("CI that runs again is not ready; a writer lands all; what leaves the queue needs them; a lost repository ends the wait", async ({
  testbed,
  newRepo,
  page,
}) => {
  const lines = "1\n2\n3\n4\n5\n6\n7\n8\n";
  const repo = await newRepo({ config: { together: {} }, files: { lines } });
  const first = await repo.openAgentPull("Spell one", "sed -i s/1/one/ lines");
  const second = await repo.openAgentPull("Spell eight", "sed -i s/8/eight/ lines");
  const allow = (permission) =>
    testbed.as().rest.repos.addCollaborator({ ...repo.at, username: "stranger", permission });
  await allow("push");
  await signIn(page, testbed, "stranger");
  const inbox = await page.context().newPage();
  await inbox.goto(testbed.coppice.url);
  await follow(page, "Batches");
  const card = page.getByRole("region", { name: `${repo.name} main`, exact: true });

  const head = await first.pull.head();
  await runJob(repo, head, "unit", "success");
  await waitForText(getRow(inbox, repo, first), "CI passes");
  await waitForText(card, "2 of 2 ready to land");
  await testbed.idle();
  const end = await startJob(repo, head, "unit");
  await waitForText(getRow(inbox, repo, first), "It waits for CI.");
  await waitForText(card, "1 of 2 ready to land");
  await end("success");
  await waitForText(card, "2 of 2 ready to land");

  // The queue will wait for a check that never comes.
  await testbed.idle();
  await protect(repo);
  await allow("pull");
  await confirm(page, card, "Land all");
  await waitForText(page, "You can no longer write to this repository.");
  await testbed.idle();
  expect(await first.pull.unread()).toEqual([]);
  await allow("push");
  await page.goto(`${testbed.coppice.url}/batches`);
  await confirm(page, card, "Land all");
  expect(await first.pull.reply()).toMatch(/^Landing #2 on `main`[^]*#4 changes the same files/);
  expect(await first.pull.reply()).toContain("the required check `ci` on #2");
  await waitForText(getRow(region(inbox, "Needs you"), repo, second), "It has left the landing queue.");

  await confirm(inbox, getRow(inbox, repo, second), "Land");
  expect(await second.pull.reply()).toContain("Landing #4");
  await second.pull.reply();
  await waitForText(getRow(region(inbox, "In review"), repo, second), "It is in the landing queue");
  await inbox.close();

  await waitForText(region(page, "Answers"), "Under way");
  await testbed.idle();
  await testbed.as().rest.repos.update({ ...repo.at, archived: true });
  await waitForText(region(page, "Answers").getByRole("alert"), "The repository is archived");
  await testbed.as().rest.repos.removeCollaborator({ ...repo.at, username: "stranger" });
});

test("a PR is not ready while the check that its base requires has not begun", async ({
  testbed,
  repo,
  operator: page,
}) => {
  await protect(repo);
  const opened = await repo.openAgentPull();
  await page.goto(`${testbed.coppice.url}/?q=${repo.name}`);
  const row = getRow(page, repo, opened);
  await waitForText(row, "CI lacks a required check");
  expect(await row.locator(".state").textContent()).toBe("Not ready");
  await passCi(repo, opened.pull);
  await row.getByText("Ready", { exact: true }).waitFor();
});
