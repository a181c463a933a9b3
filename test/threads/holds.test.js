import { expect, test } from "vitest";
import { getState } from "../../src/threads/model/state.ts";
import { comment, issueContext } from "./inputs.js";
import { Simulation } from "./simulation.js";

function inReview() {
  const simulation = new Simulation();
  simulation.label("agent");
  for (const job of ["run", "run", "verify", "publish"]) simulation.perform(`${job}/12-a`);
  return simulation;
}

const queuedTexts = (simulation) => simulation.thread(0).queue.map(({ text }) => text);

function interrupted(command, text = "") {
  const simulation = inReview();
  simulation.comment("agent", "first", 0);
  simulation.perform("run/12-a");
  simulation.comment(command, text, 0);
  simulation.perform("run/12-a");
  simulation.comment("agent", "second", 0);
  return simulation;
}

test("a follow-up waits behind a request that was snoozed, and includes one that was stopped", () => {
  expect(queuedTexts(interrupted("snooze", "2h"))).toEqual(["first", "second"]);
  expect(interrupted("stop").thread(0).queue).toMatchObject([
    { text: "second", updates: expect.stringMatching(/from maintainer, was left unfinished[^]*first/) },
  ]);
});

test("a follow-up does not give up work that conflicts with a person's push", () => {
  const simulation = inReview();
  simulation.issue.threads[0].fixes.rounds = 3;
  const ours = simulation.thread(0).work;
  simulation.onPull(0, "push");
  simulation.perform("verify/12-a", "crashed");
  expect(getState(simulation.thread(0))).toBe("needs-you");
  simulation.comment("agent", "go on", 0);
  expect(simulation.thread(0).queue).toMatchObject([{ neededWork: ours }, { text: "go on" }]);
});

test("a push does not undo /stop", () => {
  const simulation = inReview();
  simulation.comment("agent", "more", 0);
  for (const job of ["run", "run"]) simulation.perform(`${job}/12-a`);
  simulation.comment("stop", "", 0);
  simulation.onPull(0, "push");
  expect(getState(simulation.thread(0))).toBe("needs-you");
});

test("checks that failed while a message waited are fixed once that changes nothing", () => {
  const simulation = inReview();
  simulation.comment("agent", "break it", 0);
  simulation.comment("agent", "explain it", 0);
  for (const [job, ending] of [["run"], ["run"], ["verify", "failed"], ["publish"], ["run"]])
    simulation.perform(`${job}/12-a`, ending);
  simulation.outbox.delete("ci/12-a");
  simulation.perform("run/12-a", "same");
  expect(simulation.thread(0).queue).toMatchObject([{ origin: "fix" }]);
  expect(simulation.outbox.has("ci/12-a")).toBe(true);
});

test("a fork of a person's PR goes on after that PR is closed", () => {
  const simulation = new Simulation();
  const pull = { commit: "theirs", base: "main", movedSince: false };
  simulation.apply(
    comment("fork", "", { issueContext: { ...issueContext(simulation.observed), isPull: true }, pull }),
  );
  for (const job of ["run", "run", "verify", "publish"]) simulation.perform(`${job}/12-a`);
  simulation.change((github) => (github.open = false));
  simulation.comment("agent", "more", 0);
  expect(getState(simulation.thread(0))).toBe("queued");
});

test("a command that was written before a stop, and comes after it, starts nothing", () => {
  const simulation = new Simulation();
  simulation.label("agent");
  const give = (name, writtenAt) => simulation.apply({ ...comment(name, ""), writtenAt });
  give("stop", 2000);
  give("retry", 1000);
  expect(simulation.issue.threads[0].hold).toMatchObject({ stopped: true });
  give("retry", 2000);
  expect(simulation.issue.threads[0].hold).toBeUndefined();
});

test("a late /land is refused, also when a later line of it has the word stop", () => {
  const simulation = inReview();
  const give = (text, writtenAt) => simulation.apply({ ...comment("land", text), writtenAt });
  const asked = () =>
    [...simulation.outbox.values()].flatMap(({ type, what }) =>
      type === "landing-stop" ? "stop" : (what ?? []),
    );
  give("stop", 2000);
  give("all\nThis should stop the flake.", 1000);
  expect(asked()).toEqual(["stop"]);
  give("all\nThis should stop the flake.", 2000);
  expect(asked()).toEqual(["stop", "all"]);
});

test("a /steer for a turn that is being restarted keeps its context", () => {
  const simulation = inReview();
  simulation.comment("agent", "first", 0);
  simulation.perform("run/12-a");
  simulation.perform("run/12-a", "crashed");
  simulation.apply(
    comment("steer", "and this", {
      issueContext: issueContext(simulation.observed),
      supportingText: "See line 3.",
    }),
  );
  expect(simulation.thread(0).queue).toMatchObject([
    { text: expect.stringContaining("and this"), supportingText: expect.stringContaining("See line 3.") },
  ]);
});
