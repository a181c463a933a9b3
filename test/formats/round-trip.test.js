import { copyFileSync, readFileSync, renameSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect } from "vitest";
import { FORMAT } from "../../src/threads/model/format.ts";
import { standaloneTest as test } from "../support/fixtures.js";

test("a stopped thread goes on with its files in a new home, from the backup of a running Coppice", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed();
  const coppice = await testbed.start();
  const repo = await testbed.repository();
  const issue = await repo.labelIssue("Write a poem");
  await (await issue.turn()).sh("echo roses > poem.txt");
  await issue.comment("/stop");
  await issue.shows("It was stopped by maintainer");
  await testbed.idle();
  expect(await testbed.withRedis((redis) => redis.get("coppice:format"))).toBe(String(FORMAT));

  expect(await testbed.run(["backup", "saved"]).ended).toBe(0);
  const plain = gunzipSync(readFileSync(join(testbed.folder, "saved"))).toString();
  const { privateKey, webhookSecret, clientSecret, exchanges } = testbed.github;
  const tokens = exchanges
    .filter(({ path }) => path.endsWith("/access_tokens"))
    .map(({ responseBody }) => responseBody.token);
  expect(tokens).not.toEqual([]);
  for (const secret of [privateKey.split("\n")[1], webhookSecret, clientSecret, ...tokens])
    expect(plain).not.toContain(secret);
  const early = testbed.run(["restore", "saved", "--replace"]);
  expect([await early.ended, early.stderr]).toEqual([2, expect.stringContaining("Stop it first")]);

  await coppice.stop();
  const old = join(testbed.folder, "old");
  renameSync(testbed.home, old);
  mkdirSync(testbed.home);
  copyFileSync(join(old, "server.yml"), join(testbed.home, "server.yml"));
  expect(await testbed.run(["restore", "saved"]).ended).toBe(0);
  expect(await testbed.run(["backup", "stopped"]).ended).toBe(0);
  expect(gunzipSync(readFileSync(join(testbed.folder, "stopped"))).toString()).toContain("Write a poem");
  await expect(
    testbed.withRedis((redis) => redis.ping()),
    "no Redis is left running",
  ).rejects.toThrow("closed");

  await testbed.start();
  await issue.comment("/resume");
  await (await issue.turn()).does("echo violets >> poem.txt");
  expect(await (await issue.pull()).file("poem.txt")).toBe("roses\nviolets\n");
});
