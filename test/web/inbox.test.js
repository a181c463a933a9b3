import { afterAll, expect } from "vitest";
import { callTool } from "../support/agent-tools.js";
import { testWith } from "../support/fixtures.js";
import { MODEL_KEY, pinnedHarness, startScriptedModel } from "../support/model.js";
import { expectResponsive, follow, press, waitForText } from "./browser.js";
import { HOSTILE, signIn, withOperator } from "./operator.js";

const PUBLISH = `node -e 'fs.writeFileSync("published.txt", "")'`;
const model = await startScriptedModel(({ step }) =>
  step === 0 ? { tool: "Bash", input: { command: PUBLISH } } : { text: "Published." },
);
afterAll(() => model.close());

const test = withOperator(
  testWith({ config: { harnesses: { claude: pinnedHarness("claude") } }, env: model.anthropic }),
);

const section = (page, name) => page.getByRole("region", { name });
const row = (within, title) => within.locator(".issue", { hasText: title });
const titles = (within) => within.locator(".issue h3").allTextContents();
const testFile = (name, check) =>
  `require("node:test")("${name}", () => require("node:assert").equal(${check}));\n`;
const SHOP = {
  "total.js": "module.exports = (prices) => prices[0] + prices[1];\n",
  "total.test.js": testFile("adds two prices", 'require("./total.js")([1, 2]), 3'),
  "other.test.js": testFile("rounds", "Math.round(1.2), 1"),
};

test("the night's work is cleared from the inbox, each row with its reason and its next step", async ({
  newRepo,
  operator: page,
}) => {
  const config = { harness: "first", verify: "node --test", autofix: { rounds: 0 } };
  const repo = await newRepo({ config, files: SHOP });
  const guarded = await newRepo({ config: { harness: "claude", permissions: "ask" } });
  page.on("dialog", (dialog) => dialog.accept());

  const asking = await repo.labelIssue("Export the orders");
  const first = await asking.turn();
  await callTool(first, "ask", { question: `CSV or JSON?\nThe importer reads both. ${HOSTILE}` });
  await first.finish();
  await asking.reply();
  const crashed = await repo.labelIssue("Upgrade the database");
  const second = await crashed.turn();
  await second.finish(
    `Connecting\n\u001b[31mError: no such table: orders, with ${MODEL_KEY}\u001b[0m\n    at run (db.js:4:2)`,
    1,
  );
  await crashed.reply();
  const failing = await repo.openAgentPull("Give a discount", "sed -i 's/+/-/' total.js");
  const weakened = await repo.openAgentPull("Tidy the tests", "rm other.test.js");
  const ready = await repo.openAgentPull(
    "Sum any number of prices",
    `echo 'module.exports = (all) => all.reduce((a, b) => a + b);' > total.js
     echo '${testFile("adds three prices", 'require("./total.js")([1, 2, 3]), 6')}' > three.test.js`,
  );
  const permission = await guarded.labelIssue("Publish the package");
  await permission.reply();
  // A comment is no reason to lose one's place.
  await asking.ask("/status");

  const needs = section(page, "Needs you");
  await waitForText(row(needs, "Publish the package").locator("pre"), "published.txt");
  await page.reload();
  expect(await titles(needs)).toEqual([
    "Export the orders",
    "Upgrade the database",
    "Give a discount",
    "Tidy the tests",
    "Publish the package",
  ]);
  await waitForText(row(needs, "Export the orders"), `The importer reads both. ${HOSTILE}`);
  expect(await row(needs, "Upgrade the database").locator("pre").textContent()).toBe(
    "Error: no such table: orders, with [hidden]",
  );
  expect(await row(needs, "Give a discount").textContent()).toMatch(/adds two prices.*-1 == 3/);
  await waitForText(row(needs, "Tidy the tests"), "It drops other.test.js: rounds");
  const toLand = row(section(page, "In review"), "Sum any number");
  expect(await toLand.textContent()).toMatch(/\+3 −1 in 2 files.*Ready.*Proved by tests.*adds three prices/);
  await expectResponsive(page, "inbox-morning");
  const status = { ...repo.at, sha: await ready.pull.head(), context: "lint" };
  await repo.as("bot").rest.repos.createCommitStatus({ ...status, state: "pending" });
  await repo.as("bot").rest.repos.createCommitStatus({ ...status, context: "build", state: "success" });
  await waitForText(toLand, "It waits for CI.");
  await repo.as("bot").rest.repos.createCommitStatus({ ...status, state: "failure" });
  await waitForText(row(page, "Sum any number"), "CI fails");
  expect(await row(page, "Sum any number").locator(".good").count()).toBe(0);
  await repo.as("bot").rest.repos.createCommitStatus({ ...status, state: "success" });
  await waitForText(toLand, "CI passes");

  const answer = row(page, "Export the orders").getByRole("textbox", { name: "Your answer" });
  await answer.fill("CSV, please");
  await press(row(needs, "Publish the package"), "Allow");
  await waitForText(row(section(page, "In review"), "Publish the package"), /^\$0\.\d+$/);
  expect(await (await permission.pull()).files()).toEqual(["published.txt"]);
  await answer.press("Control+Enter");
  expect((await asking.turn()).prompt).toContain("CSV, please");
  await press(row(needs, "Upgrade the database"), "Retry");
  await crashed.turn();
  await press(row(needs, "Give a discount"), "Settle");
  await failing.issue.reaches("settled");
  await press(row(needs, "Tidy the tests"), "Accept");
  await waitForText(row(section(page, "In review"), "Tidy the tests"), "Ready");
  await expect.poll(async () => (await weakened.pull.check()).conclusion).toBe("success");
  await press(toLand, "Land");
  await row(section(page, "Settled"), "Sum any number").waitFor();
  expect(await ready.pull.reply()).toContain("first in the queue");
  expect(await ready.pull.reply()).toContain("Landed");
  await waitForText(needs, "No question, failure or request waits for you.");
  await expectResponsive(page, "inbox-cleared");
});

