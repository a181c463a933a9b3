import { expect } from "vitest";
import { callTool } from "../support/agent-tools.js";
import { test as base } from "../support/fixtures.js";
import { follow, press, waitForText, withBrowser } from "./browser.js";
import { signIn } from "./operator.js";

const test = withBrowser(base);

test("without script, a writer signs in, answers a question, reads the diff, lands and signs out", async ({
  testbed,
  repo,
  browser,
}) => {
  const issue = await repo.labelIssue("Paint the door");
  const asking = await issue.turn();
  await callTool(asking, "ask", { question: "Red or blue?" });
  await asking.finish();
  await issue.reply();
  const page = await browser.newPage({ javaScriptEnabled: false });
  const requested = [];
  page.on("request", (request) => requested.push(request.resourceType()));
  const answers = page.getByRole("region", { name: "Answers" });
  const reloadUntil = (text) =>
    expect.poll(() => page.reload().then(() => page.getByRole("main").textContent())).toContain(text);

  await signIn(page, testbed, "maintainer", { at: `/?q=${encodeURIComponent(repo.name)}` });
  await waitForText(page, "Red or blue?");
  await page.getByRole("textbox", { name: "Your answer" }).fill("Blue");
  await press(page, "Answer");
  await waitForText(answers, "Sent to 1-a");
  expect(await page.getByRole("searchbox").inputValue()).toBe(repo.name);
  const turn = await issue.turn();
  expect(turn.prompt).toContain("Blue");

  // A refused press gives its text back.
  await follow(page, "Paint the door");
  const box = page.getByRole("textbox", { name: "Message", exact: true });
  await box.fill("--from 7 keep me");
  await press(page, "Fork");
  await waitForText(answers, "has no finished run");
  expect(await box.inputValue()).toBe("--from 7 keep me");
  await turn.does("mkdir '(front)'; echo blue > '(front)/door'");
  const pull = await issue.pull();
  expect(await issue.reply()).toContain("Run 2 pushed");
  await pull.reaches("in-review");

  // A press returns to its page, whatever the address holds.
  const review = `${testbed.coppice.url}/threads/${repo.id}/1-a/diff`;
  await page.goto(`${review}?file=${encodeURIComponent("(front)/door")}`);
  await reloadUntil("+blue");
  await press(page, "Send");
  await waitForText(answers, "Not done");
  expect(page.url()).toContain("/diff?file=");

  await follow(page, "Show all files");
  await reloadUntil("+blue");
  await press(page, "Land");
  expect(await pull.reply()).toContain("Landing #2");
  expect(await pull.reply()).toContain("Landed #2");
  await reloadUntil("Landed #2.");
  await press(page, "Sign out");
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  expect(requested).not.toContain("fetch");
});
