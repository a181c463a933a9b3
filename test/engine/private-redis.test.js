import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { withConnection } from "../../src/engine/redis/client.ts";
import { startPrivateRedis } from "../../src/engine/redis/private-server.ts";
import { PATH } from "../support/coppice.js";
import { ownRedis } from "./redis.js";

const readInfo = async (redis, name) =>
  Number(new RegExp(`^${name}:(\\d+)`, "m").exec(await redis.info())[1]);

test("a Redis that is running but does not answer is waited for, and no second one is started", async () => {
  const { folder, server, redis } = await ownRedis(onTestFinished);
  const pid = await readInfo(redis, "process_id");
  // As when it is loading or stalled, a new client's PING fails.
  const setAnswering = (answers) => redis.acl("SETUSER", "default", answers ? "+ping" : "-ping");
  const warnings = [];
  const log = { warn: (text) => warnings.push(text) };

  await setAnswering(false);
  const adopting = startPrivateRedis(join(folder, "redis"), join(folder, "redis.sock"), PATH, log);
  await expect.poll(() => warnings).toEqual([expect.stringContaining("does not answer")]);
  await setAnswering(true);
  const adopted = await adopting;
  onTestFinished(() => adopted.stop());

  await setAnswering(false);
  const seen = await readInfo(redis, "total_connections_received");
  const countLooks = async () => (await readInfo(redis, "total_connections_received")) - seen;
  await expect.poll(countLooks, { timeout: 60_000 }).toBeGreaterThanOrEqual(2);
  expect(await withConnection(server.url, (other) => readInfo(other, "process_id"))).toBe(pid);
  expect(warnings).toHaveLength(1);
});
