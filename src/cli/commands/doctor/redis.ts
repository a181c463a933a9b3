import { existsSync } from "node:fs";
import { join } from "node:path";
import type { EnvConfig } from "../../../config/env/env-config.ts";
import { adviseSetting, findFaults, getVersion, type RedisInfo } from "../../../engine/redis/faults.ts";
import { readRedisInfo } from "../../../engine/redis/inspect.ts";
import { getRedisSocketPath, ensureSocketFolder } from "../../../server/home.ts";
import { errorMessage } from "../../../text/errors.ts";
import { type Finding, reporter } from "./finding.ts";
import { checkRedisProgram } from "./programs.ts";

const subject = "Redis";

/** REDIS_URL may hold a password, so it is never shown. */
export async function checkRedis({ redisUrl, home, variables }: EnvConfig): Promise<Finding[]> {
  // Checked first because `ensureSocketFolder` would create folders in a home where nothing has run yet.
  if (!redisUrl && !existsSync(join(home, "redis"))) return [await checkRedisProgram(variables.PATH)];
  const name = redisUrl ? "The Redis of REDIS_URL" : "The private Redis";
  try {
    const url = redisUrl ?? `unix://${getRedisSocketPath(await ensureSocketFolder(home))}`;
    return judgeRedis(await readRedisInfo(url), name);
  } catch (error) {
    const { problem } = reporter(subject, "connection");
    const reason = errorMessage(error);
    if (redisUrl) {
      const fix = "Start it, or correct REDIS_URL. Without REDIS_URL, `coppice start` runs its own.";
      return [problem(`${name} does not answer (${reason}).`, fix)];
    }
    if (/ENOENT|ECONNREFUSED/.test(reason)) return [await checkRedisProgram(variables.PATH)];
    const fix = `Run this as the user who runs Coppice. If you are, see ${join(home, "redis", "redis.log")}.`;
    return [problem(`${name} cannot be asked (${reason}).`, fix)];
  }
}

/** What keeps Coppice from starting takes the place of the usual finding on its topic. */
export function judgeRedis(info: RedisInfo, name: string): Finding[] {
  const version = getVersion(info);
  const problems = findFaults(info).map(({ topic, text, fix }) =>
    reporter(subject, topic, topic === "version" ? { version } : undefined).problem(text, fix),
  );
  const answers = reporter(subject, "version", { version }).fine(`${name} answers, with version ${version}.`);
  const usual = [answers, judgeEviction(info), judgeDurability(info), judgeWrites(info)];
  return [...new Map([...usual, ...problems].map((finding) => [finding.topic, finding])).values()];
}

/** A policy that evicts is a fault, which takes the place of this finding. */
function judgeEviction({ maxmemory_policy: policy }: RedisInfo): Finding {
  const { fine, warning } = reporter(subject, "eviction");
  if (policy !== undefined) return fine("It evicts no keys.");
  return warning("It does not tell whether it evicts keys.", adviseSetting("maxmemory-policy noeviction"));
}

function judgeDurability({ aof_enabled: appendOnly, appendfsync }: RedisInfo): Finding {
  const { fine, warning } = reporter(subject, "durability");
  if (appendOnly !== "1") {
    return warning(
      "It keeps no append-only file, so a crash loses all work since its last snapshot.",
      // Not by a restart: Redis would then start from an empty append-only file.
      "Run `CONFIG SET appendonly yes`, `CONFIG SET appendfsync always` and `CONFIG REWRITE` on it.",
    );
  }
  if (appendfsync === "always") return fine("Each write is on disk before it is answered.");
  if (appendfsync === undefined) {
    return warning(
      "It keeps an append-only file, but does not tell how often that is synced.",
      "See that `appendfsync` is `always` in its provider's settings.",
    );
  }
  return warning(
    `With \`appendfsync ${appendfsync}\`, a power cut can lose webhooks that were acknowledged.`,
    adviseSetting("appendfsync always"),
  );
}

function judgeWrites(info: RedisInfo): Finding {
  const { fine, problem } = reporter(subject, "writes");
  const failed = ["aof_last_write_status", "aof_last_bgrewrite_status", "rdb_last_bgsave_status"].filter(
    (field) => info[field] === "err",
  );
  if (failed.length === 0) return fine("It reports no failed write to disk.");
  const fix = "See that its disk has room, and that it may write to its folder. Its log names the cause.";
  return problem(`Its last write to disk failed (${failed.join(", ")}).`, fix);
}
