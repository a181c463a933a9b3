import { expect } from "vitest";
import { test as base } from "../support/fixtures.js";
import { isMerged, passCi, protect } from "../together/landings.js";
import { click, expectResponsive, follow, press, waitForText } from "./browser.js";
import { signInAsOperator, withOperator } from "./operator.js";

const test = withOperator(base);

const getAnswers = (page) => page.getByRole("region", { name: "Answers" });
const waitForAnswer = (page, role, text) =>
  getAnswers(page).getByRole(role).filter({ hasText: text }).waitFor();
const getThreadUrl = ({ testbed, id }, thread) => `${testbed.coppice.url}/threads/${id}/${thread}`;

async function land(page) {
  page.once("dialog", (dialog) => dialog.accept());
  await click(page.getByRole("button", { name: "Land", exact: true }).first());
}

test("Verify and Land show what the jobs decide later, and only in the tab that asked", async ({
  newRepo,
  operator: page,
}) => {
  const repo = await newRepo({ config: { together: { enabled: true }, autofix: { together: false } } });
  const [first, second] = [
    await repo.openAgentPull("Say hello", "echo hello > greeting.txt"),
    await repo.openAgentPull("Say hi", "echo hi > greeting.txt"),
  ];
  const third = await repo.openAgentPull("Say goodbye", "echo bye > farewell.txt");
  const other = await page.context().newPage();
  await other.goto(getThreadUrl(repo, "3-a"));
  await page.goto(getThreadUrl(repo, "1-a"));

  await press(other, "Verify together");
  await waitForAnswer(other, "alert", /#4: .*conflicts.*greeting\.txt/is);

  // Land on a second PR, while the first waits in the queue.
  await protect(repo);
  await land(page);
  await waitForAnswer(page, "status", /Under way.*required check ci on #2/s);
  await other.goto(getThreadUrl(repo, "5-a"));
  await land(other);
  await waitForAnswer(other, "status", /Under way.*required check ci on #6/s);
  await passCi(repo, first.pull);
  await waitForAnswer(page, "status", "Landed #2.");
  expect(await getAnswers(other).textContent()).toMatch(/^Under way(?!.*Landed)/s);
  expect([await isMerged(first.pull), await isMerged(third.pull)]).toEqual([true, false]);
  await passCi(repo, third.pull);
  await waitForAnswer(other, "status", "Landed #6.");
  for (const { pull } of [first, third])
    for (const start of ["Landing #", "The landing waits for", "Landed #"])
      expect(await pull.reply()).toContain(start);

  await passCi(repo, second.pull);
  await other.goto(getThreadUrl(repo, "3-a"));
  await land(other);
  await waitForAnswer(other, "alert", /#4 conflicts with main.*Nothing was merged/s);
  expect(await getAnswers(other).textContent()).not.toMatch(/Landed|Under way/);
  expect(await isMerged(second.pull)).toBe(false);
  expect([await second.pull.reply(), await second.pull.reply()]).toEqual([
    expect.stringContaining("Landing #4"),
    expect.stringContaining("The landing has stopped"),
  ]);
  await expectResponsive(other, "answers");
});

test("a double click forks once, and a fork that cannot start says so", async ({ repo, operator: page }) => {
  const { issue } = await repo.openAgentPull();
  await page.setViewportSize({ width: 375, height: 400 });
  await page.goto(getThreadUrl(repo, "1-a"));
  await press(page, "Fork", { clickCount: 2 });
  const turn = await issue.turn("b");
  await waitForAnswer(page, "status", /Forked as 1-b.*1-b is working/s);
  const { y, height } = await getAnswers(page).boundingBox();
  expect([y >= 0, y + height <= 400], "the answer is in view").toEqual([true, true]);
  await press(getAnswers(page), "Dismiss");
  await getAnswers(page).getByRole("status").waitFor({ state: "detached" });
  await turn.finish("It broke.", 1);
  await waitForAnswer(page, "alert", /1-b has failed/);
  await issue.reply();

  // Without script, the browser sends the form twice.
  const form = await page.evaluate("Object.fromEntries(new FormData(document.getElementById('commands')))");
  const send = async () =>
    (
      await page.request.post(`${getThreadUrl(repo, "1-a")}/commands`, { form: { ...form, name: "fork" } })
    ).text();
  for (const answer of [...(await Promise.all([send(), send()])), await send()]) {
    expect(answer).toContain("Forked as <code>1-c</code>");
    expect(answer).not.toMatch(/\b1-d\b/);
  }
  await issue.turn("c");
});

test("schedules show their times and what came of a run, until their repository is deleted", async ({
  testbed,
  newRepo,
  browser,
}) => {
  const soon = new Date(Date.now() + (3 * 24 + 19) * 3600_000);
  const [day, month, hour] = [soon.getUTCDate(), soon.getUTCMonth() + 1, soon.getUTCHours()];
  const schedules = {
    tidy: { cron: "0 3 1 1 *", timezone: "Europe/Oslo", task: "Tidy the README" },
    audit: { cron: `${soon.getUTCMinutes()} ${hour} ${day} ${month} *`, task: "Audit", harness: "missing" },
  };
  const repo = await newRepo({ config: { schedules } });
  const page = await browser.newPage({ timezoneId: "America/New_York" });
  await signInAsOperator(page, testbed);
  await follow(page, "Schedules");
  const section = page.getByRole("region", { name: repo.name, exact: true });
  const [tidy, audit] = ["tidy", "audit"].map((name) => section.getByRole("form", { name, exact: true }));
  await waitForText(tidy, /-01-01 03:00 Europe\/Oslo/);
  await waitForText(tidy, /-12-31 21:00 your time/);
  await waitForText(audit, "in 3 d 19 h");

  await press(tidy, "Pause");
  await waitForText(tidy, "paused by the operator");
  await press(tidy, "Resume");
  await waitForText(tidy, /-12-31 21:00 your time/);
  await press(tidy, "Run now");
  expect((await repo.turn()).prompt).toContain("Tidy the README");
  expect((await repo.issue(1).get()).body).toContain("run by the operator from the dashboard");
  await waitForAnswer(page, "status", /Opened #1.*1-a is working/s);
  await press(tidy, "Run now");
  await waitForAnswer(page, "alert", "the work on #1 has not ended");
  await press(audit, "Run now");
  await waitForAnswer(page, "alert", /Opened #2.*Nothing was started.*missing/s);
  await waitForText(audit, "nothing was started on #2");
  await expectResponsive(page, "schedules");

  // GitHub refuses before any webhook says why.
  await testbed.idle();
  const release = testbed.github.holdWebhooks();
  await testbed.as().rest.repos.delete(repo.at);
  repo.numbers.clear();
  release({ drop: true });
  await press(tidy, "Pause");
  await waitForAnswer(page, "alert", "It may have been deleted");
  await waitForText(tidy, "cannot run");
  expect(await section.textContent()).toContain("The repository was deleted");
  expect(await section.textContent()).not.toMatch(/active|Next run|Run now/);
  await expectResponsive(page, "schedules-lost");

  await repo.turns()[0].ended;
  await follow(page, "Inbox");
  await waitForText(page.locator(`#needs-you #issue-${repo.id}-1`), "The repository was deleted");
  const thread = getThreadUrl(repo, "1-a");
  for (const address of [`${testbed.coppice.url}/batches/${repo.id}`, `${thread}/diff`, thread]) {
    await page.goto(address);
    await waitForText(page, `Coppice cannot work in ${repo.name}.`);
  }
  expect(await page.getByRole("main").getByRole("button").allTextContents()).toEqual(["Settle"]);
  await expectResponsive(page, "thread-lost");
  const token = await page.locator("[name=token]").first().inputValue();
  const form = { token, once: "1", name: "retry", back: "/schedules" };
  const reply = await page.request.post(`${page.url()}/commands`, { form });
  expect(await reply.text()).toMatch(/Not done<\/strong><p>The repository was deleted/);
  await press(page, "Settle");
  await waitForAnswer(page, "status", "Ended thread 1-a");
});
