import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished } from "vitest";
import { Ledger } from "../../src/engine/records/ledger.ts";
import { usageSchema } from "../../src/threads/model/usage.ts";
import { callTool } from "../support/agent-tools.js";
import { testWith } from "../support/fixtures.js";
import { follow, expectResponsive, press, waitForText, withBrowser } from "./browser.js";

const KEY = "a-key-that-the-server-knows";
const HOSTILE = `<img src=x onerror="document.title='owned'"><script>document.title='owned'</script></ol><h1>Owned</h1>`;

/** The operator signs in once, and later tests reuse the session. */
let operatorCookies;

const test = withBrowser(testWith({ env: { OTHER_API_KEY: KEY } })).extend({
  async operator({ testbed, page }, use) {
    if (operatorCookies) {
      await page.context().addCookies(operatorCookies);
      await page.goto(testbed.coppice.url);
    } else {
      await page.goto((await runCommand(testbed, ["dashboard"]))[0]);
      await press(page, "Sign in as the operator");
    }
    await page.getByRole("heading", { name: "Inbox" }).waitFor();
    operatorCookies = await page.context().cookies();
    await use(page);
  },
});

async function runCommand(testbed, args) {
  const running = testbed.run(args);
  expect([await running.ended, running.stderr]).toEqual([0, expect.any(String)]);
  return running.lines;
}

async function signIn(page, { coppice, github }, login, { answer = "Authorize", at = "/" } = {}) {
  await page.context().clearCookies();
  github.setCallbackUrl(`${coppice.url}/sign-in/done`);
  expect((await page.goto(coppice.url + at)).status()).toBe(401);
  await follow(page, "Sign in with GitHub");
  await press(page, `Sign in as ${login}`);
  await press(page, answer);
}

test("a chat's preview of the operator's link signs no one in, and leaves the link for one press", async ({
  testbed,
}) => {
  const [link] = await runCommand(testbed, ["dashboard"]);
  async function ask(method, headers) {
    const reply = await fetch(link, { method, headers, redirect: "manual" });
    return [reply.status, reply.headers.getSetCookie().length];
  }
  expect([await ask("GET"), await ask("HEAD")]).toEqual([
    [200, 0],
    [200, 0],
  ]);
  expect(await ask("POST", { "sec-fetch-site": "cross-site" })).toEqual([403, 0]);
  expect(await ask("POST")).toEqual([303, 1]);
  expect([await ask("POST"), await ask("GET")]).toEqual([
    [403, 0],
    [403, 0],
  ]);
});

test("people see only what they can write to, and other sites can press nothing for them", async ({
  testbed,
  newRepo,
  page,
}) => {
  const { url } = testbed.coppice;
  const [shared, other] = [await newRepo(), await newRepo()];
  const issue = await shared.labelIssue("Shared work");
  await other.labelIssue("Private work");
  const [turn] = [await shared.turn(), await other.turn()];
  const path = `/threads/${shared.id}/1-a`;

  await signIn(page, testbed, "triager");
  await waitForText(page, "triager cannot write to any repository");
  await expectResponsive(page, "sign-in");
  expect((await page.goto(url + path)).status()).toBe(401);
  expect((await page.goto(`${url}/sign-in/done?code=1&state=2`)).status()).toBe(403);
  expect((await page.goto(`${url}/sign-in/link?token=guessed`)).status()).toBe(403);
  await signIn(page, testbed, "maintainer", { answer: "Cancel" });
  await waitForText(page, "the App was not authorised");

  const access = { ...shared.at, username: "stranger" };
  await testbed.as().rest.repos.addCollaborator({ ...access, permission: "push" });
  await signIn(page, testbed, "stranger", { at: path });
  await page.getByRole("heading", { name: "Shared work" }).waitFor();
  const token = await page.locator("[name=token]").first().inputValue();
  for (const hidden of ["", "/diff", "/transcript?run=1"])
    expect((await page.request.get(`${url}/threads/${other.id}/1-a${hidden}`)).status()).toBe(404);
  const stop = { token, once: "1", name: "stop" };
  expect((await page.request.post(`${url}/threads/${other.id}/1-a/commands`, { form: stop })).status()).toBe(
    404,
  );
  for (const list of ["/", "/?q=work"]) {
    await page.goto(url + list);
    expect(await page.locator(".issue h3").allTextContents()).toEqual(["Shared work"]);
  }

  // Another port is the same site to a cookie, so the browser sends it along. Even the right token does not help.
  const fields = Object.entries(stop).map(([name, value]) => `<input name="${name}" value="${value}">`);
  const form = `<form method="post" action="${url}${path}/commands">${fields.join("")}<button>Win</button></form>`;
  const elsewhere = createServer((_, reply) => reply.setHeader("content-type", "text/html").end(form));
  await once(elsewhere.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void elsewhere.close());
  for (const [host, status] of [
    ["localhost", 401],
    ["127.0.0.1", 403],
  ]) {
    await page.goto(`http://${host}:${elsewhere.address().port}/`);
    const [reply] = await Promise.all([page.waitForResponse(`${url}${path}/commands`), press(page, "Win")]);
    expect(reply.status()).toBe(status);
    await page.getByText("Coppice", { exact: true }).waitFor();
  }
  expect((await page.request.post(`${url}${path}/commands`, { form: { ...stop, token: "" } })).status()).toBe(
    403,
  );

  await page.goto(url + path);
  await testbed.as().rest.repos.addCollaborator({ ...access, permission: "pull" });
  await press(page, "Stop");
  await waitForText(page, "You can no longer write to this repository.");
  expect(turn.running).toBe(true);
  await testbed.as().rest.repos.addCollaborator({ ...access, permission: "push" });
  await page.goto(url + path);
  await press(page, "Stop");
  await issue.shows("It was stopped by stranger");

  const [{ name, value }] = (await page.context().cookies()).filter((one) => one.name === "coppice-session");
  await press(page, "Sign out");
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  expect((await fetch(url, { headers: { cookie: `${name}=${value}` } })).status).toBe(401);
});

