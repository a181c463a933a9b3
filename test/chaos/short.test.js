import { expect, test } from "vitest";
import { runChaos } from "./chaos.js";

test("under kills, a faulty GitHub and a cache that is emptied, each issue gets one PR that lands once, nothing is said twice, and nothing is lost or left", async () => {
  const seed = process.env.SEED ?? 1;
  const result = await runChaos({ seed, issues: 7, kills: 4, repositories: 1 });
  const { settled, met, cacheKeysLost } = result;
  expect(result).toMatchObject({ faults: [], merged: 7, repaired: 2 });
  expect(settled).toBeGreaterThan(0);
  expect(cacheKeysLost).toBeGreaterThan(0);
  expect(Object.keys(met)).toEqual(expect.arrayContaining(["pushes", "content", "drop", "double", "delay"]));
  expect(Object.keys(met).filter((kind) => met[kind] === 0)).toEqual([]);
}, 900_000);
