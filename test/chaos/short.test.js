import { expect, test } from "vitest";
import { runChaos } from "./chaos.js";

test("under kills, a faulty GitHub and a cache that is emptied, each issue gets one PR, nothing is said twice, and nothing is lost or left", async () => {
  const { merged, faults, met, cacheKeysLost } = await runChaos({ seed: 1, issues: 6, kills: 4 });
  expect(faults).toEqual([]);
  expect(merged).toBe(6);
  expect(cacheKeysLost).toBeGreaterThan(0);
  expect(Object.keys(met)).toEqual(expect.arrayContaining(["pushes", "content", "drop", "double", "delay"]));
  expect(Object.keys(met).filter((kind) => met[kind] === 0)).toEqual([]);
}, 480_000);
