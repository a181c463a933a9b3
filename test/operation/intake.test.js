import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished } from "vitest";
import { checkApp } from "../../src/cli/commands/doctor/app.ts";
import { withRecords } from "../../src/engine/records/records.ts";
import { APP_YML } from "../cli/doctor-app-fixtures.js";
import { standaloneTest as test } from "../support/fixtures.js";
import { until } from "../support/until.js";

async function print(testbed, ...args) {
  const running = testbed.run(args);
  await running.ended;
  return running.lines.join("\n");
}

const withOwnRecords = (testbed, use) => withRecords(`unix://${testbed.redisSocket}`, use);

/** The inbox, as the operator or as `person` sees it. */
async function fetchInbox(testbed, url, person) {
  const session = { formToken: "", until: Date.now() + 60_000, person };
  await withOwnRecords(testbed, ({ vault }) => vault.put("session", "own", session, 60_000));
  return (await fetch(url, { headers: { cookie: "coppice-session=own" } })).text();
}

test("webhooks that do not arrive are reported with their cause, until one does", async ({ newTestbed }) => {
  const config = { github: { "writes-per-minute": 60_000, reconcile: "500ms" } };
  const testbed = await newTestbed({ config });
  const { github } = testbed;
  const { url } = await testbed.start(["start", "--no-worker"]);
  const stranger = createServer((_, response) => response.end());
  await once(stranger.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void stranger.close());
  const elsewhere = `127.0.0.1:${stranger.address().port}`;
  const readFault = async () =>
    (await withOwnRecords(testbed, ({ intake }) => intake.read([]))).webhooks.fault;
  let sent = 0;
  const sendTo = (address) => {
    github.setWebhookUrl(address);
    return github.redeliver({ id: `ping-${++sent}`, event: "ping", payload: { zen: "Hello." } });
  };
  const failUntil = (cause, address) =>
    until(`the cause ${cause}`, async () => {
      await sendTo(address);
      return (await readFault())?.cause === cause;
    });

  await failUntil("dropped", `http://${elsewhere}/`);
  await failUntil("tls", `https://${elsewhere}/`);
  await failUntil("path", `${url}/wrong`);
  expect(await print(testbed, "status")).toMatch(
    /^Webhooks do not arrive.* went to a wrong path\.\n {2}Fix: .*\/api\/github\/webhooks.*`github\.poll`/,
  );
  expect(JSON.parse(await print(testbed, "status", "--json"))).toMatchObject({
    webhooks: {
      lastArrivedAt: null,
      problem: { cause: "path", fix: expect.stringContaining("no redirect") },
    },
    polling: null,
  });
  expect(await fetchInbox(testbed, url)).toMatch(/Webhooks do not arrive.*wrong path/);
  const forWriter = await fetchInbox(testbed, url, {
    login: "maintainer",
    token: "",
    writable: [],
    checkedAt: Date.now(),
  });
  expect(forWriter).toContain("Webhooks do not arrive");
  expect(forWriter).not.toContain("wrong path");
  expect(await (await fetch(url)).text()).not.toContain("Webhooks");

  await failUntil("off", undefined);
  await sendTo(`${url}/api/github/webhooks`);
  await expect.poll(() => fetchInbox(testbed, url)).not.toContain("Webhooks do not arrive");
  // The pings are not GitHub's, so they are not checked against its description.
  github.deliveries.splice(0);

  const repo = await testbed.repository();
  await testbed.idle();
  github.holdWebhooks();
  await until("events that only reconciling finds", async () => {
    await testbed.as().rest.issues.create({ ...repo.at, title: "Lost", labels: ["bug"] });
    return (await readFault())?.cause === "unsent";
  });
});

test("with polling and no secret, no webhook is taken, and status and doctor are content", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed({ poll: "300ms" });
  testbed.github.setAppPermissions({ events: [] });
  const { url } = await testbed.start(["start", "--no-worker"]);
  const signature = `sha256=${createHmac("sha256", "development").update("{}").digest("hex")}`;
  const headers = {
    "content-type": "application/json",
    "x-github-delivery": "1",
    "x-github-event": "ping",
    "x-hub-signature-256": signature,
  };
  expect((await fetch(`${url}/api/github/webhooks`, { method: "POST", headers, body: "{}" })).status).toBe(
    404,
  );

  // The App has no repository yet.
  await expect.poll(() => fetchInbox(testbed, url)).toMatch(/polls GitHub every 300 ms\. The last poll was/);
  const { id: repo } = await testbed.repository();
  await until("a poll of the repository", () =>
    testbed.withRedis((redis) => redis.hexists(`coppice:cursor:${repo}`, "reached")),
  );
  expect(JSON.parse(await print(testbed, "status", "--json"))).toMatchObject({
    webhooks: null,
    polling: { everySeconds: 0.3, lastPolledAt: expect.any(String), problem: null },
  });

  const { apiUrl, appId: id, privateKey } = testbed.github;
  const faults = async (poll) =>
    (await checkApp({ apiUrl, app: { id, privateKey }, poll }, APP_YML)).filter(
      ({ level }) => level !== "fine",
    );
  expect(await faults(300)).toEqual([]);
  expect(await faults(undefined)).toMatchObject([
    { level: "problem", topic: "events" },
    { level: "problem", topic: "webhook", fix: expect.stringContaining("`github.poll`") },
  ]);
});
