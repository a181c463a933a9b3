import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createNodeMiddleware, Webhooks } from "@octokit/webhooks";
import { expect } from "vitest";
import { startGitHub } from "../../demo/github/start.ts";
import { checkApp } from "../../src/cli/doctor/app.ts";
import { rightsIn } from "../../src/cli/doctor/rights.ts";
import { judgeHook } from "../../src/cli/doctor/webhook.ts";
import { WEBHOOK_PATH } from "../../src/cli/http.ts";
import { test as base } from "./doctor-fixtures.js";
import { write } from "./harness-fixtures.js";

const MANIFEST = readFileSync(new URL("../../app.yml", import.meta.url), "utf8");
const faultsOf = (findings) => findings.filter(({ level }) => level !== "fine");
const fault = (level, text, fix = /./) => ({
  level,
  text: expect.stringMatching(text),
  fix: expect.stringMatching(fix),
});

const test = base.extend({
  /** A local GitHub whose webhooks go to the middleware that Coppice uses. `/wrong` has another secret. */
  async site({ directory }, use) {
    const github = await startGitHub({ directory: join(directory, "github") });
    const log = { debug() {}, info() {}, warn() {}, error() {} };
    const taking = (secret, path) => createNodeMiddleware(new Webhooks({ secret, log }), { path, log });
    const [right, wrong] = [
      taking(github.webhookSecret, WEBHOOK_PATH),
      taking("other", `/wrong${WEBHOOK_PATH}`),
    ];
    const server = createServer(async (request, response) => {
      if (request.url === "/down") request.socket.destroy();
      else if (!(await right(request, response)) && !(await wrong(request, response)))
        response.writeHead(404).end();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const aim = (path) => github.setWebhookUrl(`http://127.0.0.1:${server.address().port}${path}`);
    aim(WEBHOOK_PATH);
    const { apiUrl, appId: id, privateKey, webhookSecret } = github;
    const environment = { apiUrl, app: { id, privateKey }, webhookSecret, variables: {} };
    await use({
      github,
      environment,
      async deliver(guid, path) {
        aim(path);
        await github.redeliver({ id: guid, event: "ping", payload: {} });
        aim(WEBHOOK_PATH);
      },
      faults: async (changes) => faultsOf(await checkApp({ ...environment, ...changes }, MANIFEST)),
    });
    server.close();
    await github.close();
  },
});

test("an App that is as app.yml says is fine, and doctor only reads", async ({ site, operator }) => {
  const { github } = site;
  await site.deliver("one", WEBHOOK_PATH);
  const { json, stdout } = await operator.run(["doctor", "--json"], {
    APP_ID: String(github.appId),
    PRIVATE_KEY: github.privateKey,
    WEBHOOK_SECRET: github.webhookSecret,
    GITHUB_API_URL: github.apiUrl,
  });
  const findings = json.findings.filter(({ subject }) => subject === "GitHub App");
  expect(findings.map(({ level, topic }) => `${level} ${topic}`)).toEqual(
    ["credentials", "clock", "permissions", "events", "installations", "webhook", "deliveries"].map(
      (topic) => `fine ${topic}`,
    ),
  );
  expect(github.exchanges.map(({ method }) => method)).toEqual(["GET", "GET", "GET", "GET"]);
  expect(stdout).not.toContain(github.webhookSecret);
});

test("what the App lacks is told apart from what an installation has not accepted", async ({ site }) => {
  const { permissions, events } = rightsIn(MANIFEST);
  const held = { ...permissions, checks: "read", actions: "write" };
  site.github.setAppPermissions({
    permissions: held,
    events: events.filter((event) => event !== "push"),
    accepted: { ...held, contents: "read" },
  });
  expect(await site.faults()).toMatchObject([
    fault("problem", /lacks `checks: write`\.$/, /settings\/apps\/coppice\/permissions$/),
    fault("problem", /lacks `push`\.$/),
    fault("problem", /on maintainer has not accepted `contents: write`\.$/, /settings\/installations\/\d+$/),
  ]);
});

test("a suspended installation, and none at all, are problems", async ({ site }) => {
  site.github.suspendInstallation("maintainer");
  expect(await site.faults()).toMatchObject([fault("problem", /on maintainer is suspended/)]);
  site.github.uninstall("maintainer");
  expect(await site.faults()).toMatchObject([
    fault("problem", /not installed anywhere/, /installations\/new$/),
  ]);
});

test("lost deliveries are grouped by cause, until they are redelivered", async ({ site }) => {
  const paths = { a: "/down", b: "/", c: `/wrong${WEBHOOK_PATH}`, d: `/wrong${WEBHOOK_PATH}` };
  for (const [guid, path] of Object.entries(paths)) await site.deliver(guid, path);
  expect(await site.faults()).toMatchObject([
    fault("problem", /Of 4 .*, 2 had a signature/, /WEBHOOK_SECRET/),
    fault("problem", /1 went to a wrong path/),
    { ...fault("problem", /1 did not reach/), log: [expect.stringMatching(/ping a: failed to connect/)] },
  ]);

  for (const guid of ["a", "b", "c"]) await site.deliver(guid, WEBHOOK_PATH);
  expect(await site.faults()).toMatchObject([
    fault("warning", /1 had a signature.*Later ones arrived/, /^Redeliver/),
  ]);
  await site.deliver("d", WEBHOOK_PATH);
  expect(await site.faults()).toEqual([]);
});

test("a wrong key, a GitHub that is down and one failed question are each called what they are", async ({
  site,
}) => {
  const key = generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey.export({
    type: "pkcs1",
    format: "pem",
  });
  expect(await site.faults({ app: { id: site.github.appId, privateKey: key } })).toMatchObject([
    fault("problem", /does not accept the credentials/),
  ]);
  let broken = "/app/hook/deliveries";
  site.github.intercept(({ path }, next) =>
    path === broken ? Response.json({ message: "Down" }, { status: 502 }) : next(),
  );
  expect(await site.faults()).toMatchObject([fault("warning", /did not tell of the App's deliveries/)]);
  broken = "/app";
  expect(await site.faults()).toMatchObject([fault("problem", /does not answer as GitHub does/)]);
});

test("a wrong clock is not taken for a wrong key", async ({ site, operator, directory }) => {
  const { github } = site;
  write(directory, { "ahead.cjs": "const { now } = Date; Date.now = () => now() + 900_000;" });
  const { json } = await operator.run(["doctor", "--json"], {
    APP_ID: String(github.appId),
    PRIVATE_KEY: github.privateKey,
    WEBHOOK_SECRET: github.webhookSecret,
    GITHUB_API_URL: github.apiUrl,
    NODE_OPTIONS: `--require ${join(directory, "ahead.cjs")}`,
  });
  expect(github.exchanges.slice(0, 2).map(({ status }) => status)).toEqual([401, 200]);
  expect(faultsOf(json.findings.filter(({ subject }) => subject === "GitHub App"))).toMatchObject([
    fault("warning", /clock is 9\d\d s ahead/),
  ]);
});

const HOOK = {
  url: `https://user:hunter2@coppice.example${WEBHOOK_PATH}?key=hunter2`,
  content_type: "json",
  secret: "********",
};
const RELAY = "https://relay.example/hunter2";

test.for([
  [{}, {}, "fine", /go to https:\/\/coppice.example\/api/],
  [{ url: undefined }, {}, "problem", /has no webhook/],
  [{ url: "https://coppice.example/" }, {}, "warning", /rewrites the path/],
  [{ url: `http://localhost:3000${WEBHOOK_PATH}` }, {}, "problem", /cannot reach/],
  [{ secret: undefined }, {}, "problem", /not signed/],
  [{ content_type: "form" }, {}, "problem", /as forms/],
  [{}, { webhookSecret: undefined }, "warning", /WEBHOOK_SECRET is not set/],
  [{}, { variables: { WEBHOOK_PROXY_URL: RELAY } }, "problem", /is not WEBHOOK_PROXY_URL/],
  [{ url: RELAY }, { variables: { WEBHOOK_PROXY_URL: RELAY } }, "fine", /the relay/],
])("a webhook with %j and %j is %s, and shows no secret", ([hook, settings, level, text]) => {
  const environment = {
    apiUrl: "https://github.example",
    webhookSecret: "hunter2",
    variables: {},
    ...settings,
  };
  const findings = judgeHook({ ...HOOK, ...hook }, environment, "its page");
  expect(findings).toMatchObject([{ level, text: expect.stringMatching(text) }]);
  expect(JSON.stringify(findings)).not.toContain("hunter2");
});
