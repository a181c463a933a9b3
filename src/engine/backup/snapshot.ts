import type { Redis } from "ioredis";
import { z } from "zod";
import { ConfigError } from "../../text/errors.ts";
import { checkFormat } from "../format.ts";
import { PREFIX } from "../redis/client.ts";
import type { BackupRecord } from "./file.ts";
import { isKept, scanKeys, refuseIfRunning } from "./keys.ts";
import { readRecords } from "./values.ts";

const ROUNDS = { unpaused: 8, max: 16 };
/** Well within the time that a server waits for Redis, and that a lease lasts. */
const MAX_PAUSE_MS = 2000;
const AT_ONCE = 200;
const NO_TRACKING =
  "This Redis forbids CLIENT TRACKING, without which a backup is whole only while nothing writes. Allow that command, or stop Coppice first.";

const keysSchema = z.array(z.instanceof(Buffer));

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
async function* catchUp(redis: Redis, takeChanges: () => Promise<Buffer[]>): AsyncGenerator<BackupRecord[]> {
  let isPaused = false;
  try {
    for (let round = 1; round <= ROUNDS.max; round++) {
      // Where pausing is forbidden, a quiet moment may still come.
      if (round > ROUNDS.unpaused)
        isPaused = await redis.call("CLIENT", "PAUSE", MAX_PAUSE_MS, "WRITE").then(Boolean, () => false);
      const keys = await takeChanges();
      if (keys.length === 0) return;
      yield* read(redis, keys);
    }
  } finally {
    // A pause also ends by itself.
    if (isPaused) await redis.call("CLIENT", "UNPAUSE").catch(() => {});
  }
  throw new ConfigError(
    "The data changes faster than it can be read. Try again when less is going on, or allow CLIENT PAUSE in Redis.",
  );
}

/** Records that build all kept keys as they were at one moment. It writes nothing to Redis. */
export async function* snapshot(redis: Redis): AsyncGenerator<BackupRecord[]> {
  const changes = await followChanges(redis);
  try {
    if (!changes) await refuseIfRunning(redis, NO_TRACKING);
    for await (const keys of scanKeys(redis)) yield* read(redis, keys.filter(isKept));
    if (changes) yield* catchUp(redis, () => changes.take());
    else await refuseIfRunning(redis, NO_TRACKING);
    // A restore, or a newer Coppice, may have begun meanwhile.
    await checkFormat(redis);
  } finally {
    changes?.close();
  }
}

/** Has Redis report each key that is written. Undefined if this Redis forbids `CLIENT TRACKING`. */
async function followChanges(redis: Redis) {
  // In RESP2 the names come as messages of a channel.
  const subscriber = redis.duplicate({ protocol: 2 }).on("error", () => {});
  const changed = new Map<string, Buffer>();
  let wasEmptied = false;
  subscriber.on("messageBuffer", (_channel: Buffer, message: unknown) => {
    const keys = keysSchema.safeParse(message).data;
    if (!keys) wasEmptied = true;
    for (const key of keys?.filter(isKept) ?? []) changed.set(key.toString("latin1"), key);
  });
  try {
    await subscriber.connect();
    const id = await subscriber.client("ID");
    await subscriber.call("CLIENT", "TRACKING", "ON", "REDIRECT", id, "BCAST", "PREFIX", PREFIX);
    await subscriber.subscribe("__redis__:invalidate");
  } catch (error) {
    subscriber.disconnect();
    if (error instanceof Error && error.name === "ReplyError") return undefined;
    throw error;
  }
  return {
    /** The kept keys that were written since the last call, up to the moment of this one. */
    async take() {
      // Redis sends the names at the end of each turn of its event loop. So once this ping is answered, every earlier
      // write has been reported. It also fails if the connection was lost.
      await subscriber.ping();
      if (wasEmptied) throw new ConfigError("A database of this Redis was emptied meanwhile. Try again.");
      const keys = [...changed.values()];
      changed.clear();
      return keys;
    },
    close: () => subscriber.disconnect(),
  };
}
