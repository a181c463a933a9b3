import fc from "fast-check";
import { expect, test } from "vitest";
import { parseIssue } from "../../src/threads/model/documents.ts";
import { effectSchema } from "../../src/threads/model/effects.ts";
import { getState } from "../../src/threads/model/state.ts";
import { formatStatus } from "../../src/threads/wording/status/comment.ts";
import { comment, config, issueContext } from "./inputs.js";
import { ReviewSimulation } from "./review-simulation.js";
import { ENDINGS, Simulation } from "./simulation.js";

const COMMENTS = [
  "agent more",
  "retry",
  "retry second",
  "retry --fresh",
  "fork",
  "fork second --from 1",
  "pick",
  "mergeback",
  "steer left",
  "queue drop 1",
  "queue move 2 1",
  "queue steer 1",
  "ask why",
  "review",
  "allow",
  "deny no",
  "budget 50",
  "stop",
  "resume",
  "snooze 1h",
  "settle",
  "status",
];
const index = fc.nat(5);
const act = fc.oneof(
  {
    weight: 10,
    arbitrary: fc.tuple(fc.constant("job"), fc.nat(20), fc.constantFrom("done", "done", "done", ...ENDINGS)),
  },
  { weight: 4, arbitrary: fc.tuple(fc.constant("comment"), index, fc.constantFrom(...COMMENTS)) },
  {
    weight: 2,
    arbitrary: fc.tuple(
      fc.constant("pull"),
      index,
      fc.constantFrom("push", "push", "review", "ci", "closed", "reopen", "merged"),
    ),
  },
  {
    weight: 1,
    arbitrary: fc.tuple(
      fc.constant("issue"),
      index,
      fc.constantFrom("agent", "agent", "agent:second", "unlabel", "close", "reopen"),
    ),
  },
  { weight: 1, arbitrary: fc.tuple(fc.constant("access"), index, fc.constantFrom("archived", undefined)) },
  { weight: 1, arbitrary: fc.tuple(fc.constant("stranger"), index, fc.constantFrom(...COMMENTS)) },
);
const stories = fc.array(act, { minLength: 5, maxLength: 80, size: "max" });
const WORK = /^(run|verify|publish|ask|wake|ci|review|post-review|ask-people)\//;
const pendingJobs = ({ outbox }) => [...outbox.keys()].filter((key) => WORK.test(key));

/** The rules that no single step may break. */
function expectSound(before, { threads }, kind) {
  if (kind === "stranger") expect(threads.map(getState)).toEqual(before.threads.map(getState));
  for (const [index, { id, runs, work, pull, fixes }] of before.threads.entries()) {
    const now = threads[index];
    const broken = [
      now?.id !== id && "a thread is gone",
      now.runs.length < runs.length && "a run is gone",
      work && !now.work && "work is gone",
      now.fixes.rounds < fixes.rounds && "a cap was reset",
      now.runs.filter(({ endedAt }) => endedAt === undefined).length > 1 && "two runs at once",
      pull?.state === "merged" &&
        (getState(now) !== "settled" || now.runs.length > runs.length) &&
        "a merged thread goes on",
      kind === "stranger" &&
        now.queue.length !== before.threads[index].queue.length &&
        "a stranger has queued work",
    ];
    if (broken.some(Boolean)) expect(broken.filter(Boolean)).toEqual([]);
  }
}

function play(story, simulation = new Simulation()) {
  simulation.label("agent");
  for (const one of story) {
    const before = simulation.issue;
    step(simulation, one);
    expectSound(before, simulation.issue, one[0]);
  }
  return simulation;
}

function step(simulation, [kind, number, what]) {
  if (kind === "access") simulation.apply({ type: "access", installation: 1, lost: what });
  if (kind === "stranger")
    simulation.apply(
      comment(what.split(" ")[0], what.split(" ").slice(1).join(" "), {
        issueContext: issueContext(simulation.observed),
        actor: { login: "stranger", writer: false },
      }),
    );
  const jobs = pendingJobs(simulation);
  if (kind === "job" && jobs.length > 0) simulation.perform(jobs[number % jobs.length], what);
  if (kind === "comment") simulation.comment(what.split(" ")[0], what.split(" ").slice(1).join(" "), number);
  if (kind === "pull") simulation.onPull(number, what);
  if (kind !== "issue") return;
  if (what.startsWith("agent")) simulation.label(what);
  else if (what === "unlabel") simulation.change((github) => github.labels.pop());
  else simulation.change((github) => (github.open = what === "reopen"), { reopened: what === "reopen" });
}

