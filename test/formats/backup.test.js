import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { decode, encode } from "../../src/engine/backup/file.ts";
import { restoreInto } from "../../src/engine/backup/restore.ts";
import { snapshot } from "../../src/engine/backup/snapshot.ts";
import { checkFormat } from "../../src/engine/format.ts";
import { FORMAT } from "../../src/threads/model/format.ts";
import { dumpRedis, scratchRedis } from "./fixtures.js";

const about = { format: FORMAT, version: "0.1.0", time: "2027-01-01T00:00:00.000Z" };
const { signal } = new AbortController();
const all = (source) => Readable.from(source).toArray();
const pack = async (pages, header = about) => gzipSync(Buffer.concat(await all(encode(header, pages))));
const unpack = (bytes) => decode(Readable.from([bytes]), "FILE");
const record = (key, value) => ({ kind: "string", key: Buffer.from(key), items: [Buffer.from(value)] });

function another(redis, options) {
  const connection = redis.duplicate(options);
  onTestFinished(() => connection.disconnect());
  return connection;
}

test("every type comes back byte for byte, with its expiry, and without sign-ins or what is transient", async () => {
  const { folder, redis, coppice } = await scratchRedis();
  const many = Array.from({ length: 600 }, (_, index) =>
    Buffer.concat([Buffer.from(`${index}`), randomBytes(8)]),
  );
  const writes = redis
    .multi()
    .set("coppice:format", FORMAT)
    .set(Buffer.from("coppice:\xff\0\n", "latin1"), "")
    .set("coppice:receipt:1", randomBytes(300_000), "EX", 5000)
    .hset("coppice:archive:1/1:1-a:commits", "a", randomBytes(300_000), "b", "")
    .hset("coppice:hash", ...many, ...many.toReversed())
    .rpush("coppice:list", ...many)
    .sadd("coppice:set", ...many)
    .zadd(
      "coppice:zset",
      "-inf",
      "low",
      0.1,
      "tenth",
      ...many.flatMap((item, index) => [1.8e12 + index, item]),
    )
    .set("coppice:workers-are-not-this", 1);
  for (const item of many) writes.xadd("coppice:stream", "*", "entry", item);
  await writes.expire("coppice:stream", 9000).exec();
  const kept = await dumpRedis(redis);
  const left = [
    "vault:a",
    "lease:a",
    "slots:a",
    "bull:a",
    "workers",
    "harnesses",
    "address",
    "ready:a",
    "load:a",
    "cursor:a",
  ];
  for (const name of left) await redis.set(`coppice:${name}`, "left out");
  await redis.set("theirs", "left out");

  expect(await coppice(["backup", "saved"])).toEqual({ code: 0, said: expect.stringContaining("app.env") });
  const saved = readFileSync(join(folder, "saved"));
  expect(statSync(join(folder, "saved")).mode & 0o777).toBe(0o600);
  expect(gunzipSync(saved).includes("left out")).toBe(false);
  expect(await coppice(["backup", "saved"])).toEqual({
    code: 2,
    said: expect.stringContaining("exists already"),
  });
  expect(readFileSync(join(folder, "saved")).equals(saved)).toBe(true);
  expect(readdirSync(folder).filter((name) => name.startsWith("saved"))).toEqual(["saved"]);

  await redis.set("coppice:later", 1);
  await expect(restoreInto(redis, unpack(saved), { replace: false, signal })).rejects.toThrow("--replace");
  expect(await redis.get("coppice:later")).toBe("1");
  expect(await coppice(["restore", "saved", "--replace"])).toMatchObject({ code: 0 });
  expect(await dumpRedis(redis)).toEqual({
    ...kept,
    "coppice:restored": { value: expect.stringMatching(/^\d{13}$/), expires: false },
    theirs: { value: "left out", expires: false },
  });
  expect(await redis.ttl("coppice:receipt:1")).toSatisfy((seconds) => seconds > 4800 && seconds <= 5000);
});

