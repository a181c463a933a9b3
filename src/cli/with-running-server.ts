import { type EnvConfig, readEnvConfig } from "../config/env/env-config.ts";
import { type Records, withRecords } from "../engine/records/records.ts";
import { openLog } from "../server/log.ts";
import { openRedis } from "../server/redis.ts";

/** For a command that looks into a running Coppice. */
export async function withRunningServer<Result>(
  use: (records: Records, environment: EnvConfig) => Promise<Result>,
) {
  const environment = readEnvConfig(process.env, process.cwd());
  const { url } = await openRedis(environment, { owner: false }, openLog("silent"));
  return withRecords(url, (records) => use(records, environment));
}

export const NOT_SET_UP = "Coppice is not set up yet. Open the link that `coppice start` printed.";
