import { existsSync } from "node:fs";
import { join } from "node:path";
import type { EnvConfig } from "../../../config/env/env-config.ts";
import { readRedisInfo } from "../../../engine/redis/inspect.ts";
import { getRedisSocketPath, ensureSocketFolder } from "../../../server/home.ts";
import { errorMessage } from "../../../text/errors.ts";
import { type Finding, reporter } from "./finding.ts";
import { checkRedisProgram } from "./programs.ts";

type RedisInfo = Awaited<ReturnType<typeof readRedisInfo>>;

const subject = "Redis";
/** BullMQ refuses a Redis before `oldest`, and warns of one before `recommended`. */
const VERSIONS = { oldest: "5.0", recommended: "6.2" };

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

export function judgeRedis(info: RedisInfo, name: string): Finding[] {
  return [judgeVersion(info, name), judgeEviction(info), judgeDurability(info), judgeWrites(info)];
}

function judgeVersion(info: RedisInfo, name: string): Finding {
  const version = info.valkey_version ?? info.redis_version ?? "unknown";
  const text = `${name} answers, with version ${version}.`;
  const { fine, warning, problem } = reporter(subject, "version", { version });
  const isBefore = (other: string) => version.localeCompare(other, "en", { numeric: true }) < 0;
  const fix = `Upgrade it to ${VERSIONS.recommended} or later.`;
  if (isBefore(VERSIONS.oldest)) return problem(text, fix);
  return isBefore(VERSIONS.recommended) ? warning(text, fix) : fine(text);
}

const adviseSetting = (setting: string) => `Put \`${setting}\` in its config, and restart it.`;

function judgeEviction({ maxmemory_policy: policy }: RedisInfo): Finding {
  const { fine, warning, problem } = reporter(subject, "eviction");
  const fix = adviseSetting("maxmemory-policy noeviction");
  if (policy === "noeviction") return fine("It evicts no keys.");
  if (policy === undefined) return warning("It does not tell whether it evicts keys.", fix);
  return problem(`It may evict keys (${policy}), and so lose work.`, fix);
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
  if (info.role === "slave")
    return problem("It is a replica, which takes no writes.", "Set REDIS_URL to its primary.");
  const failed = ["aof_last_write_status", "aof_last_bgrewrite_status", "rdb_last_bgsave_status"].filter(
    (field) => info[field] === "err",
  );
  if (failed.length === 0) return fine("It reports no failed write to disk.");
  const fix = "See that its disk has room, and that it may write to its folder. Its log names the cause.";
  return problem(`Its last write to disk failed (${failed.join(", ")}).`, fix);
}
