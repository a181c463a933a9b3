import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { EFFECTS } from "../../src/effects.ts";
import { upgradeEffect, upgradeFromFormat1 } from "../../src/engine/upgrade.ts";
import { openEngine } from "../storage/redis.js";
import { KEY } from "../threads/inputs.js";
import { ownRedis } from "./redis.js";

const { server, redis } = await ownRedis(afterAll);

/** As the release wrote it. */
async function storeEffect(name, queue, effect) {
  const id = `7/12/${name}`;
  const body = JSON.stringify({ key: KEY, effect });
  await redis.hset(`coppice:effect:${id}`, { body, queue, at: 0, slot: "", limit: 0, tries: 2, version: 1 });
  await redis.zadd("coppice:due", Date.now(), id);
}

test("the release's effects and memos carry on under their present names, however often the upgrade runs", async () => {
  const asked = { id: 3, at: 1, by: "maintainer" };
  const place = { number: 12 };
  const raise = { unit: "dollars", amount: 5, by: "maintainer", at: 1 };
  await storeEffect("landing-request/3", "pushes", {
    type: "landing-request",
    ...asked,
    place,
    what: "stop",
    overlap: false,
  });
  await storeEffect("raise/dollars", "short", { type: "raise", ...raise });
  const notice = { type: "notice", id: 4, body: "Hello", at: 1 };
  await storeEffect("notice/4", "short", { ...notice, place });
  await storeEffect("nudge", "short", { type: "nudge" });
  await storeEffect("status/12", "short", { type: "status", number: 12 });
  await redis.mset({
    "coppice:memo:heard:7:12:agent": 1234,
    "coppice:memo:config-touched:7:12": "true",
    "coppice:memo:fetched:a": "true",
  });
  await redis.rpush("coppice:bull:short:wait", "a job that has no key");

  await upgradeFromFormat1(redis, EFFECTS);
  await upgradeFromFormat1(redis, EFFECTS);

  const engine = await openEngine(server);
  const done = [];
  engine.queues.work("short", 1, async ({ effect, tries }) => void done.push({ ...effect, tries }));
  await expect.poll(() => engine.backlog()).toBe(0);
  expect(done.toSorted((one, other) => one.type.localeCompare(other.type))).toEqual([
    { type: "landing-stop", ...asked, replyTo: place, tries: 3 },
    { ...notice, replyTo: place, tries: 3 },
    { type: "notify-waiting", tries: 3 },
    { type: "raise-budget", ...raise, tries: 3 },
    { type: "status", number: 12, tries: 3 },
  ]);
  expect(await engine.cursors.getMark("heard:7:12:agent")).toBe(1234);
  expect(await engine.cursors.getMark("config-touched:7:12")).toBe(1);
  expect(await redis.get("coppice:cache:fetched:a")).toBe("true");
  expect(await redis.keys("coppice:memo:*")).toEqual([]);
});

test("an effect of the release that was asked for keeps its reply's target", () => {
  const { config } = JSON.parse(readFileSync(new URL("../formats/format-1.json", import.meta.url), "utf8"))
    .issues[0];
  const schedule = { name: "nightly", cron: "0 0 * * *", timezone: "UTC", task: "Tidy" };
  const asked = { at: 1, by: "maintainer", place: { number: 12 }, verb: "run", issue: 12 };
  const stored = { type: "commission", installation: 1, id: "a", at: 1, schedule, config, asked };
  expect(upgradeEffect(stored).asked.replyTo).toEqual({ number: 12 });
});
