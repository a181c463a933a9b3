import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished } from "vitest";
import { z } from "zod";
import { Vault } from "../../src/engine/records/vault.ts";
import { testWith } from "../support/fixtures.js";
import { expectResponsive, follow, press, waitForText } from "./browser.js";
import { runCommand, signIn, withOperator } from "./operator.js";

const test = withOperator(testWith());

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

const readSecret = async (page) =>
  (await page.context().cookies()).find(({ name }) => name === "coppice-session").value;
const fetchStatus = async ({ coppice }, secret) =>
  (await fetch(coppice.url, { headers: { cookie: `coppice-session=${secret}` } })).status;
const waitForHeading = (page, name) => page.getByRole("heading", { name, exact: true }).waitFor();

async function openTab(page) {
  const tab = await page.context().newPage();
  onTestFinished(() => tab.close());
  return tab;
}

test("two tabs sign in at once, each reaches its page, and one sign-out ends all", async ({
  testbed,
  newRepo,
  page,
}) => {
  const { url } = testbed.coppice;
  const repo = await newRepo();
  const issue = await repo.labelIssue("Work in two tabs");
  await repo.turn();
  testbed.github.setCallbackUrl(`${url}/sign-in/done`);
  const other = await openTab(page);

  // Attempts that are given up do not pile up in the browser.
  for (let count = 0; count < 12; count++)
    await page.request.get(`${url}/sign-in/github?next=/${"a".repeat(1900)}`, { maxRedirects: 0 });
  expect((await page.context().cookies()).length).toBeLessThanOrEqual(3);

  await page.goto(`${url}/threads/${repo.id}/1-a`);
  await follow(page, "Sign in with GitHub");
  await press(page, "Sign in as maintainer");
  await other.goto(`${url}/cost`);
  await follow(other, "Sign in with GitHub");
  await press(page, "Authorize");
  await waitForText(page.getByRole("heading"), "Work in two tabs");
  const first = await readSecret(page);
  const token = await page.locator("[name=token]").first().inputValue();
  await press(other, "Authorize");
  await waitForHeading(other, "Cost");
  const second = await readSecret(page);
  expect([await fetchStatus(testbed, first), await fetchStatus(testbed, second)]).toEqual([401, 200]);
  expect(await other.locator("[name=token]").first().inputValue()).toBe(token);
  await press(page, "Stop");
  await issue.shows("It was stopped by maintainer");

  const [link] = await runCommand(testbed, ["dashboard"]);
  const third = await openTab(page);
  for (const tab of [other, third]) await tab.goto(link);
  for (const tab of [other, third]) {
    await press(tab, "Sign in as the operator");
    await waitForHeading(tab, "Inbox");
  }
  const operators = await readSecret(page);
  await press(page, "Sign out");
  await waitForHeading(page, "Sign in");
  expect([await fetchStatus(testbed, second), await fetchStatus(testbed, operators)]).toEqual([401, 401]);
});

test("while GitHub is down, signing out works, and signing in says why it does not", async ({
  testbed,
  newRepo,
  page,
}) => {
  const { url } = testbed.coppice;
  await newRepo();
  let isDown = false;
  const isAffected = ({ path }) => isDown && /^\/user|access_token$/.test(path);
  onTestFinished(testbed.github.intercept((call, next) => (isAffected(call) ? Response.error() : next())));

  for (const reloads of [false, true]) {
    await signIn(page, testbed, "maintainer", { at: "/cost" });
    await waitForHeading(page, "Cost");
    const secret = await readSecret(page);
    const forged = { form: { token: "guessed" }, headers: { "sec-fetch-site": "cross-site" } };
    expect((await page.request.post(`${url}/sign-out`, forged)).status()).toBe(403);
    isDown = true;
    // As if GitHub had last confirmed the person's access long ago.
    await testbed.withRedis(async (redis) => {
      const vault = new Vault(redis);
      const session = await vault.get("session", secret, z.any());
      await vault.replace("session", secret, { ...session, person: { ...session.person, checkedAt: 0 } });
    });
    expect(await fetchStatus(testbed, secret)).toBe(502);
    if (reloads) {
      await page.reload();
      await waitForText(page, "You are still signed in");
      await expectResponsive(page, "github-down");
    }
    await press(page, "Sign out");
    await waitForHeading(page, "Sign in");
    isDown = false;
    expect(await fetchStatus(testbed, secret)).toBe(401);
  }

  isDown = true;
  await signIn(page, testbed, "maintainer", { at: "/cost" });
  await waitForText(page, "You were not signed in, since GitHub does not answer.");
  isDown = false;
  await follow(page, "Sign in with GitHub");
  await press(page, "Authorize");
  await waitForHeading(page, "Cost");
});
