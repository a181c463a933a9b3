import { join } from "node:path";
import { onTestFinished } from "vitest";
import { ownRedis } from "../engine/redis.js";
import { runCoppice } from "../support/coppice.js";

/** A folder and a Redis that last for one test, and the real command with that Redis as REDIS_URL. */
export async function scratchRedis() {
  const { folder, server, redis } = await ownRedis(onTestFinished);
  await redis.config("SET", "appendfsync", "no");

  async function coppice(args, variables = {}) {
    const env = {
      HOME: folder,
      COPPICE_HOME: join(folder, "home"),
      REDIS_URL: server.url,
      PORT: "0",
      ...variables,
    };
    const running = runCoppice(args, { env, cwd: folder });
    onTestFinished(() => running.stop());
    return { code: await running.ended, said: [...running.lines, running.stderr].join("\n") };
  }
  return { folder, redis, coppice };
}

/** Every key, with its value and its expiry. Bytes are given as Latin-1, which keeps each. */
export async function dumpRedis(redis) {
  const text = (value) => (Array.isArray(value) ? value.map(text) : value.toString("latin1"));
  const readers = {
    string: (key) => redis.getBuffer(key).then(text),
    hash: async (key) => {
      const fields = await redis.hkeysBuffer(key);
      const values = await redis.hmgetBuffer(key, ...fields);
      return Object.fromEntries(fields.map((name, index) => text([name, values[index]])));
    },
    list: (key) => redis.lrangeBuffer(key, 0, -1).then(text),
    set: async (key) => new Set(text(await redis.smembersBuffer(key))),
    zset: (key) => redis.zrange(key, "0", "-1", "WITHSCORES"),
    stream: (key) => redis.xrangeBuffer(key, "-", "+").then(text),
  };
  const entries = (await redis.keysBuffer("*")).map(async (key) => [
    text(key),
    { value: await readers[await redis.type(key)](key), expires: (await redis.pttl(key)) > 0 },
  ]);
  return Object.fromEntries(await Promise.all(entries));
}
