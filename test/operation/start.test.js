import { createHmac, generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { mkdir, symlink, writeFile } from "node:fs/promises";
import { request } from "node:http";
import { join } from "node:path";
import { expect } from "vitest";
import { findProgram } from "../../src/sandbox/program.ts";
import { PATH } from "../support/coppice.js";
import { standaloneTest as test, test as sharedTest } from "../support/fixtures.js";

async function expectStartupError(testbed, args, variables) {
  const running = testbed.run(args, variables);
  expect(await running.ended).toBe(2);
  expect(running.stderr).not.toMatch(/^\s+at /m);
  return running.stderr;
}

/** A PATH with only the given programs. */
async function createPath(testbed, programs) {
  const folder = join(testbed.folder, programs.join("-"));
  await mkdir(folder);
  for (const name of programs) await symlink(await findProgram(name, PATH), join(folder, name));
  return folder;
}

test("what keeps Coppice from starting is named, with its fix", async ({ newTestbed }) => {
  const testbed = await newTestbed();
  const start = (variables) => expectStartupError(testbed, ["start"], variables);
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

  expect(await start({ WEBHOOK_SECRET: undefined })).toMatch(/^WEBHOOK_SECRET is not set.*`github\.poll`/);
  expect(await start({ APP_ID: undefined })).toMatch(/^APP_ID is not set/);
  expect(await start({ PRIVATE_KEY: privateKey.export({ type: "pkcs1", format: "pem" }) })).toMatch(
    /^GitHub does not accept/,
  );
  expect(await start({ PORT: new URL(testbed.github.apiUrl).port })).toMatch(
    /^Cannot listen on .* Set another PORT/,
  );
  expect(await start({ REDIS_URL: `unix://${testbed.folder}/none.sock` })).toMatch(
    /^Redis does not answer .* Check REDIS_URL/,
  );
  expect(await start({ PATH: await createPath(testbed, ["git", "node"]) })).toMatch(
    /bubblewrap[^]*sandbox: none/,
  );
  expect(await start({ PATH: await createPath(testbed, ["git", "node", "bwrap"]) })).toMatch(
    /^Neither redis-server nor valkey-server/,
  );
  expect(await start({ PATH: await createPath(testbed, ["node", "bwrap"]) })).toMatch(/git 2\.39/);
  expect(await expectStartupError(testbed, ["worker"])).toContain(
    "Run `coppice start` with the same COPPICE_HOME first",
  );
  expect(await expectStartupError(testbed, ["strat"])).toContain("Did you mean start?");

  await writeFile(join(testbed.home, "server.yml"), "sandbox: bubblewrap\nconcurency: 2\n");
  expect(await start()).toMatch(/server\.yml:2: .*concurency.*concurrency/);
});

sharedTest(
  "the server answers /healthz, takes only signed webhooks of a sane size, and runs once for a home",
  async ({ testbed }) => {
    const { url } = testbed.coppice;
    const post = async (body, secret) => {
      const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
      const headers = {
        "content-type": "application/json",
        "x-github-event": "issues",
        "x-github-delivery": "1",
        "x-hub-signature-256": signature,
      };
      return (await fetch(`${url}/api/github/webhooks`, { method: "POST", headers, body })).status;
    };

    expect((await fetch(`${url}/healthz`)).status).toBe(200);
    expect((await fetch(`${url}/elsewhere`)).status).toBe(404);
    expect(await post('{"action":"opened"}', "development")).toBe(400);
    expect(await post("not JSON", testbed.github.webhookSecret)).toBe(400);
    expect(await post('{"action":"opened"}', testbed.github.webhookSecret)).toBe(200);
    expect(await post(`"${"x".repeat(25 * 2 ** 20)}"`, testbed.github.webhookSecret)).toBe(413);
    expect(await expectStartupError(testbed, ["start"])).toContain("Coppice is already running");
    expect((await fetch(`${url}/healthz`)).status).toBe(200);
  },
);

test("a webhook that cannot be stored is not acknowledged, and its redelivery counts", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed();
  await testbed.start();
  const repo = await testbed.repository();
  const issue = await repo.openIssue("Write a file");
  await testbed.withRedis((redis) => redis.config("SET", "maxmemory", "1"));
  await issue.label();
  await testbed.github.idle();
  const delivery = testbed.github.deliveries.at(-1);
  expect(delivery.status).toBe(500);

  await testbed.withRedis((redis) => redis.config("SET", "maxmemory", "0"));
  await testbed.github.redeliver(delivery);
  expect((await issue.turn()).thread).toBe("1-a");
});

test("with `sandbox: none` an issue still becomes a PR, and the log warns", async ({ newTestbed }) => {
  const testbed = await newTestbed({ config: { sandbox: "none" } });
  const coppice = await testbed.start();
  const { pull } = await (await testbed.repository()).openAgentPull();
  expect(await pull.files()).toEqual(["greeting.txt"]);
  expect(coppice.log).toContainEqual(
    expect.objectContaining({ level: "warn", msg: expect.stringContaining("sandbox: none") }),
  );
});

test("PUBLIC_URL is in the links, and makes the cookie secure", async ({ newTestbed }) => {
  const testbed = await newTestbed({ env: { PUBLIC_URL: "https://coppice.example" } });
  const { url } = await testbed.start(["start", "--no-worker"]);
  const dashboard = testbed.run(["dashboard"]);
  await dashboard.ended;
  const link = new URL(dashboard.lines[0]);
  expect(link.origin).toBe("https://coppice.example");

  // As a proxy passes it on.
  const [reply] = await once(
    request(url + link.pathname + link.search, { method: "POST", headers: { host: link.host } }).end(),
    "response",
  );
  expect(reply.resume().headers["set-cookie"]).toEqual([expect.stringContaining("; Secure")]);
});
