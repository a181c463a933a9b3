import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { command } from "../../src/agents/drivers/command.ts";
import { createHarness } from "../../src/agents/create-harness.ts";
import { harnessSchema } from "../../src/config/schema/harnesses.ts";
import { Activity } from "../../src/sandbox/activity.ts";
import { folder } from "../sandbox/fixtures.js";
import { unlimitedMeter } from "./fixtures.js";

/** A run of a driver that signs in by itself and can be steered, and does what `act` does. */
function startFakeDriver(act, fields = {}, abilities = {}) {
  const steered = [];
  const driver = {
    ...command,
    abilities: { ...command.abilities, steer: "native", ...abilities },
    start: (_config, turn) => ({
      outcome: act(turn).then((result) => ({ result, refusedHosts: [] })),
      steer: (text) => steered.push(text) > 0,
    }),
  };
  const conversationFolder = join(folder(), "conversation");
  const turn = {
    message: "Go",
    conversationFolder,
    mcp: {},
    activity: new Activity(),
    signal: new AbortController().signal,
    meter: unlimitedMeter(),
  };
  const run = createHarness(driver, harnessSchema.parse(own), { env: {} }).start({ ...turn, ...fields });
  return { ...run, steered, conversationFolder };
}

const own = { type: "command", command: ["true"] };

test("steering arrives before the driver has started and while it runs, and is too late after that", async () => {
  const run = startFakeDriver(async ({ message }) => {
    await Promise.resolve();
    run.steer("Later");
    return { kind: "done", summary: message };
  });
  expect(run.steer("Early")).toBe(true);
  expect((await run.outcome).result.summary).toBe("Go\n\nEarly");
  expect(run.steer("Too late")).toBe(false);
  expect(run.steered).toEqual(["Later"]);
  expect(existsSync(run.conversationFolder)).toBe(true);
});

test("a cost that a harness reports can end its run, but undoes no finished work", async () => {
  const meter = { ...unlimitedMeter(), canSpend: async () => false };
  const working = ({ onCost, signal }) =>
    new Promise((resolve) => {
      signal.addEventListener("abort", () => resolve({ kind: "stopped" }));
      onCost(2);
    });
  const finishing = async ({ onCost }) => (onCost(3), { kind: "done", summary: "" });
  expect((await startFakeDriver(working, { meter }).outcome).result).toEqual({ kind: "over-budget" });
  expect((await startFakeDriver(finishing, { meter }).outcome).result.kind).toBe("done");
  expect(meter.charges.map(({ price }) => price)).toEqual([{ reported: 2 }, { reported: 3 }]);
});

test("a harness that cannot ask for permission is not started where it would have to", async () => {
  let started = false;
  const conversation = { id: "one", reportedCost: 0 };
  const run = startFakeDriver(async () => (started = true), {
    conversation,
    askPermission: async () => ({ allowed: true }),
  });
  expect(await run.outcome).toMatchObject({
    result: { kind: "failed", reason: expect.stringContaining("cannot ask for permission") },
    conversation,
  });
  expect(started).toBe(false);
});

test("a request for permission that is open when the attempt ends is cancelled, and an answered one is not", async () => {
  const signals = [];
  function askPermission({ tool }, signal) {
    signals.push(signal);
    return tool === "answered" ? Promise.resolve({ allowed: true }) : new Promise(() => {});
  }
  async function act(turn) {
    await turn.askPermission({ tool: "answered", detail: "" }, turn.signal);
    void turn.askPermission({ tool: "open", detail: "" }, turn.signal);
    return { kind: "conversation-lost" };
  }
  await startFakeDriver(act, { askPermission }, { permissions: true }).outcome;
  expect(signals.map(({ aborted }) => aborted)).toEqual([false, true]);
});
