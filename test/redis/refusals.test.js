import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { checkRedis } from "../../src/cli/commands/doctor/redis.ts";
import { findFaults, OLDEST_VERSION } from "../../src/engine/redis/faults.ts";
import { inspectRedis } from "../../src/engine/redis/inspect.ts";
import { log } from "../storage/redis.js";
import { PATH } from "../support/coppice.js";
import { standaloneTest as test } from "../support/fixtures.js";
import { addDocumentedUser, startRedis, startReplicatedRedis } from "../support/redis-servers.js";

/** What `coppice start` says as it fails, and what `doctor` says of the same Redis. */
async function refuse(testbed, variables) {
  const start = testbed.run(["start", "--no-worker"], variables);
  expect(await start.ended).toBe(2);
  const findings = await checkRedis({
    home: join(testbed.folder, "new"),
    redisUrl: variables.REDIS_URL,
    variables,
  });
  const problems = findings.filter(({ level }) => level === "problem");
  expect(problems).toHaveLength(1);
  return { said: start.stderr, ...problems[0] };
}

async function expectRefusal(testbed, variables, topic, pattern) {
  const refusal = await refuse(testbed, variables);
  expect(refusal.topic).toBe(topic);
  expect(refusal.said).toMatch(pattern);
  expect(refusal.said).toContain(`${refusal.text} ${refusal.fix}`);
  return refusal;
}

test("a cluster, a replica and a user with no channels are refused by name", async ({ newTestbed }) => {
  const testbed = await newTestbed();
  const cluster = await startRedis({ args: ["--cluster-enabled", "yes"] });
  for (const database of ["", "/2"])
    await expectRefusal(testbed, { REDIS_URL: cluster.url + database }, "mode", /It is a Redis Cluster/);

  const redis = await startReplicatedRedis();
  await expectRefusal(testbed, { REDIS_URL: redis.replica().url }, "writes", /It is a replica/);
  // A backup may still be made from it.
  await inspectRedis(redis.replica().url, "", log);

  const REDIS_URL = `redis://${await addDocumentedUser(redis.primary())}@127.0.0.1:${redis.port}`;
  await redis.primary().admin.call("ACL", "SETUSER", "coppice", "resetchannels");
  const { said } = await expectRefusal(testbed, { REDIS_URL }, "access", /NOPERM.*channel.*ACL SETUSER/);
  expect(said).not.toContain("PASSWORD");

  expect((await refuse(testbed, { REDIS_URL: `${redis.url}/99` })).said).toContain(
    "DB index is out of range",
  );
  expect(await redis.primary().admin.dbsize()).toBe(0);
});

test("a private Redis that is too old is refused before it starts", async ({ newTestbed }) => {
  const testbed = await newTestbed();
  const bin = join(testbed.folder, "bin");
  mkdirSync(bin);
  // As Debian 11's prints it.
  const script = "#!/bin/sh\necho 'Redis server v=6.0.16 sha=00000000:0 malloc=jemalloc-5.2.1 bits=64'";
  for (const name of ["redis-server", "valkey-server"])
    writeFileSync(join(bin, name), script, { mode: 0o755 });
  const pattern = /redis-server on PATH has version 6\.0\.16.*PXAT.*6\.2 or later/;
  const { install } = await expectRefusal(testbed, { PATH: `${bin}:${PATH}` }, "program", pattern);
  expect(install).toBeUndefined();
});

test.for([
  [{ redis_version: "6.0.16" }, /version 6\.0\.16, which lacks `SET … PXAT`/],
  [{ redis_version: "7.0.15", redis_mode: "sentinel" }, /Sentinel/],
  [{ valkey_version: "9.1.0", server_mode: "cluster" }, /Cluster/],
])("%o is refused", ([info, text]) => {
  expect(findFaults(info)).toMatchObject([{ text: expect.stringMatching(text) }]);
});

function readSources(path) {
  const folder = fileURLToPath(new URL(`../../${path}`, import.meta.url));
  const files = readdirSync(folder, { recursive: true }).filter((file) => /\.(ts|js)$/.test(file));
  return files.map((file) => readFileSync(join(folder, file), "utf8")).join("\n");
}

test("the oldest version has every command that Coppice and BullMQ name, and the ACL allows it", async () => {
  const sources = readSources("src/engine") + readSources("node_modules/bullmq/dist/esm/scripts");
  const calls =
    /(?:redis\.call|rcall)\(\s*['"](\w+)|\b(?:redis|writes|subscriber|batch)\s*\.(\w+?)(?:Buffer)?\(/g;
  const names = [...sources.matchAll(calls)].map(([, inLua, method]) => (inLua ?? method).toLowerCase());
  const redis = await startRedis();
  const known = new Map();
  // This needs Redis 7. It leaves out the names that are no commands.
  const docs = await redis.admin.call("COMMAND", "DOCS", ...new Set([...names, "bzpopmin"]));
  for (let at = 0; at < docs.length; at += 2)
    known.set(docs[at], docs[at + 1][docs[at + 1].indexOf("since") + 1]);
  expect([...known.keys()]).toEqual(expect.arrayContaining(["zinter", "lpos", "xadd", "hincrbyfloat"]));
  const isNewer = (since) => since.localeCompare(`${OLDEST_VERSION}.0`, "en", { numeric: true }) > 0;
  expect([...known].filter(([, since]) => isNewer(since))).toEqual([]);

  await addDocumentedUser(redis);
  const refused = [];
  for (const [name, arity] of await redis.admin.call("COMMAND", "INFO", ...known.keys())) {
    // These take a subcommand, which the conversation under the ACL tries.
    if (["client", "config", "pubsub"].includes(name)) continue;
    const args = Array.from({ length: Math.abs(arity) - 1 }, () => "coppice:key");
    const reply = await redis.admin.call("ACL", "DRYRUN", "coppice", name, ...args);
    if (reply !== "OK") refused.push(name);
  }
  // Only the private Redis is ever shut down.
  expect(refused).toEqual(["shutdown"]);
});
