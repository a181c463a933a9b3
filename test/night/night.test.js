import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { Night } from "./night.js";

test("issues that share a changelog and a lockfile land as they are approved, and only a real conflict and a failing pair cost a run", async ({
  testbed,
}) => {
  const night = await Night.begin(testbed, { issues: 6, agentMs: 0, pushEvery: Infinity });
  await night.play();
  expect(await night.inspect()).toEqual({ tips: 7, faults: [] });
  expect(night.repairs).toHaveLength(2);
});
