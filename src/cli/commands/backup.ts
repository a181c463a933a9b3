import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { link, open, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import type { Command } from "commander";
import { readEnvConfig } from "../../config/env/env-config.ts";
import { ConfigError } from "../../text/errors.ts";
import { encode } from "../../engine/backup/file.ts";
import { snapshot } from "../../engine/backup/snapshot.ts";
import { checkFormat } from "../../engine/format.ts";
import { withRedis } from "../../server/redis.ts";

const fileExistsError = (file: string) =>
  new ConfigError(`${file} exists already. Choose another name, or overwrite it with \`--force\`.`);

export async function run(file: string, { force = false }: { force?: boolean }, command: Command) {
  const env = readEnvConfig();
  const { home, redisUrl } = env;
  if (!force && existsSync(file)) throw fileExistsError(file);
  if (!redisUrl && !existsSync(join(home, "redis")))
    throw new ConfigError(`${home} holds no data. Set COPPICE_HOME or REDIS_URL as for \`coppice start\`.`);

  const size = await withRedis(env, { alone: false }, async (redis, signal) => {
    const version = command.parent?.version() ?? "";
    const header = { format: await checkFormat(redis), version, time: new Date().toISOString() };
    return writeAtomically(file, encode(header, snapshot(redis)), force, signal);
  }).catch((error: unknown) => {
    if (error instanceof ConfigError || !(error instanceof Error)) throw error;
    if (error.name === "AbortError") throw new ConfigError("It was interrupted, and no backup was made.");
    throw new ConfigError(`No backup was made (${error.message}). Fix that, and try again.`);
  });
  console.log(
    `Saved ${file} (${Math.ceil(size / 1024).toLocaleString("en")} KB). It holds code and conversations, so keep it private.\n` +
      `It holds no keys or sign-ins. Also keep app.env, server.yml and files/ of ${home}, and the secrets in your environment.`,
  );
}

/** The file appears only once all of it is on disk. Returns its size. */
async function writeAtomically(
  file: string,
  bytes: AsyncIterable<Buffer>,
  force: boolean,
  signal: AbortSignal,
) {
  const partial = `${file}.${randomBytes(4).toString("hex")}.partial`;
  const handle = await open(partial, "wx", 0o600);
  try {
    // The fastest level: bundles are compressed already, and one pass over Redis should be short.
    await pipeline(bytes, createGzip({ level: 1 }), (packed) => writeFile(handle, packed), { signal });
    await handle.sync();
    // Unlike a rename, a link fails if the name was taken meanwhile. It also fails on a file system without links.
    const isLinked =
      !force &&
      (await link(partial, file).then(
        () => true,
        () => false,
      ));
    if (!isLinked) {
      if (!force && existsSync(file)) throw fileExistsError(file);
      await rename(partial, file);
    }
    const folder = await open(dirname(file));
    await folder.sync().finally(() => folder.close());
    return (await handle.stat()).size;
  } finally {
    await handle.close();
    await rm(partial, { force: true });
  }
}
