import { expect, test } from "vitest";
import { getState } from "../../src/threads/model/state.ts";
import { formatStatus } from "../../src/threads/wording/status/comment.ts";
import { running, say } from "./running.js";

test("an overloaded provider is retried with growing delays, and then the thread fails", () => {
  const simulation = running();
  const minutes = [];
  for (simulation.perform("run/12-a", "overloaded"); getState(simulation.thread(0)) === "limited";) {
    const { since, until } = simulation.thread(0).hold;
    minutes.push((until - since) / 60_000);
    expect(formatStatus(simulation.issue)).toContain("(`It answered 529.`), and is tried again at");
    for (const job of ["wake", "run", "run"]) simulation.perform(`${job}/12-a`, "overloaded");
  }
  expect(minutes).toEqual([1, 2, 4, 8, 16, 32]);
  expect(simulation.thread(0).hold).toMatchObject({
    state: "failed",
    reason: expect.stringMatching(/7 tries[^]*529/),
  });
  simulation.comment("retry", "", 0);
  for (const job of ["run", "run"]) simulation.perform(`${job}/12-a`, "overloaded");
  expect(getState(simulation.thread(0))).toBe("limited");
});

test.each([
  ["40", "this issue's budget to $40.00"],
  ["$1,500.50", "this issue's budget to $1,500.50"],
  ["Run 7.5 dollars", "a run's budget to $7.50"],
  ["+ $5", "this issue's budget to $25.00"],
  ["issue 50M", "this issue's budget to 50M tokens"],
  ["day +100m tokens\n\nThanks!", "the repository's budget for today to 300M tokens"],
  ["2000000", "could be dollars or tokens"],
  ["$5M", "Give an amount"],
  ["-5", "Give an amount"],
  ["12,50", "Give an amount"],
  ["week 5", "Give an amount"],
  ["0", "more than zero"],
])("/budget %j", (text, reply) => {
  expect(say(running(), "budget", text)).toContain(reply);
});

test("elapsed time counts what ran side by side once, and leaves out the waits", () => {
  const simulation = running();
  simulation.comment("fork", "", 0);
  simulation.now += 60_000;
  simulation.perform("run/12-b");
  simulation.now += 120_000;
  for (const thread of ["12-a", "12-b"]) simulation.perform(`run/${thread}`);
  simulation.now += 3_600_000;
  expect(
    formatStatus(simulation.issue, {
      now: simulation.now,
      activity: new Map(),
      usage: new Map(),
    }),
  ).toContain("5 min of agent time in 3 min elapsed");
});

test("a limit that does not end is retried with growing delays, and does not use up the thread's runs", () => {
  const simulation = running();
  simulation.now = 2e9;
  for (let tries = 0; tries < 110; tries++)
    for (const job of ["run", "wake", "run"]) simulation.perform(`${job}/12-a`, "limited");
  expect(simulation.now - 2e9).toBeGreaterThan(14 * 24 * 3600_000);
  expect(getState(simulation.thread(0))).toBe("working");
});

function endRun(simulation, result) {
  simulation.apply({ type: "run-ended", thread: "12-a", run: simulation.thread(0).runs.length, result });
  return simulation.thread(0);
}

test("a short limit is waited out, and only one that keeps coming back takes the fallback", () => {
  const simulation = running();
  const limit = { kind: "limited", harness: "first", fallback: { harness: "second" }, said: "Ask @ops." };
  const seconds = [];
  for (let tries = 0; tries < 10; tries++) {
    const { hold } = endRun(simulation, { ...limit, until: simulation.now + 40_000 });
    if (!hold) break;
    seconds.push(Math.round((hold.until - hold.since) / 1000));
    expect(formatStatus(simulation.issue)).toMatch(/The provider said: “Ask @\W+ops\.”/);
    for (const job of ["wake", "run"]) simulation.perform(`${job}/12-a`);
  }
  expect(seconds).toEqual([40, 40, 60, 120, 240]);
  expect(formatStatus(simulation.issue)).toContain("`second`, since `first` was at its usage limit (`Ask @");
});

const getNotices = ({ outbox }) =>
  [...outbox.values()].filter(({ type }) => type === "notice").map(({ body }) => body);

test.each([
  ["a cap that lasts for weeks", 20 * 24 * 60, 1],
  ["a short limit that never ends", 1, 15],
])("%s is told in one comment, once the wait would pass a day", (_what, minutes, toldAt) => {
  const simulation = running();
  const counts = [];
  for (let tries = 0; tries < 20; tries++) {
    const until = simulation.now + minutes * 60_000;
    endRun(simulation, { kind: "limited", harness: "first", until, said: "Ask @ops." });
    counts.push(getNotices(simulation).length);
    for (const job of ["wake", "run"]) simulation.perform(`${job}/12-a`);
  }
  expect([counts.indexOf(1) + 1, counts.at(-1)]).toEqual([toldAt, 1]);
  expect(getNotices(simulation)[0]).toMatch(/^@\w+ Thread `12-a` .* a day[^]*“Ask @\W+ops\.”[^]*`\/resume`/);
});

test("an overloaded provider is left alone for as long as it asks", () => {
  const simulation = running();
  const retryAt = simulation.now + 600_000;
  expect(endRun(simulation, { kind: "overloaded", cause: "busy", retryAt }).hold.until).toBe(retryAt);
});

test("lowering a budget in dollars lowers the one in tokens", () => {
  const simulation = running();
  say(simulation, "budget", "$1");
  expect(say(simulation, "budget", "")).toContain("$1.00 and 2M tokens");
});
