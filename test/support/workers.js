import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { until } from "./until.js";

/** A worker with a data folder of its own and no credentials, as on another machine. `settings` replace keys of server.yml. */
export async function startRemoteWorker(testbed, name, settings = {}) {
  const home = join(testbed.folder, name);
  await mkdir(home, { recursive: true });
  const serverConfig = parse(await readFile(join(testbed.home, "server.yml"), "utf8"));
  await writeFile(join(home, "server.yml"), stringify({ ...serverConfig, ...settings }));
  const own = { COPPICE_HOME: home, REDIS_URL: `unix://${testbed.redisSocket}` };
  return testbed.start(["worker"], {
    ...own,
    APP_ID: undefined,
    PRIVATE_KEY: undefined,
    WEBHOOK_SECRET: undefined,
  });
}

/**
 * Waits for a checkpoint of the first run that lists the process `command`. A checkpoint lists processes before
 * it reads files, so it then holds every file that was written before the command started.
 */
export function waitForCheckpoint(testbed, repo, { number }, command) {
  const key = `coppice:archive:${repo.id}/${number}:${number}-a:checkpoint:1`;
  const processes = () => testbed.withRedis((redis) => redis.hget(key, "processes"));
  return until("a checkpoint", async () => (await processes())?.includes(command));
}
