import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { until } from "../test/support/until.js";
import { report, round } from "./figures.js";
import { benchTestbed, post, signWebhook, startBareProbot, captureWebhook } from "./load.js";

const [EVENTS, STEP] = [10_000, 250];
/** V8 gives back what it no longer needs only after it has been idle for up to 100 s. */
const IDLE_MS = 120_000;
const AFTER_START_MS = 15_000;

const readResidentMegabytes = ({ pid }) =>
  Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

/** Megabytes that outlive a full collection. Unlike resident memory, they do not depend on when V8 shrinks its heap. */
async function measureLiveHeap(running) {
  const seen = running.lines.length;
  running.signal("SIGUSR2");
  const line = await until("the heap's size", () =>
    running.lines.slice(seen).find((text) => text.startsWith("heap ")),
  );
  return Number(line.split(" ")[1]) / 2 ** 20;
}

test("memory", async () => {
  const probe = fileURLToPath(new URL("heap-probe.cjs", import.meta.url));
  const testbed = await benchTestbed({ flags: ["--expose-gc", "--require", probe] });
  const server = await testbed.start(["start", "--no-worker"]);
  const worker = await testbed.start(["worker"]);
  const probot = await startBareProbot(testbed);
  const processes = { server, worker, probot };
  async function measure(idleMs = IDLE_MS) {
    await sleep(idleMs);
    return Object.fromEntries(
      Object.entries(processes).map(([name, one]) => [name, readResidentMegabytes(one)]),
    );
  }
  const started = await measure(AFTER_START_MS);
  const idle = await measure(IDLE_MS - AFTER_START_MS);

  // What a busy repository sends most: results of CI and pushes, with some labels and edits among them.
  const repo = await testbed.repository();
  const { issue, pull } = await repo.openAgentPull();
  const check = {
    ...repo.at,
    name: "ci",
    head_sha: await repo.tip(),
    status: "completed",
    conclusion: "success",
  };
  const [ci, push, label, edit] = [
    await captureWebhook(testbed, "check_run", () => repo.as("actions").rest.checks.create(check)),
    await captureWebhook(testbed, "push", () => repo.push({ file: "" }, { from: "main", to: "other" })),
    await captureWebhook(testbed, "issues", () => issue.label("bug")),
    await captureWebhook(testbed, "pull_request", () =>
      repo.as().rest.pulls.update({ ...repo.at, pull_number: pull.number, title: "Edited" }),
    ),
  ].map((webhook) => signWebhook(testbed, webhook));
  const mix = [...Array(6).fill(ci), push, push, label, edit];
  async function handle(count) {
    for (let sent = 0; sent < count; sent += STEP) {
      for (const { url } of [server, probot]) await post(url, mix, { count: STEP, atOnce: 4 });
      await testbed.idle();
    }
    const resident = await measure();
    return {
      resident,
      heap: { server: await measureLiveHeap(server), worker: await measureLiveHeap(worker) },
    };
  }
  const [half, all] = [await handle(EVENTS / 2), await handle(EVENTS / 2)];
  const stored = await testbed.withRedis((redis) => redis.keys("coppice:delivery:*"));
  expect(stored.length).toBeGreaterThanOrEqual(EVENTS);

  for (const name of ["server", "worker"]) {
    for (const [when, seen] of Object.entries({
      "15 s after its start": started,
      idle,
      "after 10,000 events": all.resident,
    })) {
      const ratio = seen[name] / seen.probot;
      report(`memory, ${name}, ${when}`, {
        ours: `${round(seen[name])} MB`,
        baseline: `${round(seen.probot)} MB`,
        ratio: `${round(ratio)} times`,
        target: "at most 2 times",
        met: ratio <= 2,
      });
    }
    for (const [kind, what] of Object.entries({ resident: "resident", heap: "live heap" })) {
      const [from, to] = [half[kind][name], all[kind][name]];
      report(`memory, ${name}, ${what}, from 5,000 events to 10,000`, {
        ours: `${round(from)} MB to ${round(to)} MB`,
        ratio: `${round(to / from)} times`,
        target: "flat, within 1.1 times",
        met: to / from <= 1.1,
      });
    }
  }
});
