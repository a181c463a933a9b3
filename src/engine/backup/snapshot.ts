import type { Redis } from "ioredis";
import { ConfigError } from "../../text/errors.ts";
import { checkFormat } from "../format.ts";
import { PREFIX } from "../redis/client.ts";
import { type Changes, followChanges } from "./changes.ts";
import type { BackupRecord } from "./file.ts";
import { isKept, scanKeys, refuseIfRunning } from "./keys.ts";
import { readRecords } from "./values.ts";

const ROUNDS = { unpaused: 8, max: 16 };
/** Well within the time that a server waits for Redis, and that a lease lasts. */
const MAX_PAUSE_MS = 2000;
const AT_ONCE = 200;
const NO_TRACKING =
  "This Redis forbids CLIENT TRACKING, without which a backup is whole only while nothing writes. Allow that command, or stop Coppice first.";

const isBulky = (key: Buffer) => key.toString("latin1").startsWith(`${PREFIX}archive:`);

/** Small keys are asked for together, to save round trips. Of the archive, one value is held at a time. */
async function* read(redis: Redis, keys: Buffer[]): AsyncGenerator<BackupRecord[]> {
  const small = keys.filter((key) => !isBulky(key));
  while (small.length > 0) {
    const readers = small.splice(0, AT_ONCE).map((key) => readRecords(redis, key, false));
    const firsts = await Promise.all(readers.map((reader) => reader.next()));
    yield firsts.flatMap((first) => (first.done ? [] : first.value));
    for (const reader of readers) yield* reader;
  }
  for (const key of keys.filter(isBulky)) yield* readRecords(redis, key, true);
}

/** Reads again what has changed, until nothing has. At that moment, each key is as it was last read. */
async function* catchUp(redis: Redis, changes: Changes): AsyncGenerator<BackupRecord[]> {
  let isPaused = false;
  try {
    for (let round = 1; round <= ROUNDS.max; round++) {
      // Where pausing is forbidden, a quiet moment may still come.
      if (round > ROUNDS.unpaused)
        isPaused = await redis.call("CLIENT", "PAUSE", MAX_PAUSE_MS, "WRITE").then(Boolean, () => false);
      const keys = await changes.take();
      if (keys.length === 0) return;
      yield* read(redis, keys);
    }
  } finally {
    // A pause also ends by itself.
    if (isPaused) await redis.call("CLIENT", "UNPAUSE").catch(() => {});
  }
  throw new ConfigError([
    "The data changes faster than it can be read. Try again when less is going on, or allow CLIENT PAUSE in Redis.",
  ]);
}

/** Records that build all kept keys as they were at one moment. It writes nothing to Redis. */
export async function* snapshot(redis: Redis): AsyncGenerator<BackupRecord[]> {
  const changes = await followChanges(redis);
  try {
    if (!changes) await refuseIfRunning(redis, NO_TRACKING);
    for await (const keys of scanKeys(redis)) yield* read(redis, keys.filter(isKept));
    if (changes) yield* catchUp(redis, changes);
    else await refuseIfRunning(redis, NO_TRACKING);
    // A restore, or a newer Coppice, may have begun meanwhile.
    await checkFormat(redis);
  } finally {
    changes?.close();
  }
}
