import type { Redis } from "ioredis";
import { ConfigError } from "../../text/errors.ts";
import { FORMAT_KEY, RESTORED_KEY, RESTORING_KEY } from "../format.ts";
import { getChannel, readTime } from "../redis/client.ts";
import type { BackupRecord, Header } from "./file.ts";
import { isKept, scanKeys, refuseIfRunning } from "./keys.ts";
import { toCommand } from "./values.ts";

/** What is sent before Redis's answers are awaited. */
const BATCH = { records: 1000, bytes: 2 ** 23 };

const is = (key: Buffer, name: string) => key.equals(Buffer.from(name));

async function holdsData(redis: Redis): Promise<boolean> {
  // What an interrupted restore left may be overwritten.
  if (await redis.exists(RESTORING_KEY)) return false;
  for await (const keys of scanKeys(redis)) {
    if (keys.some((key) => isKept(key) && !is(key, FORMAT_KEY))) return true;
  }
  return false;
}

async function write(redis: Redis, contents: AsyncIterable<Header | BackupRecord>, signal: AbortSignal) {
  let batch = redis.pipeline();
  let bytes = 0;
  async function send(): Promise<void> {
    signal.throwIfAborted();
    const failure = (await batch.exec())?.find(([error]) => error)?.[0];
    if (failure) throw failure;
    [batch, bytes] = [redis.pipeline(), 0];
  }
  for await (const part of contents) {
    if ("format" in part) {
      batch.set(FORMAT_KEY, part.format);
    } else if (!is(part.key, RESTORING_KEY)) {
      batch.call(...toCommand(part));
      bytes += part.items.reduce((sum, { length }) => sum + length, 0);
    }
    if (batch.length >= BATCH.records || bytes >= BATCH.bytes) await send();
  }
  await send();
}

/** Replaces all of Coppice's keys with a backup. Until it ends, `RESTORING_KEY` keeps Coppice from starting. */
export async function restoreInto(
  redis: Redis,
  contents: AsyncIterable<Header | BackupRecord>,
  { replace, signal }: { replace: boolean; signal: AbortSignal },
): Promise<void> {
  // A subscription shows this restore to others. Unlike a key, it ends with the process.
  const presence = redis.duplicate().on("error", () => {});
  const channel = getChannel(redis, "restore");
  try {
    await presence.connect();
    await presence.subscribe(channel);
    await refuseIfRunning(redis, "Stop them all first. Nothing was changed.", channel);
    if (Number((await redis.pubsub("NUMSUB", channel))[1]) > 1)
      throw new ConfigError("Another restore into this Redis is under way. Wait for it.");
    if (!replace && (await holdsData(redis))) {
      throw new ConfigError(
        "This Redis holds Coppice's data already, and nothing was changed. `coppice backup` saves that data, and `--replace` deletes it.",
      );
    }
    signal.throwIfAborted();
    await redis.set(RESTORING_KEY, 1);
    for await (const keys of scanKeys(redis)) {
      const old = keys.filter((key) => !is(key, RESTORING_KEY));
      if (old.length > 0) await redis.del(old);
    }
    await write(redis, contents, signal);
    await redis.set(RESTORED_KEY, await readTime(redis));
    await redis.del(RESTORING_KEY);
  } finally {
    presence.disconnect();
  }
}
