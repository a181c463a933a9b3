import { once } from "node:events";
import { existsSync } from "node:fs";
import { chmod, readFile, stat, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { standaloneTest } from "../support/fixtures.js";
import { until } from "../support/until.js";
import { expectResponsive, press, waitForText, withBrowser } from "./browser.js";
import { startRelay } from "../server/relay.js";

const test = withBrowser(standaloneTest);
const NO_APP = Object.fromEntries(
  ["APP_ID", "PRIVATE_KEY", "WEBHOOK_SECRET", "GITHUB_CLIENT_ID", "GITHUB_CLIENT_SECRET"].map((name) => [
    name,
    undefined,
  ]),
);

/** With another `host`, the local GitHub is not the one that the form starts with. */
async function startWithoutApp(newTestbed, args, host = "127.0.0.1") {
  const testbed = await newTestbed({ github: { registered: false }, env: NO_APP });
  testbed.env.GITHUB_API_URL = testbed.github.apiUrl.replace("127.0.0.1", host);
  return runUntilLink(testbed, args);
}

async function runUntilLink(testbed, args, variables) {
  const coppice = testbed.run(args, variables);
  const [link] = await until("the link", () => /http:\S+\/setup\?token=\S+(?=\n)/.exec(coppice.stderr));
  return { testbed, coppice, link, url: new URL(link).origin };
}

async function register(page) {
  await press(page, "Continue to GitHub");
  await press(page, "Sign in as maintainer");
  await press(page, "Create GitHub App");
  await press(page, "Install");
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
}

const fetchLabels = async (testbed, at) =>
  (await testbed.as().rest.issues.listLabelsForRepo(at)).data.map(({ name }) => name);

test("a user goes from nothing to a first pull request, with no restart", async ({ newTestbed, page }) => {
  const { testbed, coppice, link, url } = await startWithoutApp(newTestbed, ["start"]);
  const repo = await testbed.repository();
  await testbed.as().rest.issues.createLabel({ ...repo.at, name: "Agent", color: "ff0000" });
  expect((await fetch(`${url}/healthz`)).status).toBe(503);
  for (const path of ["/", "/setup", "/setup?token=guessed", "/setup/registered?code=1&state=2"])
    expect((await fetch(url + path)).status).toBe(403);

  // As a chat does for its preview.
  const preview = await fetch(link, { redirect: "manual" });
  expect([preview.status, preview.headers.getSetCookie()]).toEqual([200, []]);

  await page.goto(link);
  await expectResponsive(page, "setup-link");
  await press(page, "Set up in this browser");
  await page.getByLabel("App name").waitFor();
  expect(await (await fetch(link)).text()).toContain("was used by another browser");
  await expectResponsive(page, "setup");
  expect((await page.request.post(`${url}/setup`, { form: { name: "Forged" } })).status()).toBe(403);
  await page.goto(`${url}/setup/registered?code=1&state=2`);
  await waitForText(page, "belongs to no registration");
  await page.getByLabel("App name").fill("Coppice");
  await page.getByLabel("Webhooks, to this server").check();
  await page.getByLabel("This server's address").fill(`${url}/coppice`);
  await press(page, "Next");
  await waitForText(page, "This server's address has no path");
  expect(await page.getByLabel("App name").inputValue()).toBe("Coppice");
  await page.getByLabel("This server's address").fill(url);
  await press(page, "Next");
  await waitForText(page, `${url}/api/github/webhooks`);
  await expectResponsive(page, "register");
  await register(page);
  await waitForText(page, repo.name);
  await expectResponsive(page, "first-steps");

  const file = join(testbed.home, "app.env");
  expect((await stat(file)).mode & 0o777).toBe(0o600);
  expect(await readFile(file, "utf8")).toContain(testbed.github.webhookSecret);
  expect(coppice.lines.join() + coppice.stderr).not.toContain(testbed.github.webhookSecret);
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  for (const address of [link, `${url}/setup`, `${url}/setup/registered?code=1&state=2`])
    expect((await page.request.get(address)).status()).toBe(404);

  await expect
    .poll(() => fetchLabels(testbed, repo.at))
    .toEqual(["Agent", "agent:plan", "agent:home", "agent:first", "agent:second"]);
  const { pull } = await repo.openAgentPull();
  expect(await pull.files()).toEqual(["greeting.txt"]);
  await waitForText(page.getByRole("region", { name: "In review" }), "Add a greeting");

  await press(page, "Sign out");
  await page.getByRole("link", { name: "Sign in with GitHub" }).click();
  await press(page, "Authorize");
  await waitForText(page.getByRole("banner"), "maintainer");
});

test("with no address, the App gets no webhook and Coppice polls, with no restart", async ({
  newTestbed,
  page,
}) => {
  const { testbed, coppice, link, url } = await startWithoutApp(newTestbed, ["start", "--no-worker"]);
  const file = join(testbed.home, "server.yml");
  const own = `# Mine.\n${await readFile(file, "utf8")}`;
  await writeFile(file, own);
  await chmod(file, 0o444);

  await page.goto(link);
  await press(page, "Set up in this browser");
  await waitForText(page, "The buttons on checks do not work.");
  expect(await page.getByRole("radio").first().isChecked()).toBe(true);
  await press(page, "Next");
  await waitForText(page, "None. Coppice polls GitHub.");
  for (const name of ["Continue to GitHub", "Sign in as maintainer", "Create GitHub App"])
    await press(page, name);
  await waitForText(page, /could not add `poll: 20s`.* is read-only\. Fix that, and reload/);
  await chmod(file, 0o644);
  await page.reload();
  await press(page, "Install");
  await waitForText(page, "Coppice polls GitHub every 20 s.");
  await expectResponsive(page, "polling");

  expect(await readFile(file, "utf8")).toBe(own.replace("reconcile: 24h\n", "$&  poll: 20s\n"));
  expect(await readFile(join(testbed.home, "app.env"), "utf8")).not.toContain("WEBHOOK");
  expect(coppice.lines.join()).toContain("Coppice polls GitHub every 20 s");
  expect((await fetch(`${url}/api/github/webhooks`, { method: "POST" })).status).toBe(404);

  await testbed.repository();
  await press(page, "Sign out");
  await page.getByRole("link", { name: "Sign in with GitHub" }).click();
  await press(page, "Authorize");
  await waitForText(page.getByRole("banner"), "maintainer");
  expect(testbed.github.deliveries.filter(({ status }) => status !== null)).toEqual([]);
});

test("an organisation on Enterprise gets webhooks by a relay, and its worker needs only Redis", async ({
  newTestbed,
  browser,
}) => {
  const { testbed, coppice, link } = await startWithoutApp(newTestbed, ["start", "--no-worker"], "localhost");
  const relay = await startRelay();
  onTestFinished(relay.close);
  const worker = testbed.run(["worker"], {
    COPPICE_HOME: join(testbed.folder, "other"),
    REDIS_URL: `unix://${testbed.redisSocket}`,
  });
  const enterprise = testbed.github.url;

  const page = await browser.newPage({ javaScriptEnabled: false });
  await page.goto(link);
  await press(page, "Set up in this browser");
  await page.getByLabel("Organisation").fill("@acme");
  await page.getByLabel("GitHub", { exact: true }).fill(enterprise);
  await page.getByLabel("Webhooks, through a relay").check();
  await page.getByLabel("Webhook relay").fill(relay.url);
  await press(page, "Next");
  await register(page);
  expect(await readFile(join(testbed.home, "app.env"), "utf8")).toContain(
    `GITHUB_API_URL='${enterprise}/api/v3'`,
  );
  await until("the worker", () => worker.log.some(({ msg }) => msg === "The worker is ready"));
  expect(await worker.stop()).toBe(0);

  await coppice.stop();
  await until("the relay to be left", () => relay.listeners.size === 0);
  const again = testbed.run(["start", "--no-worker"]);
  await until("the relay to be followed", () => relay.listeners.size > 0);
  await testbed.idle();
  expect(again.stderr).toBe("");
  relay.send("not JSON");
  relay.send(
    JSON.stringify({
      "x-github-delivery": "1",
      "x-github-event": "installation",
      "x-hub-signature-256": "sha256=00",
      body: {},
    }),
  );
  await testbed.as().rest.repos.createInOrg({ org: "acme", name: "site" });
  await expect
    .poll(() => fetchLabels(testbed, { owner: "acme", repo: "site" }))
    .toEqual(expect.arrayContaining(["agent", "together"]));
  expect(again.log.filter(({ msg }) => msg.includes("no signed webhook"))).toHaveLength(2);
});

test("a wrong address is questioned and then reported, and a restart loses no App", async ({
  newTestbed,
  page,
  browser,
}) => {
  const args = ["start", "--no-worker"];
  let { testbed, coppice, link, url } = await startWithoutApp(newTestbed, args);
  const { port } = new URL(url);
  async function restart() {
    await coppice.stop();
    ({ coppice, link } = await runUntilLink(testbed, args, { PORT: port }));
  }
  async function claim(tab) {
    await tab.goto(link);
    await press(tab, "Set up in this browser");
    await tab.getByLabel("App name").waitFor();
  }
  const repo = await testbed.repository();
  const elsewhere = createServer((_, reply) => reply.writeHead(404).end());
  await once(elsewhere.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void elsewhere.close());
  const wrong = `http://127.0.0.1:${elsewhere.address().port}`;

  // A browser that has lost the setup to another cannot finish, and both are told what became of its App.
  const earlier = await browser.newPage();
  await claim(earlier);
  await earlier.getByLabel("App name").fill("Left behind");
  for (const name of ["Next", "Continue to GitHub", "Sign in as maintainer"]) await press(earlier, name);
  await restart();
  await claim(page);
  await waitForText(page, /restarted during the registration of “Left behind”.*delete it there/);
  await expectResponsive(page, "setup-interrupted");
  await press(earlier, "Create GitHub App");
  await waitForText(earlier, /used by another browser.*Delete it/);
  await page.goto(earlier.url());
  await waitForText(page, /belongs to no registration.*Delete it/);

  const address = page.getByLabel("This server's address");
  await page.getByLabel("App name").fill("Coppice");
  await page.getByLabel("Webhooks, to this server").check();
  await address.fill(`http://localhost:${port}`);
  await press(page, "Next");
  await waitForText(page, `http://localhost:${port}/api/github/webhooks`);
  await page.goto(link);
  await address.fill(wrong);
  await press(page, "Next");
  await waitForText(
    page,
    `${wrong} does not lead to this Coppice: another server answers there, with status 404.`,
  );
  await expectResponsive(page, "setup-wrong-address");
  for (const name of ["Use this address anyway", "Continue to GitHub", "Sign in as maintainer"])
    await press(page, name);
  await page.getByLabel("GitHub App name").waitFor();
  const file = join(testbed.home, "setup.json");
  expect((await stat(file)).mode & 0o777).toBe(0o600);

  await restart();
  const tab = await page.context().newPage();
  await claim(tab);
  await waitForText(tab, /restarted during the registration of “Coppice”.*reload the tab/);
  expect(await tab.getByLabel("This server's address").inputValue()).toBe(wrong);
  await tab.close();
  await restart();
  await press(page, "Create GitHub App");
  await page.getByRole("button", { name: "Install" }).waitFor();
  expect(existsSync(file)).toBe(false);
  // GitHub's times are whole seconds, and what it sent before Coppice was live does not count.
  const live = Date.now();
  await expect.poll(() => Date.now()).toBeGreaterThan(Math.ceil(live / 1000) * 1000);
  await press(page, "Install");
  await waitForText(page, repo.name);
  await waitForText(page, /Webhooks do not arrive.*went to a wrong path/);
  await waitForText(page, `Is ${wrong} this server's address?`);
  await expectResponsive(page, "first-steps-wrong-address");
  const dashboard = testbed.run(["dashboard"]);
  await dashboard.ended;
  expect(dashboard.stderr).toContain(`If ${wrong} does not open, put ${url} in its place`);
});