test("a thread is followed live as text, steered by its buttons, and found in the inbox", async ({
  testbed,
  repo,
  operator: page,
}) => {
  const issue = await repo.labelIssue(`Greet ${HOSTILE.slice(0, 45)}`);
  const turn = await issue.turn();
  await page.getByRole("region", { name: "Working" }).getByRole("link", { name: "Greet <img" }).click();
  const transcript = page.getByRole("list", { name: "Transcript of run 1" });
  await transcript.waitFor();
  await turn.print(`${HOSTILE} ${KEY} ghp_${"a".repeat(36)} end`);
  await waitForText(transcript, `${HOSTILE} [hidden] [hidden] end`);
  expect(await page.locator("main img, main script").count()).toBe(0);
  expect(await page.title()).toContain("1-a Greet");
  await waitForText(page, `${testbed.home}/workers/1/threads/${repo.id}/1-a`);

  const message = page.getByRole("textbox", { name: "Message", exact: true });
  await message.fill("Also say goodbye");
  await press(page, "Send");
  await waitForText(page, "Queued as message 1");
  await message.fill("Use capitals in List<String>");
  await page.keyboard.press("Control+Enter");
  await waitForText(page, "Queued as message 2");
  await expectResponsive(page, "thread-working");
  await press(page.getByRole("form", { name: "Use capitals" }), "Move up");
  await page.locator("#queue li:first-child", { hasText: "Use capitals" }).waitFor();
  await press(page.getByRole("form", { name: "Also say goodbye" }), "Drop");
  await waitForText(page, "Queue 1");
  await message.fill("--from 7 keep me");
  await press(page, "Fork");
  await waitForText(page.getByRole("alert"), "has no finished run");
  expect(await message.inputValue()).toBe("--from 7 keep me");

  await turn.does(`echo '<b>hello</b>' > greeting.txt`, "Added a greeting.");
  const second = await issue.turn();
  expect(second.prompt).toContain(
    "## Your request, from the operator of Coppice\n\nUse capitals in List<String>",
  );
  await second.print("Reading greeting.txt");
  await waitForText(page.getByRole("list", { name: "Transcript of run 2" }), "Reading greeting.txt");
  await second.does("echo HELLO > greeting.txt; echo HI > short.txt", "Used capitals.");
  await page.locator("#title").getByText("in-review").waitFor();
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
  const card = page.getByRole("region", { name: "Needs you" }).locator(".issue", { hasText: "Greet" });
  await waitForText(card.locator(".tree .tree"), "fork of 1-a");
  await expectResponsive(page, "inbox");
  await page.keyboard.press("/");
  await page.keyboard.type(`GREET ${repo.at.repo}`);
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

test("an issue that was delegated is shown under its source, for those who may see both", async ({
  testbed,
  newRepo,
  operator: page,
}) => {
  const repo = await newRepo();
  const other = await newRepo({ config: { delegation: { from: [repo.name] } } });
  const parent = await (await repo.labelIssue("Update the client")).turn();
  await callTool(parent, "delegate", { task: "Add the endpoint", repository: other.name });
  await other.issue(1).turn();
  await other.issue(1).comment("/stop");
  expect(await other.issue(1).reply()).toContain("Stopped `1-a`");

  const tree = page.getByRole("region", { name: "Needs you" }).locator(".issue", { hasText: "the client" });
  await waitForText(tree.locator(".tree .tree .issue"), `child of ${repo.name}#1-a`);
  expect(await page.locator("h3", { hasText: /the client|the endpoint/ }).allTextContents()).toEqual([
    "Update the client",
    "Add the endpoint",
  ]);
  await expectResponsive(page, "inbox-delegated");
  await page.goto(`${testbed.coppice.url}/?q=endpoint`);
  await waitForText(tree, "Add the endpoint");

  await testbed.as().rest.repos.addCollaborator({ ...other.at, username: "stranger", permission: "push" });

  await signIn(page, testbed, "stranger");
  await waitForText(page, "Add the endpoint");
  expect(await page.getByText("Update the client").count()).toBe(0);
});

test("a batch shows its conflicts, its stacks and the runs that found the culprit", async ({
  testbed,
  newRepo,
  operator: page,
}) => {
  const verify = "if test -e rename -a -e caller; then echo '<i>words is gone</i>'; exit 1; fi";
  const repo = await newRepo({
    config: { verify, together: { enabled: true } },
    files: { "CHANGELOG.md": "" },
  });
  const pulls = [
    ["Rename words()", "main", { rename: "", "CHANGELOG.md": "- Rename\n", "README.md": "# One\n" }],
    ["Document the rename", "branch-0", { notes: "" }],
    ["Call words()", "main", { caller: "" }],
    ["Retitle the README", "main", { "README.md": "# Two\n" }],
    ["Log a change", "main", { "CHANGELOG.md": "- More\n" }],
  ];
  for (const [index, [title, base, files]] of pulls.entries()) {
    await repo.push(files, { from: base, to: `branch-${index}` });
    await testbed.as().rest.pulls.create({ ...repo.at, title, base, head: `branch-${index}` });
  }
  for (const number of [1, 2, 3, 4, 5]) await repo.issue(number).label("together");

  await follow(page, "Batches");
  const row = page.getByRole("row", { name: "3 of 5 pass together" });
  await row.waitFor();
  await expectResponsive(page, "batches");
  await row.getByRole("link").click();
  await page.getByRole("cell", { name: "#1 and #4 conflict in README.md" }).waitFor();
  await page.getByRole("cell", { name: "#3 and #1 fail together" }).waitFor();
  await waitForText(
    page.getByRole("region", { name: "Stacks" }).locator(".tree .tree .tree"),
    "Document the rename",
  );
  await waitForText(page, "Settled with no agent when it lands: CHANGELOG.md (both additions kept).");
  const runs = page.getByRole("region", { name: "Runs of the search" });
  await waitForText(runs, "The smallest set that fails is #1, #3.");
  await runs.getByText("Log", { exact: true }).first().click();
  await waitForText(runs, "<i>words is gone</i>");
  await expectResponsive(page, "batch");
});

test("schedules are paused and run, and cost is charted", async ({ testbed, newRepo, operator: page }) => {
  const schedules = { tidy: { cron: "0 3 1 1 *", timezone: "Europe/Oslo", task: "Tidy the README" } };
  const repo = await newRepo({ config: { schedules } });
  await follow(page, "Schedules");
  await press(page, "Pause");
  await waitForText(page, "paused by the operator");
  await press(page, "Resume");
  await waitForText(page, "Next run");
  await press(page, "Run now");
  expect((await repo.turn()).prompt).toContain("Tidy the README");
  expect((await repo.issue(1).get()).body).toContain("run by the operator from the dashboard");
  await waitForText(page, "Last issue");
  await press(page, "Run now");
  await waitForText(page.getByRole("alert"), "#1");
  await expectResponsive(page, "schedules");

  await follow(page, "Cost");
  await waitForText(page, "Nothing was metered");
  await testbed.withRedis(async (redis) => {
    const spend = (harness, usage) =>
      new Ledger(redis).add(
        { key: { repo: repo.id, number: 1 }, run: "1-a/1", harness },
        usageSchema.parse(usage),
      );
    await spend("first", { input: 900_000, output: 30_000, dollars: 3 });
    await spend("second", { input: 400_000, output: 10_000, dollars: 1.5 });
    await spend("second", { input: 70_000, unpriced: 70_000 });
  });
  await follow(page, "By harness");
  await waitForText(page, "$4.50, and 70K tokens unpriced in 30 days");
  const bars = await page
    .locator(".chart rect")
    .evaluateAll((all) => all.map((bar) => [bar.textContent.slice(12), bar.height.baseVal.value]));
  expect(bars).toEqual([
    ["first: $3.00", 99],
    ["second: $1.50", 49.5],
  ]);
  await page.getByRole("row", { name: `${repo.name} $4.50` }).waitFor();
  await expectResponsive(page, "cost");
});
