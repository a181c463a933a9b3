import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { startPrivateRedis } from "../../src/engine/redis/private-server.ts";
import { createRedis } from "../../src/engine/redis/client.ts";
import { PATH } from "../support/coppice.js";

/** A Redis in a new folder. `atEnd` is the hook that removes both. */
export async function ownRedis(atEnd) {
  const folder = await mkdtemp(join(tmpdir(), "coppice-"));
  const log = pino({ level: "silent" });
  const server = await startPrivateRedis(join(folder, "redis"), join(folder, "redis.sock"), PATH, log);
  const redis = createRedis(server.url);
  atEnd(async () => {
    redis.disconnect();
    await server.stop();
    await rm(folder, { recursive: true, force: true });
  });
  return { folder, server, redis };
}
