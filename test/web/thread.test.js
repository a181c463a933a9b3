import { expect } from "vitest";
import { test as base } from "../support/fixtures.js";
import { click, follow, expectResponsive, press, waitForText } from "./browser.js";
import { HOSTILE, runCommand, withOperator } from "./operator.js";

const test = withOperator(base);

test("a thread is followed live as text, steered by its buttons, and found in the inbox", async ({
  testbed,
  repo,
  operator: page,
}) => {
  const issue = await repo.labelIssue(`Greet ${HOSTILE.slice(0, 45)}`);
  const turn = await issue.turn();
  await click(page.getByRole("region", { name: "Working" }).getByRole("link", { name: "Greet <img" }));
  const transcript = page.getByRole("list", { name: "Transcript of run 1" });
  await transcript.waitFor();
  await turn.print(`${HOSTILE} ${testbed.github.webhookSecret} ghp_${"a".repeat(36)} end`);
  await waitForText(transcript, `${HOSTILE} [hidden] [hidden] end`);
  expect(await page.locator("main img, main script").count()).toBe(0);
  expect(await page.title()).toContain("1-a Greet");
  await waitForText(page, `${testbed.home}/workers/1/threads/${repo.id}/1-a`);

  const message = page.getByRole("textbox", { name: "Message", exact: true });
  await message.fill("Use capitals in List<String>");
  await page.keyboard.press("Control+Enter");
  await waitForText(page, "Queued as message 1");
  await message.fill("--from 7 keep me");
  await press(page, "Fork");
  await waitForText(page.getByRole("alert"), "has no finished run");
  expect(await message.inputValue()).toBe("--from 7 keep me");
  await message.clear();

  await turn.does(`echo '<b>hello</b>' > greeting.txt`, "Added a greeting.");
  const second = await issue.turn();
  expect(second.prompt).toContain(
    "## Your request, from the operator of Coppice\n\nUse capitals in List<String>",
  );
  await second.print("Reading greeting.txt");
  await waitForText(page.getByRole("list", { name: "Transcript of run 2" }), "Reading greeting.txt");
  await second.does("echo HELLO > greeting.txt; echo HI > short.txt", "Used capitals.");
  await page.locator("#title").getByText("in review").waitFor();
  expect(await issue.reply()).toContain("Run 2 pushed");
  await expectResponsive(page, "thread");

  await follow(page, "Diff of run 2");
  await waitForText(page, "-<b>hello</b>");
  await expectResponsive(page, "diff");
  await follow(page, "Whole branch");
  await page.getByText("-<b>hello</b>").waitFor({ state: "detached" });
  await waitForText(page, "+HELLO");
  expect(await page.locator(".removed").count()).toBe(0);

  // Sending one form twice forks once.
  await follow(page, "1-a");
  await message.waitFor();
  const form = await page.evaluate("Object.fromEntries(new FormData(document.querySelector('.controls')))");
  for (const _ of [1, 2])
    await page.request.post(`${page.url()}/commands`, { form: { ...form, name: "fork" } });
  await issue.turn("b");
  await page.goto(page.url().replace(/a$/, "b"));
  await press(page, "Stop");
  await issue.shows("It was stopped by the operator");
  expect(await issue.status()).not.toContain("1-c");

  await follow(page, "Inbox");
  const card = page.locator(`#needs-you #issue-${repo.id}-1`);
  await waitForText(card.locator(".tree .tree"), "fork of 1-a");
  await expectResponsive(page, "inbox");
  await page.keyboard.press("/");
  await page.keyboard.type(`GREET ${repo.name}`);
  await page.keyboard.press("Enter");
  await page.waitForURL(/q=/);
  expect(await page.locator(".issue").count()).toBe(1);

  const status = JSON.parse((await runCommand(testbed, ["status", "--json"]))[0]);
  expect(status.workers).toMatchObject([{ harnesses: ["first", "second"], concurrency: 4 }]);
  expect(status.threads.filter(({ repository }) => repository === repo.name)).toMatchObject([
    { repository: repo.name, id: "1-a", state: "in-review", pull: 2 },
    { id: "1-b", state: "needs-you", from: { thread: "1-a", how: "fork" } },
  ]);
  expect((await runCommand(testbed, ["status"])).join("\n")).toContain(
    `\n  ${repo.name} 1-a  in-review  PR #2`,
  );
});
