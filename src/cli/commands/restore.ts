import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { readEnvConfig } from "../../config/env/env-config.ts";
import { ConfigError } from "../../text/errors.ts";
import { decode } from "../../engine/backup/file.ts";
import { restoreInto } from "../../engine/backup/restore.ts";
import { withRedis } from "../../server/redis.ts";

export async function run(file: string, { replace = false }: { replace?: boolean }): Promise<void> {
  const env = readEnvConfig();
  if (!(await stat(file).catch(() => undefined))?.isFile())
    throw new ConfigError(`${file} is not a file. Name one that \`coppice backup\` made.`);
  const contents = () => decode(createReadStream(file), file);

  // Read the whole file first, so that a damaged one is found before Redis is changed.
  let origin = "";
  for await (const part of contents()) {
    if ("format" in part) origin = `that Coppice ${part.version} made at ${part.time}`;
  }

  await withRedis(env, { alone: true }, (redis, signal) =>
    restoreInto(redis, contents(), { replace, signal }),
  ).catch((error: unknown) => {
    if (error instanceof ConfigError || !(error instanceof Error)) throw error;
    throw new ConfigError(
      `The restore did not finish (${error.message}). Coppice does not start on a part of a backup, so run this again.`,
    );
  });
  console.log(`Restored the backup ${origin}. \`coppice start\` goes on from there.`);
}
