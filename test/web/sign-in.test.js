import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished } from "vitest";
import { testWith } from "../support/fixtures.js";
import { expectResponsive, press, waitForText } from "./browser.js";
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
