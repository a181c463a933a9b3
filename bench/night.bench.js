import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { isWrite, Night } from "./night/night.js";
import { median, report, round, time, timed } from "./figures.js";
import { benchTestbed } from "./load.js";

/** `ISSUES` makes the night smaller, down to 6, and the hour's quota with it. */
const ISSUES = Number(process.env.ISSUES ?? 50);
const PACE = { issues: ISSUES, agentMs: 15_000, pushEvery: 15 };
const COMMAND_EVERY_MS = 20_000;

async function beginNight(limits) {
  const testbed = await benchTestbed({ github: {}, config: { github: limits } });
  // A request that GitHub refuses because it lags is sent again, which is no cost of Coppice's own.
  testbed.github.setLag({ refs: 0 });
  const coppice = await testbed.start();
  return { testbed, coppice, night: await Night.begin(testbed, PACE) };
}

function listByKind(writes) {
  const counts = new Map();
  for (const { method, path, requestBody: { name, body } = {} } of writes) {
    const route = path.replace(/^\/repos\/[^/]+\/[^/]+/, "").replace(/\d+|heads%2F.*/g, "N");
    const kind = [method, route, name ?? /^<!-- coppice:([a-z]+)/.exec(body)?.[1]].join(" ");
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
  }
  return [...counts].map(([kind, count]) => `${String(count).padStart(5)} ${kind}`).join("\n");
}

test("night", async () => {
  // At the default of 500, the night would spend most of two hours waiting.
  const { testbed, coppice, night } = await beginNight({ "writes-per-hour": 1_000_000 });
  const elapsed = await timed(() => night.play());
  const { tips, faults } = await night.inspect();
  const writes = testbed.github.exchanges.filter(isWrite);
  const locks = coppice.lines.filter((line) => line.includes("Locking package-lock.json again")).length;
  if (process.env.VERBOSE) console.log(listByKind(writes));

  report("night, landed", {
    ours: `${night.merged} of ${ISSUES} in ${time(elapsed)}, with ${night.personsLines.length} pushes by a person and ${locks} lockfiles locked again`,
    target: "all, with no command",
    met: night.merged === ISSUES,
  });
  const repairs = night.repairs.length;
  report("night, repair runs", { ours: String(repairs), target: "2", met: repairs === 2 });
  report("night, writes an issue", {
    ours: `${round(writes.length / ISSUES)}, and ${round(night.gitPushes / ISSUES)} git pushes`,
    target: "at most 12",
    met: writes.length <= 12 * ISSUES,
  });
  report("night, the base", {
    ours: `${faults.length} faults in its ${tips} tips and its changelog`,
    target: "none",
    met: faults.length === 0,
  });
  expect(faults).toEqual([]);
});

test("night at default limits", async () => {
  const { coppice, night } = await beginNight(ISSUES === 50 ? {} : { "writes-per-hour": 10 * ISSUES });
  const isPaused = () => coppice.log.some(({ cause }) => cause === "normal");
  const times = { "under load": [], "with the ordinary share of the hour used up": [] };
  const [loaded, paused] = Object.values(times);
  let isOver = false;
  async function ask() {
    while (!isOver && paused.length < 3) {
      const answers = isPaused() ? paused : loaded;
      const { handle } = night.issues[(loaded.length + paused.length) % ISSUES];
      answers.push(await timed(async () => expect(await handle.ask("/status")).toContain("**Thread `")));
      await sleep(COMMAND_EVERY_MS);
    }
  }
  await Promise.all([night.play(() => isOver), ask()].map((part) => part.finally(() => (isOver = true))));

  for (const [when, all] of Object.entries(times)) {
    const slowest = Math.max(...all);
    report(`night, a command ${when}`, {
      ours: `answers in ${time(median(all))}, and the slowest of ${all.length} in ${time(slowest)}`,
      target: "10 s",
      met: slowest <= 10_000,
    });
  }
});
