import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";

/** A worker with a data folder of its own and no credentials, as on another machine. */
export async function machine(world, name, settings = "") {
  const home = join(world.folder, name);
  await mkdir(home, { recursive: true });
  await writeFile(
    join(home, "server.yml"),
    (await readFile(join(world.home, "server.yml"), "utf8")) + settings,
  );
  const own = { COPPICE_HOME: home, REDIS_URL: `unix://${world.redisSocket}` };
  return world.start(["worker"], {
    ...own,
    APP_ID: undefined,
    PRIVATE_KEY: undefined,
    WEBHOOK_SECRET: undefined,
  });
}
