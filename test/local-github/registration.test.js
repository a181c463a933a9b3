import { describe, expect, vi } from "vitest";
import { createBrowser, manifest, pressing, register } from "./browser.js";
import { bareTest, clientFor, jwt } from "./fixtures.js";

const test = bareTest.extend({ options: { registered: false } });
const ofAcme = "/organizations/acme/settings/apps/new";

test("a manifest becomes an App, which its owner then installs", async ({ github }) => {
  const [maintainer, app, nobody] = [github.tokens.maintainer, jwt(github), undefined].map((token) =>
    clientFor(github, token),
  );
  await maintainer("POST /orgs/acme/repos", { name: "shop" });
  expect(await app.status("GET /app")).toBe(401);

  const browser = createBrowser(github);
  const back = await pressing(
    browser.post(`${ofAcme}?state=abc`),
    "Sign in as maintainer",
    "Create GitHub App",
  );
  expect(back).toMatchObject({ at: manifest.redirect_url, query: { state: "abc" } });
  const convert = `POST /api/v3/app-manifests/${back.query.code}/conversions`;
  expect(await nobody(convert)).toMatchObject({
    id: github.appId,
    slug: "coppice-at-acme",
    pem: github.privateKey,
    webhook_secret: github.webhookSecret,
    client_id: github.clientId,
    client_secret: github.clientSecret,
    owner: { login: "acme", type: "Organization" },
    permissions: { metadata: "read", issues: "write" },
    events: ["issues"],
  });
  expect(await nobody.status(convert)).toBe(404);
  await maintainer("POST /repos/acme/shop/issues", { title: "Unheard" });
  expect(await app("GET /app/installations")).toEqual([]);
  expect(await app.status("GET /repos/acme/shop/installation")).toBe(404);

  const installed = await pressing(browser.open("/apps/coppice-at-acme/installations/new"), "Install");
  const [{ id }] = await app("GET /app/installations");
  const query = { installation_id: String(id), setup_action: "install" };
  expect(installed).toEqual({ at: manifest.setup_url, query });
  await maintainer("POST /orgs/acme/repos", { name: "tools" });
  await maintainer("POST /user/repos", { name: "elsewhere" });
  await maintainer("POST /repos/acme/tools/issues", { title: "Heard" });
  expect(github.deliveries).toMatchObject([
    { event: "installation", payload: { action: "created", repositories: [{ full_name: "acme/shop" }] } },
    { event: "installation_repositories", payload: { repositories_added: [{ full_name: "acme/tools" }] } },
    { event: "issues", payload: { installation: { id }, organization: { login: "acme" } } },
  ]);
});

test("an App with no webhook has no secret and no deliveries, and is sent nothing", async ({ github }) => {
  const browser = createBrowser(github);
  const form = browser.post(ofAcme, { hook_attributes: undefined, default_events: undefined });
  const { query } = await pressing(form, "Sign in as maintainer", "Create GitHub App");
  const created = await clientFor(github)(`POST /app-manifests/${query.code}/conversions`);
  expect(created).toMatchObject({ webhook_secret: null, events: [] });

  github.install("acme");
  await github.idle();
  expect(github.deliveries).toMatchObject([{ event: "installation", status: null }]);
  for (const path of ["config", "deliveries"])
    expect(await clientFor(github, jwt(github)).status(`GET /app/hook/${path}`)).toBe(404);
});

test("a manifest that GitHub would refuse is refused", async ({ github }) => {
  const cases = [
    [{ url: undefined }, "url&quot; must be a valid URL"],
    [{ name: "x".repeat(35) }, "longer than 34"],
    [{ hook_attributes: undefined }, "Hook url cannot be blank"],
    [{ hook_attributes: { active: false } }, "hook_attributes.url&quot; must be a valid URL"],
    [{ default_events: ["push"] }, "not supported by permissions: push"],
    [{ default_events: ["installation"] }, "Default events unsupported: installation"],
  ];
  for (const [changes, fault] of cases) {
    const page = await createBrowser(github).post("/settings/apps/new", changes);
    expect(page).toMatchObject({ status: 422, text: expect.stringContaining(fault) });
  }
  expect(github.exchanges).toEqual([]);
});

test("only an account's owner registers and installs for it", async ({ github }) => {
  expect((await pressing(createBrowser(github).post(ofAcme), "Sign in as stranger")).status).toBe(404);
  const { html_url } = await register(github);
  const page = await pressing(
    createBrowser(github).open(`${html_url}/installations/new`),
    "Sign in as stranger",
  );
  expect(page.status).toBe(404);
});

test("a code expires after an hour", async ({ github, onTestFinished }) => {
  const { query } = await pressing(
    createBrowser(github).post(ofAcme),
    "Sign in as maintainer",
    "Create GitHub App",
  );
  vi.setSystemTime(Date.now() + 3_600_001);
  onTestFinished(() => void vi.useRealTimers());
  expect(await clientFor(github).status(`POST /app-manifests/${query.code}/conversions`)).toBe(404);
});

describe("with strictHookUrl", () => {
  const strict = bareTest.extend({ options: { registered: false, strictHookUrl: true } });

  strict("webhooks cannot go to this machine", async ({ github }) => {
    const post = (url) => createBrowser(github).post(ofAcme, { hook_attributes: { url } });
    expect((await post("http://localhost:3000/")).text).toContain("public Internet");
    expect((await post("https://example.com/")).text).toContain("Sign in as");
  });
});
