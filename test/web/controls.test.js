import { expect } from "vitest";
import { callTool } from "../support/agent-tools.js";
import { test as base } from "../support/fixtures.js";
import { expectResponsive, press, waitForText } from "./browser.js";
import { withOperator } from "./operator.js";

const test = withOperator(base);

const button = (within, name) => within.getByRole("button", { name, exact: true });
const messageBox = (page) => page.getByRole("textbox", { name: "Message", exact: true });
const queued = (page, text) => page.getByRole("form", { name: `Message: ${text}` });
const readQueue = (page) =>
  page.locator("#queue textarea").evaluateAll((all) => all.map(({ value }) => value));
const readFocus = (page) => page.evaluate("document.activeElement.id");
const answers = (page, text) => waitForText(page.locator("#answers"), text);

async function openThread(page, { coppice }, repo, title) {
  const issue = await repo.labelIssue(title);
  const turn = await issue.turn();
  await page.goto(`${coppice.url}/threads/${repo.id}/1-a`);
  return { issue, turn };
}

async function send(page, text, answer) {
  await messageBox(page).fill(text);
  await press(page, "Send");
  await answers(page, answer);
}

test("typed text, the focus and the scroll position outlast every press, a reload and a merge", async ({
  testbed,
  repo,
  operator: page,
}) => {
  const { issue, turn } = await openThread(page, testbed, repo, "Paint the fence");
  await send(page, "One", "Queued as message 1");
  await send(page, "Two", "Queued as message 2");
  expect(await messageBox(page).inputValue()).toBe("");

  // Send, with an edit in the queue that is not saved.
  await queued(page, "One").getByRole("textbox").fill("One, edited");
  await messageBox(page).fill("Three");
  await button(page, "Send").press("Enter");
  await answers(page, "Queued as message 3");
  expect(await readQueue(page)).toEqual(["One, edited", "Two", "Three"]);
  expect(await readFocus(page)).toBe("commands-agent");
  await waitForText(queued(page, "One"), "Your edit is not saved");
  expect(await queued(page, "Two").getByText("Your edit is not saved").isVisible()).toBe(false);

  // Move up, by keyboard, far down the page, with text in the message box.
  await messageBox(page).fill("Half a thought");
  await page.getByText("What the agent was told").click();
  await page.setViewportSize({ width: 375, height: 500 });
  await page.evaluate("scrollTo(0, 0)");
  const moveUp = button(queued(page, "Three"), "Move up");
  await moveUp.focus();
  const form = await queued(page, "Three").getAttribute("id");
  await page.keyboard.press("Enter");
  await answers(page, "It is number 2 now");
  expect(await readFocus(page)).toBe(`${form}-up`);
  expect(await page.evaluate("scrollY")).toBeGreaterThan(200);
  await page.locator(`#${form}-up:not([aria-disabled])`).waitFor();
  await page.keyboard.press("Enter");
  await answers(page, "It is number 1 now");
  // The button is gone. Enter must not meet Drop, and Tab goes on from this message.
  expect(await readFocus(page)).toBe(form);
  await page.keyboard.press("Tab");
  expect(await readFocus(page)).toBe(`${form}-text`);
  expect(await page.locator("#run details[open]").count()).toBe(1);
  await page.getByText("What the agent was told").click();
  await expectResponsive(page, "controls-queue");
  await page.reload();
  expect([await messageBox(page).inputValue(), await readQueue(page)]).toEqual([
    "Half a thought",
    ["Three", "One, edited", "Two"],
  ]);

  // Move up from a stale page, and Save over another person's edit.
  await page.evaluate("holdRefreshes()");
  await issue.ask("/queue edit 3 Two, by another");
  await issue.ask("/queue edit 2 One, by another");
  expect(await readQueue(page)).toEqual(["Three", "One, edited", "Two"]);
  await press(page.locator("#queue li").last(), "Move up");
  await answers(page, "It is number 2 now");
  expect(await readQueue(page)).toEqual(["Three", "Two, by another", "One, edited"]);
  await press(queued(page, "One"), "Save");
  await answers(page, "changed meanwhile");
  await answers(page, "One, by another");
  await press(queued(page, "One"), "Save");
  await answers(page, "Saved your edit");
  expect(await issue.ask("/queue")).toMatch(/Three\n.*Two, by another\n.*One, edited/);

  // A message goes while it is being edited.
  await queued(page, "Three").getByRole("textbox").fill("Three, and more");
  await Promise.all([1, 2, 3].map(() => issue.comment("/queue drop 1")));
  for (const _ of [1, 2, 3]) await issue.reply();
  const unsent = page.getByRole("textbox", { name: "Text that was not sent" });
  await page.locator("#queue form").first().waitFor({ state: "detached" });
  await page.keyboard.type(" still");
  expect(await unsent.inputValue()).toBe("Three, and more still");
  await press(page, "Discard");

  // Selected text stays selected, and does not keep the page from changing around it.
  await page.locator("#title h1").selectText();
  await turn.does("echo blue > fence");
  await waitForText(page.locator("#title"), "in review");
  expect(await page.evaluate("String(getSelection())")).toContain("Paint the fence");

  // The PR merges meanwhile.
  const pull = await issue.pull();
  await pull.reaches("in-review");
  await button(page, "Land").waitFor();
  await expectResponsive(page, "controls-in-review");
  // Land is for the commit that the page showed, even if Coppice has not yet heard of a newer one.
  const release = testbed.github.holdWebhooks();
  await pull.push({ fence: "red\n" });
  page.once("dialog", (dialog) => dialog.accept());
  await press(page, "Land");
  expect(await pull.reply()).toContain("a newer commit than the page showed");
  release();
  await pull.merge();
  await waitForText(page.locator("#title"), "settled");
  expect(await unsent.inputValue()).toBe("Half a thought");
  await expectResponsive(page, "controls-unsent");
  await page.reload();
  expect(await unsent.inputValue()).toBe("Half a thought");
  await press(page, "Discard");
  await page.reload();
  expect(await unsent.count()).toBe(0);
});

