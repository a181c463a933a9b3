import { copyFileSync, readFileSync, renameSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect } from "vitest";
import { FORMAT } from "../../../src/threads/model/format.ts";
import { testAlone as test } from "../../support/fixtures.js";

test("a stopped thread goes on with its files in a new home, from the backup of a running Coppice", async ({
  newWorld,
}) => {
  const world = await newWorld();
  const coppice = await world.start();
  const repo = await world.repository();
  const issue = await repo.labelIssue("Write a poem");
  await (await issue.turn()).sh("echo roses > poem.txt");
  await issue.comment("/stop");
  await issue.shows("It was stopped by maintainer");
  await world.quiet();
  expect(await world.withRedis((redis) => redis.get("coppice:format"))).toBe(String(FORMAT));

  expect(await world.run(["backup", "saved"]).ended).toBe(0);
  const plain = gunzipSync(readFileSync(join(world.folder, "saved"))).toString();
  const { privateKey, webhookSecret, clientSecret, exchanges } = world.github;
  const tokens = exchanges
    .filter(({ path }) => path.endsWith("/access_tokens"))
    .map(({ responseBody }) => responseBody.token);
  expect(tokens).not.toEqual([]);
  for (const secret of [privateKey.split("\n")[1], webhookSecret, clientSecret, ...tokens])
    expect(plain).not.toContain(secret);
  const early = world.run(["restore", "saved", "--replace"]);
  expect([await early.ended, early.stderr]).toEqual([2, expect.stringContaining("Stop it first")]);

  await coppice.stop();
  const old = join(world.folder, "old");
  renameSync(world.home, old);
  mkdirSync(world.home);
  copyFileSync(join(old, "server.yml"), join(world.home, "server.yml"));
  expect(await world.run(["restore", "saved"]).ended).toBe(0);
  expect(await world.run(["backup", "stopped"]).ended).toBe(0);
  expect(gunzipSync(readFileSync(join(world.folder, "stopped"))).toString()).toContain("Write a poem");
  await expect(
    world.withRedis((redis) => redis.ping()),
    "no Redis is left running",
  ).rejects.toThrow("closed");

  await world.start();
  await issue.comment("/resume");
  await (await issue.turn()).does("echo violets >> poem.txt");
  expect(await (await issue.pull()).file("poem.txt")).toBe("roses\nviolets\n");
});
