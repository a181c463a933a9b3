import { expect, test } from "vitest";
import { stateOf } from "../../src/threads/state.ts";
import { usageSchema } from "../../src/threads/usage.ts";
import { statusOf } from "../../src/threads/wording/status.ts";
import { comment, KEY, subject } from "./inputs.js";
import { Simulation } from "./simulation.js";

function running() {
  const simulation = new Simulation();
  simulation.label("agent");
  simulation.perform("run/12-a");
  return simulation;
}

/** Gives Coppice's reply. */
function say(simulation, name, text, rest) {
  simulation.outbox.clear();
  simulation.apply(comment(name, text, { subject: subject(simulation.seen), ...rest }));
  return [...simulation.outbox.values()].findLast(({ type }) => type === "notice")?.body;
}

test("an overloaded provider is tried again ever later, and then the thread fails", () => {
  const simulation = running();
  const minutes = [];
  for (simulation.perform("run/12-a", "overloaded"); stateOf(simulation.thread(0)) === "limited";) {
    const { since, until } = simulation.thread(0).hold;
    minutes.push((until - since) / 60_000);
    expect(statusOf(simulation.issue, KEY.number)).toContain("(`It answered 529.`), and is tried again at");
    for (const job of ["wake", "run", "run"]) simulation.perform(`${job}/12-a`, "overloaded");
  }
  expect(minutes).toEqual([1, 2, 4, 8, 16, 32]);
  expect(simulation.thread(0).hold).toMatchObject({
    state: "failed",
    reason: expect.stringMatching(/7 tries[^]*529/),
  });
  simulation.comment("retry", "", 0);
  for (const job of ["run", "run"]) simulation.perform(`${job}/12-a`, "overloaded");
  expect(stateOf(simulation.thread(0))).toBe("limited");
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
  ["0", "more than nothing"],
])("/budget %j", (text, reply) => {
  expect(say(running(), "budget", text)).toContain(reply);
});

test("what a run cost before it was metered still counts for its issue", () => {
  const simulation = running();
  simulation.perform("run/12-a");
  simulation.thread(0).runs[0].cost = 3;
  const spending = { issue: usageSchema.parse({ dollars: 1 }), dayLimit: {} };
  expect(say(simulation, "budget", "", { spending })).toContain("| This issue | $4.00 |");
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
    statusOf(simulation.issue, KEY.number, { now: simulation.now, activity: new Map(), usage: new Map() }),
  ).toContain("5 min of agent time in 3 min elapsed");
});

const request = (digest) => ({
  type: "permission-asked",
  thread: "12-a",
  request: { digest, tool: "Bash", detail: digest },
});

test("an /allow that was written before the request was posted grants nothing", () => {
  const simulation = running();
  simulation.apply(request("rm -r ."));
  const writtenAt = ++simulation.now;
  simulation.now += 2000;
  simulation.postNotices();
  expect(say(simulation, "allow", "", { writtenAt })).toContain("newer than your comment");
  expect(simulation.thread(0).approval.answer).toBeUndefined();
});

test("/allow all lasts until the task is done", () => {
  const simulation = running();
  simulation.apply(request("ls"));
  simulation.comment("allow", "all", 0);
  simulation.apply(request("make"));
  expect(simulation.thread(0).approval).toMatchObject({ digest: "make", answer: { allowed: true } });
  for (const job of ["run", "verify", "publish"]) simulation.perform(`${job}/12-a`);
  simulation.comment("agent", "more", 0);
  simulation.perform("run/12-a");
  simulation.apply(request("make"));
  expect(stateOf(simulation.thread(0))).toBe("needs-you");
});

test("/stop ends a run that waits for a permission, and a late /allow does not undo it", () => {
  const simulation = running();
  simulation.apply(request("ls"));
  expect(say(simulation, "stop", "")).toContain("Stopped `12-a`");
  simulation.comment("allow", "", 0);
  expect(simulation.thread(0).hold).toMatchObject({ stopped: true });
});

test("a request of a run that died is not left open", () => {
  const simulation = running();
  simulation.apply(request("ls"));
  for (const ending of ["crashed", "done"]) simulation.perform("run/12-a", ending);
  expect(stateOf(simulation.thread(0))).toBe("working");
});

test.each([
  ["spent", "budget", "50"],
  ["failed", "retry", ""],
  ["done", "snooze", "1h"],
])("a question is posted and stays open when its run ends %s, through /%s", (ending, name, text) => {
  const simulation = running();
  simulation.apply({ type: "asked", thread: "12-a", question: "Red or blue?" });
  simulation.perform("run/12-a", ending);
  expect([...simulation.outbox.values()].map(({ body }) => body).join()).toContain("Red or blue?");
  simulation.comment(name, text, 0);
  if (simulation.outbox.has("wake/12-a")) simulation.perform("wake/12-a");
  expect(statusOf(simulation.issue, KEY.number)).toContain("needs-you.** The agent has a question.");
  simulation.comment("agent", "blue", 0);
  expect(stateOf(simulation.thread(0))).toBe("queued");
  expect(simulation.thread(0).queue).toMatchObject([
    { news: expect.stringMatching(/Red or blue[^]*answered:\s+blue/) },
  ]);
});

test("a limit that does not lift is tried ever more rarely, and does not use up the thread", () => {
  const simulation = running();
  simulation.now = 2e9;
  for (let tries = 0; tries < 110; tries++)
    for (const job of ["run", "wake", "run"]) simulation.perform(`${job}/12-a`, "limited");
  expect(simulation.now - 2e9).toBeGreaterThan(14 * 24 * 3600_000);
  expect(stateOf(simulation.thread(0))).toBe("working");
});

test("lowering a budget in dollars lowers the one in tokens", () => {
  const simulation = running();
  say(simulation, "budget", "$1");
  expect(say(simulation, "budget", "")).toContain("$1.00 and 2M tokens");
});