test("a control does what it says: after Stop, under a question, and when a run ends under the pointer", async ({
  testbed,
  repo,
  operator: page,
}) => {
  const { issue, turn } = await openThread(page, testbed, repo, "Paint the gate");

  // The answer to a press is lost on its way back, and the press is made again.
  const loseAnswer = async (route) => {
    await route.fetch();
    await route.abort();
  };
  await page.route(/commands/, loseAnswer, { times: 1 });
  await messageBox(page).fill("Older");
  await press(page, "Send");
  await waitForText(page.getByRole("alert"), "Coppice did not answer");
  await press(page, "Send");
  await answers(page, "Queued as message 1");
  expect(await readQueue(page)).toEqual(["Older"]);

  // Send after Stop, with a queue.
  await button(page, "Stop").press("Enter");
  await answers(page, "Stopped");
  expect(await readFocus(page)).toBe("commands");
  await turn.ended;
  await send(page, "Newer", "runs next");
  const second = await issue.turn();
  expect(second.prompt).toContain("Newer");
  expect(second.prompt).not.toContain("Older");
  await press(queued(page, "Older"), "Drop");
  await answers(page, "Dropped");

  // The run ends under the pointer, with a question, after a message was begun.
  await messageBox(page).fill("Use a brush");
  await button(page, "Steer now").hover();
  const { x, y, width, height } = await button(page, "Steer now").boundingBox();
  const spot = [x + width / 2, y + height / 2];
  await callTool(second, "ask", { question: "Red or blue?\nThe fence is blue.\nThe door is red." });
  await second.finish();
  await issue.reply();
  await waitForText(page.locator("#status"), "Red or blue?");
  expect(await page.evaluate(`document.elementFromPoint(${spot.join()}).textContent`)).toBe("Steer now");
  expect(await button(page, "Steer now").isDisabled()).toBe(true);
  await page.mouse.click(...spot);
  await page.mouse.move(0, 0);
  await button(page, "Steer now").waitFor({ state: "detached" });
  await press(page, "Answer");
  await answers(page, "asked a question meanwhile");

  // Under the question there is one box, and Resume sends what it holds.
  expect(await page.getByRole("textbox").count()).toBe(1);
  await expectResponsive(page, "controls-question");
  await page.getByRole("textbox", { name: "Your answer" }).fill("Blue, please");
  await press(page, "Resume");
  const third = await issue.turn();
  expect(third.prompt).toContain("Blue, please");
  await button(page, "Steer now").waitFor();
  expect(await messageBox(page).inputValue()).toBe("");

  // In a list, another message's button comes under the pointer.
  for (const text of ["First", "Second"]) await issue.ask(`/agent ${text}`);
  await queued(page, "Second").waitFor();
  await button(queued(page, "First"), "Save").hover();
  // A finger may be on its way too, so the button is switched off for a moment.
  await button(queued(page, "Second"), "Save").evaluate((save) =>
    new MutationObserver(() => (save.wasPaused ||= save.ariaDisabled)).observe(save, { attributes: true }),
  );
  await issue.ask("/queue drop 1");
  await queued(page, "First").waitFor({ state: "detached" });
  expect(await button(queued(page, "Second"), "Save").evaluate((save) => save.wasPaused)).toBe("true");
  await page.locator("#queue button:hover:not([aria-disabled])").waitFor();
  await page.mouse.down();
  await page.mouse.up();
  await waitForText(page.getByRole("alert"), "changed under the pointer");
  await press(queued(page, "Second"), "Drop");
  await answers(page, "Dropped");

  await press(page, "Fork", { clickCount: 2 });
  await answers(page, "Forked as");
  await issue.turn("b");
  await testbed.idle();
  expect(await issue.status()).not.toContain("1-c");
});

