import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { expect } from "vitest";

import { judgeHook } from "../../src/cli/commands/doctor/webhook.ts";
import { WEBHOOK_PATH } from "../../src/web/links.ts";
import { writeFiles } from "../support/files.js";
import { RELEASED_PERMISSIONS } from "../support/released-app.js";
import { APP_YML, fault, getFaults, test } from "./doctor-app-fixtures.js";

test("an App that is as app.yml says is fine, and doctor only reads", async ({ app, operator }) => {
  const { github } = app;
  await app.deliver("one", WEBHOOK_PATH);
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

test("what the App lacks is told apart from what an installation has not accepted", async ({ app }) => {
  const { default_permissions: permissions, default_events: events } = APP_YML;
  const granted = { ...permissions, checks: "read", actions: "write" };
  app.github.setAppPermissions({
    permissions: granted,
    events: events.filter((event) => event !== "push"),
    accepted: { ...granted, contents: "read" },
  });
  expect(await app.faults()).toMatchObject([
    fault("problem", /lacks `checks: write`\.$/, /settings\/apps\/coppice\/permissions$/),
    fault("problem", /lacks `push`\.$/),
    fault("problem", /on maintainer has not accepted `contents: write`\.$/, /settings\/installations\/\d+$/),
  ]);
});

test("the permissions that a released App lacks are advice, and a person's account is not asked for `members`", async ({
  app,
}) => {
  const { github } = app;
  const workflows = "`workflows: write`, which is optional\\. With it, .*`.github/workflows`";
  const members = "`members: read`, which is optional\\. With it, .* teams";
  const queues = "`merge_queues: read`, which is optional\\. With it, .* merge queue";
  const events = APP_YML.default_events.filter((event) => event !== "merge_group");
  const restore = github.setAppPermissions({ permissions: RELEASED_PERMISSIONS, events });
  const ofApp = (what) =>
    fault("warning", new RegExp(`^It lacks ${what}`), /apps\/coppice\/permissions, and/);
  expect(await app.faults()).toMatchObject([ofApp(workflows), ofApp(queues)]);
  github.install("acme");
  expect(await app.faults()).toMatchObject([ofApp(workflows), ofApp(members), ofApp(queues)]);

  restore();
  github.setAppPermissions({ accepted: RELEASED_PERMISSIONS });
  const on = (name, what) =>
    fault("warning", new RegExp(`on ${name} has not accepted ${what}`), /installations/);
  expect(await app.faults()).toMatchObject([
    on("maintainer", workflows),
    on("maintainer", queues),
    on("acme", workflows),
    on("acme", members),
    on("acme", queues),
  ]);
});

test("a suspended installation, and none at all, are problems", async ({ app }) => {
  app.github.suspendInstallation("maintainer");
  expect(await app.faults()).toMatchObject([fault("problem", /on maintainer is suspended/)]);
  app.github.uninstall("maintainer");
  expect(await app.faults()).toMatchObject([
    fault("problem", /not installed anywhere/, /installations\/new$/),
  ]);
});

test("lost deliveries are grouped by cause, until they are redelivered", async ({ app }) => {
  const paths = { a: "/down", b: "/", c: `/wrong${WEBHOOK_PATH}`, d: `/wrong${WEBHOOK_PATH}` };
  for (const [guid, path] of Object.entries(paths)) await app.deliver(guid, path);
  expect(await app.faults()).toMatchObject([
    fault("problem", /Of 4 .*, 2 had a signature/, /WEBHOOK_SECRET/),
    fault("problem", /1 went to a wrong path/),
    { ...fault("problem", /1 did not reach/), log: [expect.stringMatching(/ping a: failed to connect/)] },
  ]);

  for (const guid of ["a", "b", "c"]) await app.deliver(guid, WEBHOOK_PATH);
  expect(await app.faults()).toMatchObject([
    fault("warning", /1 had a signature.*Later ones arrived/, /^Redeliver/),
  ]);
  await app.deliver("d", WEBHOOK_PATH);
  expect(await app.faults()).toEqual([]);
});

test("a wrong key, a GitHub that is down and one failed request are told apart", async ({ app }) => {
  const key = generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey.export({
    type: "pkcs1",
    format: "pem",
  });
  expect(await app.faults({ app: { id: app.github.appId, privateKey: key } })).toMatchObject([
    fault("problem", /does not accept the credentials/),
  ]);
  let broken = "/app/hook/deliveries";
  app.github.intercept(({ path }, next) =>
    path === broken ? Response.json({ message: "Down" }, { status: 502 }) : next(),
  );
  expect(await app.faults()).toMatchObject([fault("warning", /did not tell of the App's deliveries/)]);
  broken = "/app";
  expect(await app.faults()).toMatchObject([fault("problem", /does not answer as GitHub does/)]);
});

const HOOK = {
  url: `https://user:hunter2@coppice.example${WEBHOOK_PATH}?key=hunter2`,
  content_type: "json",
  secret: "********",
};
const RELAY = "https://relay.example/hunter2";

test.for([
  { hook: {}, settings: {}, level: "fine", text: /go to https:\/\/coppice.example\/api/ },
  { hook: { url: undefined }, settings: {}, level: "problem", text: /has no webhook/ },
  { hook: { url: "https://coppice.example/" }, settings: {}, level: "warning", text: /rewrites the path/ },
  {
    hook: { url: `http://localhost:3000${WEBHOOK_PATH}` },
    settings: {},
    level: "problem",
    text: /cannot reach/,
  },
  {
    hook: { url: "http://192.168.1.5:3000/api/github/webhooks" },
    settings: { apiUrl: "https://api.github.com" },
    level: "problem",
    text: /cannot reach/,
  },
  { hook: {}, settings: { publicUrl: "https://new.example" }, level: "warning", text: /not at PUBLIC_URL/ },
  { hook: { secret: undefined }, settings: {}, level: "problem", text: /not signed/ },
  { hook: { content_type: "form" }, settings: {}, level: "problem", text: /as forms/ },
  { hook: {}, settings: { webhookSecret: undefined }, level: "warning", text: /WEBHOOK_SECRET is not set/ },
  {
    hook: {},
    settings: { relay: RELAY },
    level: "problem",
    text: /is not WEBHOOK_PROXY_URL/,
  },
  {
    hook: { url: RELAY },
    settings: { relay: RELAY },
    level: "fine",
    text: /the relay/,
  },
])("a webhook with $hook and $settings is $level, and shows no secret", ({ hook, settings, level, text }) => {
  const env = {
    apiUrl: "https://github.example",
    webhookSecret: "hunter2",
    ...settings,
  };
  const findings = judgeHook({ ...HOOK, ...hook }, env, "its page");
  expect(findings).toMatchObject([{ level, text: expect.stringMatching(text) }]);
  expect(JSON.stringify(findings)).not.toContain("hunter2");
});

test("a wrong clock is not taken for a wrong key", async ({ app, operator, directory }) => {
  const { github } = app;
  writeFiles(directory, { "ahead.cjs": "const { now } = Date; Date.now = () => now() + 900_000;" });
  const { json } = await operator.run(["doctor", "--json"], {
    APP_ID: String(github.appId),
    PRIVATE_KEY: github.privateKey,
    WEBHOOK_SECRET: github.webhookSecret,
    GITHUB_API_URL: github.apiUrl,
    NODE_OPTIONS: `--require ${join(directory, "ahead.cjs")}`,
  });
  expect(github.exchanges.slice(0, 2).map(({ status }) => status)).toEqual([401, 200]);
  expect(getFaults(json.findings.filter(({ subject }) => subject === "GitHub App"))).toMatchObject([
    fault("warning", /clock is 9\d\d s ahead/),
  ]);
});