test("a backup shows one moment, although every page of it is followed by a write", async () => {
  const { redis } = await scratchRedis();
  const [writer, target] = [another(redis), another(redis, { db: 1 })];
  await redis.mset(Array.from({ length: 500 }, (_, index) => [`coppice:filler:${index}`, 1]).flat());
  let step = 0;
  const write = () =>
    writer
      .multi()
      .del(`coppice:effect:${step}`)
      .set(`coppice:effect:${++step}`, 1)
      .hset("coppice:issue:1/1", "revision", step)
      .set(`coppice:receipt:${step}`, 1)
      .exec();
  const isPaused = async () => (await redis.info("commandstats")).includes("pause");
  await write();
  const pages = [];
  let held;
  for await (const page of snapshot(redis)) {
    pages.push(page);
    if (await isPaused()) held ??= write();
    else await write();
  }
  expect(await held, "the write that waited for the pause").toHaveLength(4);

  await restoreInto(target, unpack(await pack(pages)), { replace: false, signal });
  const revision = Number(await target.hget("coppice:issue:1/1", "revision"));
  expect(revision).toBe(step - 1);
  expect(await target.keys("coppice:effect:*")).toEqual([`coppice:effect:${revision}`]);
  expect(await target.keys("coppice:receipt:*")).toHaveLength(revision);
});

test("beside a running Coppice nothing is restored, nor backed up where Redis forbids tracking", async () => {
  const { redis } = await scratchRedis();
  await redis.set("coppice:a", 1);
  await redis.call("ACL", "SETUSER", "default", "-client|tracking");
  const bytes = await pack(snapshot(redis));
  expect(await all(unpack(bytes))).toContainEqual(record("coppice:a", "1"));
  await another(redis).subscribe("coppice:0:changes");
  await expect(all(snapshot(redis))).rejects.toThrow("forbids CLIENT TRACKING");
  await expect(restoreInto(redis, unpack(bytes), { replace: true, signal })).rejects.toThrow("is running");
  expect(await redis.keys("*")).toEqual(["coppice:a"]);
});

test("a file that is cut, damaged, foreign or newer is refused before anything is written", async () => {
  const pages = [[record("coppice:a", "value")]];
  const whole = await pack(pages);
  const plain = gunzipSync(whole);
  const cuts = (bytes) => Array.from(bytes, (_, length) => bytes.subarray(0, length));
  for (const bytes of [
    ...cuts(whole),
    ...cuts(plain).map((part) => gzipSync(part)),
    gzipSync(Buffer.from(plain.toString("latin1").replace("value", "valve"), "latin1")),
    Buffer.concat([whole, whole]),
    await pack([[record("theirs", "value")]]),
    plain,
  ])
    await expect(all(unpack(bytes))).rejects.toThrow("FILE is cut short, damaged or not a backup");
  await expect(all(unpack(await pack(pages, { ...about, format: FORMAT + 1 })))).rejects.toThrow(
    "Upgrade Coppice",
  );

  const { folder, redis, coppice } = await scratchRedis();
  await redis.set("coppice:mine", 1);
  writeFileSync(join(folder, "cut"), whole.subarray(0, -1));
  expect(await coppice(["restore", "cut", "--replace"])).toEqual({
    code: 2,
    said: expect.stringContaining("cut short"),
  });
  expect(await redis.keys("*")).toEqual(["coppice:mine"]);
});

test("Coppice does not run on an interrupted restore, and a second try finishes it", async () => {
  const { redis } = await scratchRedis();
  const bytes = await pack([Array.from({ length: 1500 }, (_, index) => record(`coppice:${index}`, "1"))]);
  await expect(
    restoreInto(redis, unpack(gzipSync(gunzipSync(bytes).subarray(0, -100))), { replace: false, signal }),
  ).rejects.toThrow("cut short");
  expect(await redis.get("coppice:0")).toBe("1");
  await expect(checkFormat(redis)).rejects.toThrow("was interrupted");
  await restoreInto(redis, unpack(bytes), { replace: false, signal });
  expect([await checkFormat(redis), await redis.dbsize()]).toEqual([FORMAT, 1502]);
});

test.for([["start", "--no-worker"], ["worker"], ["status"], ["backup", "saved"]])(
  "`coppice %s` refuses data of a newer format, and leaves it as it is",
  async (args) => {
    const { redis, coppice } = await scratchRedis();
    await redis.set("coppice:format", FORMAT + 1);
    expect(await coppice(args)).toEqual({
      code: 2,
      said: expect.stringContaining(`has format ${FORMAT + 1}`),
    });
    expect(await dumpRedis(redis)).toEqual({ "coppice:format": { value: `${FORMAT + 1}`, expires: false } });
  },
);