test("all that wait are shown with no click, and a search ranks what it finds", async ({
  testbed,
  newRepo,
  browser,
  operator: page,
}) => {
  // Each thread fails at once, with no agent.
  const config = { harness: "first", base: "missing" };
  const [api, apiDocs] = [
    await newRepo({ config, name: "api" }),
    await newRepo({ config, name: "api-docs" }),
  ];
  const named = { 2: "Call the API less", 3: "Café menu", 4: "Fourth", 40: "Fortieth" };
  async function fail(repo, title) {
    const issue = await repo.labelIssue(title);
    await issue.reply();
    return title;
  }
  const needs = section(page, "Needs you");
  const earlier = await titles(needs);
  const waiting = [...earlier, await fail(api, "Plain work")];
  for (let number = 1; number <= 40; number++) {
    const title = named[number] ?? `Chore ${number}`;
    if (named[number] || number < 18) waiting.push(await fail(apiDocs, title));
    else await apiDocs.openIssue(title);
  }
  waiting.push(await fail(api, "Last work"));

  await page.reload();
  await expect.poll(() => titles(needs)).toEqual(waiting);
  const refresh = await page.waitForResponse(async (reply) =>
    /id="needs-you"[^>]*data-unchanged/.test(await reply.text()),
  );
  expect(await refresh.text()).not.toContain("Café menu");
  expect(await titles(needs)).toEqual(waiting);

  const plain = await browser.newPage({ javaScriptEnabled: false });
  await plain.context().addCookies(await page.context().cookies());
  await plain.goto(testbed.coppice.url);
  expect(await titles(section(plain, "Needs you"))).toEqual(waiting.slice(0, 18));
  await follow(section(plain, "Needs you"), `Show ${waiting.length - 18} more`);
  await expect.poll(() => titles(section(plain, "Needs you"))).toEqual(waiting);

  async function search(text) {
    await page.getByRole("searchbox").fill(text);
    await page.keyboard.press("Enter");
    await page.waitForURL((url) => url.searchParams.get("q") === text);
    return titles(page);
  }
  expect(await search("cafe")).toEqual(["Café menu"]);
  expect(await search("api-docs #4")).toEqual(["Fourth"]);
  expect(await search("#4")).not.toContain("Fortieth");
  expect(await search(api.name)).toEqual(["Last work", "Plain work"]);
  const found = await search("api");
  expect([found.length, ...found.slice(0, 3)]).toEqual([20, "Call the API less", "Last work", "Plain work"]);
  await expectResponsive(page, "inbox-search");
  expect(await search("nothing like it")).toEqual([]);
  await waitForText(page, "No thread matches all of those words.");
});

test("an issue that was delegated is shown under its source, for those who may see both", async ({
  testbed,
  newRepo,
  operator: page,
}) => {
  const repo = await newRepo({ config: { harness: "first" } });
  const other = await newRepo({ config: { harness: "first", delegation: { from: [repo.name] } } });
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
  await waitForText(row(page, "Add the endpoint"), `child of ${repo.name}#1-a`);

  await testbed.as().rest.repos.addCollaborator({ ...other.at, username: "stranger", permission: "push" });

  await signIn(page, testbed, "stranger");
  await waitForText(page, "Add the endpoint");
  expect(await page.getByText("Update the client").count()).toBe(0);
});