/** Does the jobs until none is left. By default every check fails, which is what could keep a thread going for ever. */
function finish(simulation, checks = "failed") {
  for (let steps = 0; pendingJobs(simulation).length > 0; steps++) {
    if (steps > 2000) throw new Error("The jobs never end.");
    const [key] = pendingJobs(simulation);
    simulation.perform(key, key.startsWith("verify") ? checks : "done");
  }
}

test("whatever people and jobs do in whatever order, every thread ends in a state that says why", () => {
  const states = new Set();
  fc.assert(
    fc.property(stories, (story) => {
      const simulation = play(story);
      finish(simulation);
      const { issue, runsWhileHeld, outbox } = simulation;
      expect(runsWhileHeld).toBe(0);
      expect(parseIssue(JSON.stringify(issue))).toEqual(issue);
      for (const effect of outbox.values()) effectSchema.parse(effect);
      expect(formatStatus(issue)).not.toMatch(/undefined|NaN/);
      for (const thread of issue.threads) {
        const state = getState(thread);
        states.add(state);
        expect(["in-review", "needs-you", "failed", "settled"]).toContain(state);
        expect(thread.fixes.rounds).toBeLessThanOrEqual(config.autofix.rounds);
        expect(thread.questions.queue).toEqual([]);
        expect(state === "in-review" ? thread.pull?.state : "open").toBe("open");
        expect(issue.observed.open && thread.pull?.state !== "merged" ? "settled" : state).toBe("settled");
      }
    }),
    { seed: 20261225, numRuns: 200 },
  );
  expect(states).toEqual(new Set(["in-review", "needs-you", "failed", "settled"]));
});

test("with `review`, whatever happens, no review is left waiting, and people are asked for each PR in review", () => {
  const opening = ["run", "run", "verify", "publish"].map(() => ["job", 0, "done"]);
  const stages = new Set();
  fc.assert(
    fc.property(stories, (story) => {
      const simulation = play([...opening, ...story], new ReviewSimulation());
      for (const { firstReview } of simulation.issue.threads) stages.add(firstReview);
      finish(simulation, "done");
      const { issue, asked } = simulation;
      expect(parseIssue(JSON.stringify(issue))).toEqual(issue);
      for (const thread of issue.threads) {
        expect(["in-review", "needs-you", "failed", "settled"]).toContain(getState(thread));
        expect(thread.review).toBeUndefined();
        const answers = thread.runs.filter(({ message }) => message.text.startsWith("A second agent"));
        expect(new Set(answers.map(({ message }) => message.id)).size).toBeLessThanOrEqual(1);
      }
      const inReview = issue.threads.filter((thread) => getState(thread) === "in-review");
      expect(inReview.map(({ id }) => id).filter((id) => !asked.has(id))).toEqual([]);
    }),
    { seed: 20270102, numRuns: 200 },
  );
  expect(stages).toEqual(new Set(["due", "answering", undefined]));
});

test("a thread whose workers keep dying fails after the fifth", () => {
  const simulation = play(Array.from({ length: 10 }, () => ["job", 0, "crashed"]));
  const [thread] = simulation.issue.threads;
  expect(thread.runs).toHaveLength(5);
  expect(thread.hold).toMatchObject({
    state: "failed",
    reason: expect.stringContaining("A worker died 5 times"),
  });
});

test("a thread at its usage limit goes on by itself with the same message", () => {
  const simulation = play([
    ["job", 0, "done"],
    ["job", 0, "limited"],
  ]);
  expect(formatStatus(simulation.issue)).toContain("usage limit, and goes on at 1970-01-12 13:46 UTC");
  simulation.perform("wake/12-a");
  expect(simulation.issue.threads[0].queue).toMatchObject([{ origin: "task" }]);
});

test("what was read from GitHub earlier does not undo what was read later", () => {
  const simulation = play([]);
  const stale = { ...simulation.observed, labels: [] };
  simulation.change(() => {});
  simulation.apply({ type: "observed", observed: stale });
  expect(getState(simulation.issue.threads[0])).toBe("queued");
});
