import { expect, test } from "vitest";
import { buttonChange, getButtonNames } from "../../src/commands/shared/buttons.ts";
import { decideChange } from "../../src/commands/shared/changes.ts";
import { queueChange } from "../../src/commands/shared/queue-buttons.ts";
import { getShown } from "../../src/threads/views/shown.ts";
import { Simulation } from "../threads/simulation.js";

const USER = { login: "maintainer", harnessNames: [], spending: {} };

/** A thread whose first run has started, and its buttons. */
function startThread() {
  const simulation = new Simulation();
  simulation.label("agent");
  simulation.perform("run/12-a");
  const thread = () => simulation.thread(0);
  function change(made) {
    const { answer, decision } = decideChange(simulation.issue, "12-a", made, ++simulation.now);
    simulation.issue = decision?.document ?? simulation.issue;
    return { ...answer, decision };
  }
  return {
    simulation,
    thread,
    texts: () => thread().queue.map(({ text }) => text),
    press: (name, text = "", shown = "") => change(buttonChange({ name, text, shown }, USER)),
    /** `message` is as the page showed it. */
    pressInQueue: (act, message, text = message.text) =>
      change(
        queueChange({ act, message: message.id, text, wasShown: (some) => some === message.text }, USER),
      ),
  };
}

test("the Allow button grants only the request that the page showed, even before that is posted", () => {
  const { simulation, thread, press } = startThread();
  const ask = (digest) =>
    simulation.apply({
      type: "permission-asked",
      thread: "12-a",
      request: { digest, tool: "Bash", detail: digest },
    });
  ask("ls");
  const first = getShown(thread()).approval;
  ask("rm");
  expect(press("allow", "", first)).toEqual({ refusal: expect.stringContaining("has changed") });
  expect(press("allow", "", getShown(thread()).approval).decision).toMatchObject({
    document: { threads: [{ permissions: { request: { digest: "rm", answer: { allowed: true } } } }] },
    auditEntry: { by: "maintainer", via: "dashboard", what: "/allow 12-a" },
  });
});

test("Accept is offered while a commit waits for it, and Accept, Land and Pick apply only to the commit shown", () => {
  const { simulation, thread, press } = startThread();
  const lists = { proving: [], changed: [], failing: [], alreadyFailing: [], flaky: [], checksChanged: [] };
  simulation.evidence = { ...lists, total: 1, dropped: [{ name: "adds", file: "add.test.js" }] };
  for (const job of ["run", "verify", "publish"]) simulation.perform(`${job}/12-a`);
  expect(getButtonNames(simulation.issue, thread())).toContain("accept");

  for (const name of ["accept", "land", "pick"])
    expect(press(name, "", "older").refusal, `/${name}`).toContain("newer commit");
  expect(press("accept", "", getShown(thread()).commit).reply).toContain("Accepted commit");
  expect(getButtonNames(simulation.issue, thread())).not.toContain("accept");
});

test.each([
  ["a stop", ({ press }) => press("stop")],
  [
    "a stop that has ended the run",
    ({ press, simulation }) => (press("stop"), simulation.perform("run/12-a")),
  ],
  ["a failure", ({ simulation }) => simulation.perform("run/12-a", "failed")],
])("after %s, a new message runs before those that were queued", (_, halt) => {
  const started = startThread();
  started.press("agent", "Older");
  halt(started);
  expect(started.press("agent", "Newer").reply).toContain("runs next");
  expect(started.texts()).toEqual(["Newer", "Older"]);
});

test("Resume sends the answer that is typed, and an answer goes only to the question that was shown", () => {
  const { simulation, thread, press, pressInQueue } = startThread();
  simulation.perform("run/12-a", "asks");
  const { question } = getShown(thread());
  expect(press("agent", "Typed before the question").refusal).toContain("asked a question meanwhile");
  expect(pressInQueue("edit", thread().queue[0], "Blue").refusal).toContain("no longer waits");

  expect(press("resume", "Blue", question).refusal).toBeUndefined();
  expect(thread().waits.blocked).toBeUndefined();
  expect(thread().queue).toMatchObject([{ updates: expect.stringContaining("Blue") }]);
  expect(press("agent", "Red", question).refusal).toContain("no longer waits for an answer");
});

test("Resume with text also ends a wait that a message alone would not", () => {
  const { simulation, thread, press, texts } = startThread();
  simulation.perform("run/12-a", "limited");
  expect(thread().hold.state).toBe("limited");
  press("resume", "Use tabs");
  expect(thread().hold).toBeUndefined();
  expect(texts()).toContain("Use tabs");
});

test("a button of the queue saves its own box's edit, and never undoes another person's", () => {
  const { thread, press, pressInQueue, texts } = startThread();
  for (const text of ["One", "Two", "Three"]) press("agent", text);
  const [one, two, three] = structuredClone(thread().queue);
  pressInQueue("edit", two, "Two, edited");

  expect(pressInQueue("up", two).reply).toBe("Moved the message up. It is number 1 now.");
  expect(pressInQueue("up", two).refusal).toContain("first already");
  for (const [act, text] of [["edit", "Mine"], ["edit"], ["steer"], ["drop"]])
    expect(pressInQueue(act, two, text).refusal, `pressing ${act}`).toContain("Two, edited");
  expect(pressInQueue("up", three, "Three, edited").reply).toContain("Saved your edit");
  expect(pressInQueue("edit", one, "").refusal).toContain("Drop");
  expect(texts()).toEqual(["Two, edited", "Three, edited", "One"]);
});

test("a masked secret never replaces the real one, and an edit beside it is not dropped in silence", () => {
  const { thread, press, pressInQueue, texts } = startThread();
  for (const text of ["One", "Use s3cret to sign in"]) press("agent", text);
  const message = thread().queue[1];
  expect(pressInQueue("steer", message, "Use [hidden] to sign out").refusal).toContain("Write that part out");
  pressInQueue("up", message, "Use [hidden] to sign in");
  expect(texts()).toEqual(["Use s3cret to sign in", "One"]);
});
