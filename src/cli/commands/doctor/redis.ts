import { existsSync } from "node:fs";
import { join } from "node:path";
import type { EnvConfig } from "../../../config/env/env-config.ts";
import { readRedisInfo } from "../../../engine/redis/inspect.ts";
import { getRedisSocketPath, ensureSocketFolder } from "../../../server/home.ts";
import type { Finding } from "./finding.ts";
import { checkRedisProgram } from "./programs.ts";

type RedisInfo = Awaited<ReturnType<typeof readRedisInfo>>;

const subject = "Redis";
/** BullMQ refuses a Redis before the first, and warns of one before the second. */
const VERSIONS = { oldest: "5.0", recommended: "6.2" };

const reasonOf = (error: unknown) => (error instanceof Error ? error.message : "no reason");

/** REDIS_URL may hold a password, so it is never shown. */
export async function checkRedis({ redisUrl, home, variables }: EnvConfig): Promise<Finding[]> {
  const about = { subject, topic: "connection", level: "problem" } as const;
  if (redisUrl) {
    return readRedisInfo(redisUrl).then(
      (facts) => judgeRedis(facts, "The Redis of REDIS_URL"),
      (error: unknown) => [
        {
          ...about,
          text: `The Redis of REDIS_URL does not answer (${reasonOf(error)}).`,
          fix: "Start it, or correct REDIS_URL. Without REDIS_URL, `coppice start` runs its own.",
        },
      ],
    );
  }
  // `socketsOf` makes its folder, which is not for a check to do in a home where nothing has run.
  if (!existsSync(join(home, "redis"))) return [await checkRedisProgram(variables.PATH)];
  try {
    const facts = await readRedisInfo(`unix://${getRedisSocketPath(await ensureSocketFolder(home))}`);
    return judgeRedis(facts, "The private Redis");
  } catch (error) {
    if (/ENOENT|ECONNREFUSED/.test(reasonOf(error))) return [await checkRedisProgram(variables.PATH)];
    const fix = `Run this as the user who runs Coppice. If you are, see ${join(home, "redis", "redis.log")}.`;
    return [{ ...about, text: `The private Redis cannot be asked (${reasonOf(error)}).`, fix }];
  }
}

export function judgeRedis(facts: RedisInfo, name: string): Finding[] {
  const version = facts.valkey_version ?? facts.redis_version ?? "unknown";
  const text = `${name} answers, with version ${version}.`;
  const about = { subject, topic: "version", facts: { version } };
  const isBefore = (other: string) => version.localeCompare(other, "en", { numeric: true }) < 0;
  const level = isBefore(VERSIONS.oldest) ? "problem" : "warning";
  return [
    isBefore(VERSIONS.recommended)
      ? { ...about, level, text, fix: `Upgrade it to ${VERSIONS.recommended} or later.` }
      : { ...about, level: "fine", text },
    judgeEviction(facts),
    judgeDurability(facts),
    judgeWrites(facts),
  ];
}

const adviseSetting = (setting: string) => `Put \`${setting}\` in its config, and restart it.`;

function judgeEviction({ maxmemory_policy: policy }: RedisInfo): Finding {
  const about = { subject, topic: "eviction" };
  const fix = adviseSetting("maxmemory-policy noeviction");
  if (policy === "noeviction") return { ...about, level: "fine", text: "It evicts no keys." };
  if (policy === undefined)
    return { ...about, level: "warning", text: "It does not tell whether it evicts keys.", fix };
  return { ...about, level: "problem", text: `It may evict keys (${policy}), and so lose work.`, fix };
}

function judgeDurability({ aof_enabled: appendOnly, appendfsync }: RedisInfo): Finding {
  const about = { subject, topic: "durability" };
  const warning = (text: string, fix: string): Finding => ({ ...about, level: "warning", text, fix });
  if (appendOnly !== "1") {
    return warning(
      "It keeps no append-only file, so a crash loses all work since its last snapshot.",
      // A restart with the file newly turned on would start from an empty one.
      "Run `CONFIG SET appendonly yes`, `CONFIG SET appendfsync always` and `CONFIG REWRITE` on it.",
    );
  }
  if (appendfsync === "always")
    return { ...about, level: "fine", text: "Each write is on disk before it is answered." };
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

function judgeWrites(facts: RedisInfo): Finding {
  const about = { subject, topic: "writes" };
  if (facts.role === "slave") {
    return {
      ...about,
      level: "problem",
      text: "It is a replica, which takes no writes.",
      fix: "Set REDIS_URL to its primary.",
    };
  }
  const failed = ["aof_last_write_status", "aof_last_bgrewrite_status", "rdb_last_bgsave_status"].filter(
    (field) => facts[field] === "err",
  );
  if (failed.length === 0) return { ...about, level: "fine", text: "It reports no failed write to disk." };
  const fix = "See that its disk has room, and that it may write to its folder. Its log names the cause.";
  return { ...about, level: "problem", text: `Its last write to disk failed (${failed.join(", ")}).`, fix };
}