test("in the inbox, an answer keeps its text and the focus while rows come and go", async ({
  repo,
  operator: page,
}) => {
  const issues = [];
  for (const title of ["Paint the shed", "Paint the bench", "Paint the porch"]) {
    const issue = await repo.labelIssue(title);
    const turn = await issue.turn();
    await callTool(turn, "ask", { question: "Red or blue?" });
    await turn.finish();
    await issue.reply();
    issues.push(issue);
  }
  const row = (number) => page.locator(`#issue-${repo.id}-${number}`);
  await row(3).getByRole("textbox").fill("Green");
  await row(1).getByRole("textbox").fill("Blue");
  await button(row(1), "Answer").press("Enter");
  expect((await issues[0].turn()).prompt).toContain("Blue");
  await page.locator("#working").locator(row(1)).waitFor();
  expect(await readFocus(page)).toBe(`issue-${repo.id}-2`);
  await answers(page, "is working");
  await page.getByRole("button", { name: "Dismiss" }).press("Enter");
  await page.getByRole("button", { name: "Dismiss" }).waitFor({ state: "detached" });
  expect(await readFocus(page)).toBe(`issue-${repo.id}-2`);

  // Someone else answers the question that is being answered here.
  await row(3).getByRole("textbox").press("End");
  await issues[2].comment("/agent Red");
  await issues[2].turn();
  await page.locator("#working").locator(row(3)).waitFor();
  await page.keyboard.type(", please");
  expect(await page.locator("#needs-you .unsent textarea").inputValue()).toBe("Green, please");
  await expectResponsive(page, "controls-inbox");
  await press(page, "Discard");

  await row(2).getByRole("textbox").fill("Yellow");
  await page.context().clearCookies();
  await press(row(2), "Answer");
  await waitForText(row(2).getByRole("alert"), "You are signed out");
  expect(await row(2).getByRole("textbox").inputValue()).toBe("Yellow");
  await row(2).getByRole("textbox").clear();
  await issues[1].close();
});
