import { type EnvConfig, readEnvConfig } from "../config/env/env-config.ts";
import { type Records, withRecords } from "../engine/records/records.ts";
import { openLog } from "../server/log.ts";
import { openRedis } from "../server/redis.ts";

/** For a command that reads the data of a running Coppice. */
export async function withRunningServer<Result>(use: (records: Records, env: EnvConfig) => Promise<Result>) {
  const env = readEnvConfig();
  const { url } = await openRedis(env, { owner: false }, openLog("silent"));
  return withRecords(url, (records) => use(records, env));
}

export const NOT_SET_UP = "Coppice is not set up yet. Open the link that `coppice start` printed.";
