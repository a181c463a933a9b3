import type { Logger } from "pino";
import { z } from "zod";
import { ConfigError, errorMessage } from "../../text/errors.ts";
import { withConnection } from "./client.ts";

/** RESP2 answers with a list, and RESP3 with a map. */
const settingSchema = z.union([
  z.tuple([z.string(), z.string()]).transform(([, value]) => value),
  z.object({ appendfsync: z.string() }).transform(({ appendfsync }) => appendfsync),
]);

export const isRedisUp = (url: string) =>
  withConnection(url, (redis) => redis.ping()).then(Boolean, () => false);

/** The fields of INFO, and `appendfsync`, which is absent where CONFIG is forbidden, as on many hosted ones. */
export function readRedisInfo(url: string): Promise<Record<string, string | undefined>> {
  return withConnection(url, async (redis) => {
    const fields = [...(await redis.info()).matchAll(/^(\w+):(.*)/gm)].map((match) => match.slice(1));
    const setting = await redis.config("GET", "appendfsync").catch(() => undefined);
    return { ...Object.fromEntries(fields), appendfsync: settingSchema.safeParse(setting).data };
  });
}

/** Checks that the operator's own Redis answers, and will not lose data. */
export async function inspectRedis(url: string, advice: string, log: Logger): Promise<void> {
  const info = await withConnection(url, (redis) => redis.info()).catch((error: unknown) => {
    throw new ConfigError(`Redis does not answer (${errorMessage(error)}). ${advice}`);
  });
  if (/^maxmemory_policy:(?!noeviction)/m.test(info)) {
    throw new ConfigError(
      "This Redis may evict keys, and so lose work. Set its maxmemory-policy to noeviction.",
    );
  }
  if (/^aof_enabled:0/m.test(info)) {
    log.warn("This Redis loses recent work in a crash. Set `appendonly yes` and `appendfsync always`.");
  }
}
