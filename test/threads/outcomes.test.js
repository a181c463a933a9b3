import { expect, test } from "vitest";
import { buttonChange, nameButtons } from "../../src/commands/shared/buttons.ts";
import { decideChange } from "../../src/commands/shared/changes.ts";
import { splitReplies } from "../../src/threads/model/presses.ts";
import { describeAccepted, describeOutcome, isDismissed } from "../../src/threads/views/outcomes.ts";
import { formatDistance } from "../../src/threads/wording/format.ts";
import { World } from "../landing/simulation.js";
import { Simulation } from "./simulation.js";

const [MINUTE, HOUR, DAY] = [60_000, 3600_000, 24 * 3600_000];
const USER = { login: "maintainer", harnessNames: ["first"], spending: {} };

/** Returns a function that tells what the page says of this press now. */
function press(simulation, name, text = "") {
  const before = simulation.issue;
  const change = buttonChange({ name, text }, USER);
  const { answer, decision } = decideChange(before, "12-a", change, ++simulation.now, "press");
  expect(answer).not.toHaveProperty("refusal");
  simulation.issue = decision.document;
  for (const { effect } of decision.effects)
    if (effect.type === "run") simulation.outbox.set(`run/${effect.thread}`, effect);
  const first = describeAccepted({ name, thread: "12-a", ...answer, before, decision });
  return (later, more) => describeOutcome({ first, later }, { issue: simulation.issue, ...more });
}

function afterFirstRun() {
  const simulation = new Simulation();
  simulation.label("agent");
  for (const step of ["run", "run", "verify", "publish"]) simulation.perform(`${step}/12-a`);
  return simulation;
}

test("a fork is under way until a worker takes it, and says why if it cannot start", () => {
  const simulation = afterFirstRun();
  const read = press(simulation, "fork");
  expect(read()).toEqual({
    result: "waiting",
    text: expect.stringMatching(/Forked as `12-b`.*free worker/s),
  });
  simulation.apply({ type: "needs-human", thread: "12-b", state: "failed", reason: "The base is gone." });
  expect(read()).toEqual({
    result: "failed",
    text: expect.stringContaining("`12-b` has failed. The base is gone."),
  });
});

test("a message is followed to its run and its reply, and a stop is no failure of it", () => {
  const simulation = afterFirstRun();
  const read = press(simulation, "agent", "Use capitals");
  simulation.perform("run/12-a");
  expect(read()).toEqual({ result: "done", text: "Sent to `12-a`.\n\n`12-a` is working." });
  for (const step of ["run", "verify", "publish"]) simulation.perform(`${step}/12-a`);
  const reply = { result: "done", text: "Run 2 pushed a commit." };
  expect(read(reply)).toEqual(reply);

  const readRetry = press(simulation, "retry");
  press(simulation, "stop");
  expect(readRetry()).toEqual({ result: "done", text: expect.stringContaining("`12-a` is stopped.") });
});

test("Verify ends with the first search that began after it, or with the loss of its repository", () => {
  const simulation = afterFirstRun();
  simulation.issue.config.together.enabled = true;
  const read = press(simulation, "verify");
  const { pull, pushed: head } = simulation.issue.threads[0];
  const report = (askedAt, kind) => ({ askedAt, members: [{ number: pull.number, head, kind, text: kind }] });
  const earlier = report(simulation.now - 1, "passes");
  expect(read(undefined, { reports: [earlier] }).result).toBe("waiting");
  expect(read(undefined, { reports: [report(simulation.now, "fails"), earlier] })).toEqual({
    result: "failed",
    text: `#${pull.number}: fails`,
  });
  simulation.issue.threads[0].batchStatus = { head, kind: "outside", text: "Left out." };
  const without = { at: simulation.now + 1, base: { branch: "main" }, members: [] };
  expect(read(undefined, { reports: [without] }).result).toBe("waiting");
  expect(read(undefined, { reports: [without, without] }).text).toBe(`#${pull.number}: Left out.`);
  simulation.issue.threads[0].batchStatus = { head, kind: "passes", text: "From before." };
  expect(read(undefined, { lost: "archived" })).toEqual({
    result: "failed",
    text: expect.stringContaining("The repository is archived"),
  });
});

test("a landing that is asked for twice and then stopped leaves no press without an end", () => {
  const world = new World();
  const pull = world.open();
  const dispatch = world.dispatch.bind(world);
  let count = 0;
  world.dispatch = (event) => {
    (event.request ?? event.stop).replyTo.press = `press ${++count}`;
    dispatch(event);
  };
  world.ask([pull]);
  world.ask([pull]);
  world.stop();

  const { jobs, replies } = splitReplies(world.notices.map((effect) => ({ effect })));
  expect(Object.fromEntries(replies.map((reply) => [reply.press, reply.outcome]))).toEqual({
    "press 1": { result: "done", text: expect.stringContaining("asked for again") },
    "press 2": { result: "failed", text: expect.stringMatching(/^The landing has stopped/) },
    "press 3": { result: "done", text: "Stopped the landing queue of `main`." },
  });
  expect(
    jobs.map(({ effect }) => effect.body),
    "what is posted on GitHub",
  ).toEqual([
    expect.stringMatching(/^Landing #1/),
    expect.stringMatching(/^Landing #1/),
    expect.stringMatching(/^@maintainer The landing has stopped/),
  ]);
});

test("advice names the button of a command that is called something else", () => {
  expect(nameButtons("`/sync` resolves it, `/land` tries again, and `/plan own a` accepts `/usr/bin`.")).toBe(
    "`/sync` (**Merge the base in**) resolves it, `/land` tries again, and `/plan own a` accepts `/usr/bin`.",
  );
});

test.for([
  [undefined, "done", false],
  ["waiting", "waiting", true],
  ["waiting", "done", false],
  ["done", "waiting", true],
  ["done", "failed", false],
  ["failed", "failed", true],
])("an answer that was dismissed as %s and is now %s is hidden: %s", ([seen, now, isHidden]) => {
  expect(isDismissed(seen, now)).toBe(isHidden);
});

test.for([
  [-59_000, "now"],
  [-5 * MINUTE, "5 min ago"],
  [HOUR - 1000, "in 1 h"],
  [HOUR + 55 * MINUTE, "in 1 h 55 min"],
  [-(10 * HOUR + 40 * MINUTE), "11 h ago"],
  [DAY - MINUTE, "in 1 d"],
  [3 * DAY + 19 * HOUR, "in 3 d 19 h"],
  [-(12 * DAY + 19 * HOUR), "13 d ago"],
])("%i ms from now is %s", ([distance, words]) => {
  expect(formatDistance(DAY * 100 + distance, DAY * 100)).toBe(words);
});
