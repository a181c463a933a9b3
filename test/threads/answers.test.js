import { expect, test } from "vitest";
import { MAX_QUEUED } from "../../src/threads/issue/transitions.ts";
import { getState } from "../../src/threads/model/state.ts";
import { config, issueContext } from "./inputs.js";
import { Simulation } from "./simulation.js";

const PULL = 100;
const perform = (simulation, ...steps) => {
  for (const [job, ending] of steps.map((step) => step.split(" "))) simulation.perform(`${job}/12-a`, ending);
};
const listNotices = ({ outbox }) => [...outbox.values()].filter(({ type }) => type === "notice");
const listAnswers = (simulation) => listNotices(simulation).flatMap(({ answers = [] }) => answers);

const requestChanges = (simulation, autofix) =>
  simulation.apply({
    type: "changes-requested",
    issueContext: {
      ...issueContext(simulation.observed),
      config: { ...config, autofix: { ...config.autofix, ...autofix } },
    },
    pull: PULL,
    by: "maintainer",
    review: { text: "No.", inlineComments: [{ pull: PULL, id: 5 }] },
  });

/** A run on a review is under way, and has answered its one comment. */
function answering() {
  const simulation = new Simulation();
  simulation.label("agent");
  perform(simulation, "run", "run", "verify", "publish");
  requestChanges(simulation);
  perform(simulation, "run");
  simulation.thread(0).inlineComments[0].answer = { text: "Done.", changed: true };
  return simulation;
}

test.for([
  ["a crash", (one) => perform(one, "run crashed")],
  ["a failure and /retry", (one) => (perform(one, "run failed"), one.comment("retry", "", 0))],
  ["a failure and another request", (one) => (perform(one, "run failed"), one.comment("agent", "Go", 0))],
  [
    "a PR that is closed and reopened",
    (one) => (one.onPull(0, "closed"), perform(one, "run"), one.onPull(0, "reopen")),
  ],
  [
    "a person's conflicting push",
    (one) => (perform(one, "run"), one.onPull(0, "push"), perform(one, "verify crashed")),
  ],
])("an answer outlasts %s, and is sent once with the commit that was pushed", ([, interrupt]) => {
  const simulation = answering();
  interrupt(simulation);
  perform(simulation, "run", "run", "verify");
  expect(listAnswers(simulation)).toEqual([]);
  perform(simulation, "publish");
  const body = `Changed in ${simulation.thread(0).pushed}.\n\n> Done.`;
  expect(listAnswers(simulation)).toEqual([{ to: 5, body, isMissing: false }]);

  simulation.comment("agent", "More", 0);
  perform(simulation, "run", "run", "verify", "publish");
  expect(listAnswers(simulation)).toEqual([]);
});

test("/retry --fresh drops the answers of the work that it undoes", () => {
  const simulation = answering();
  perform(simulation, "run failed");
  simulation.comment("retry", "--fresh", 0);
  perform(simulation, "run", "run", "verify", "publish");
  expect(listNotices(simulation)).toMatchObject([{ answers: undefined }]);
});

test("a run that leaves nothing to push sends its answers with the one notice that asks for a person", () => {
  const simulation = answering();
  perform(simulation, "run empty");
  expect(getState(simulation.thread(0))).toBe("needs-you");
  expect(listNotices(simulation)).toMatchObject([
    {
      body: expect.stringContaining("needs you"),
      answers: [{ body: expect.stringContaining("nothing was pushed") }],
    },
  ]);
});

test("reviews use no rounds, and one that finds the queue full is told so", () => {
  const simulation = answering();
  for (let count = 0; count <= MAX_QUEUED; count++) requestChanges(simulation);
  expect(simulation.thread(0).fixes.rounds).toBe(0);
  expect(simulation.thread(0).queue).toHaveLength(MAX_QUEUED);
  expect(listNotices(simulation)).toMatchObject([
    { body: expect.stringContaining("not given to the agent") },
  ]);
});

test.for([
  [{ rounds: 1 }, 1],
  [{ rounds: 0 }, 0],
  [{ review: false }, 0],
])("with autofix %j and a round used, a review queues %i runs", ([autofix, runs]) => {
  const simulation = answering();
  simulation.thread(0).fixes.rounds = 1;
  requestChanges(simulation, autofix);
  expect(simulation.thread(0).queue).toHaveLength(runs);
});
