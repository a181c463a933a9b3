import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { until } from "./until.js";

/** A worker with a data folder of its own and no credentials, as on another machine. `settings` replace keys of server.yml. */
export async function machine(world, name, settings = {}) {
  const home = join(world.folder, name);
  await mkdir(home, { recursive: true });
  const usual = parse(await readFile(join(world.home, "server.yml"), "utf8"));
  await writeFile(join(home, "server.yml"), stringify({ ...usual, ...settings }));
  const own = { COPPICE_HOME: home, REDIS_URL: `unix://${world.redisSocket}` };
  return world.start(["worker"], {
    ...own,
    APP_ID: undefined,
    PRIVATE_KEY: undefined,
    WEBHOOK_SECRET: undefined,
  });
}

/** Waits for a checkpoint of the first run that lists `command`. Processes are listed before files are read. */
export function checkpointWith(world, repo, { number }, command) {
  const key = `coppice:archive:${repo.id}/${number}:${number}-a:checkpoint:1`;
  const processes = () => world.withRedis((redis) => redis.hget(key, "processes"));
  return until("a checkpoint", async () => (await processes())?.includes(command));
}
