import { describe, expect, test } from "vitest";
import { decide } from "../../src/commands/shared/decide.ts";
import { getState, getUsage } from "../../src/threads/model/state.ts";
import {
  isClean,
  MAX_INLINE_FINDINGS,
  parseReviewAnswer,
  placeFindings,
} from "../../src/threads/review/answer.ts";
import { chooseReviewer } from "../../src/threads/review/reviewer.ts";
import { listReviewEffects } from "../../src/threads/review/rules.ts";
import { PAIR, PlanSimulation } from "../plans/plan-simulation.js";
import { comment, config, issueContext } from "./inputs.js";
import { running, say } from "./running.js";

describe("a reviewer's answer", () => {
  test.each([
    ["### a/b.js:12", "a/b.js", "Wrong."],
    ["## `./a/b.js:12-15`", "a/b.js", "Wrong."],
    ["#### **/workspace/a b.js:L12** — Off by one", "a b.js", "Off by one\nWrong."],
  ])("has a finding under %s", (heading, path, text) => {
    expect(parseReviewAnswer(`So.\r\n${heading}\r\nWrong.`)).toEqual({
      summary: "So.",
      findings: [{ path, line: 12, text }],
    });
  });

  test("keeps code and other headings where they are", () => {
    const text = "See:\n````\n```\n### b.js:2\n````\n### Notes\nMore.";
    expect(parseReviewAnswer(`### a.js:1\n${text}`).findings).toEqual([{ path: "a.js", line: 1, text }]);
  });

  test.each([
    ["**No findings.** I ran the tests.", true],
    ["1. a.js is wrong, and has no findings heading.", false],
    ["No findings but this.\n### a.js:1\nWrong.", false],
  ])("is clean only if it says so: %j", (text, clean) =>
    expect(isClean(parseReviewAnswer(text))).toBe(clean),
  );

  test("is inline only on lines of the diff, and only so often", () => {
    const patches = new Map([["a.js", "@@ -1,2 +4,3 @@\n x\n@@ -20 +30 @@\n+y\n@@ -40,2 +39,0 @@"]]);
    const inline = (lines, path = "a.js") =>
      placeFindings(
        lines.map((line) => ({ path, line, text: "Wrong." })),
        patches,
      ).flatMap(({ line, isInline }) => (isInline ? line : []));
    expect(inline([3, 4, 6, 7, 30, 31, 39])).toEqual([4, 6, 30]);
    expect(inline([4], "b.js")).toEqual([]);
    expect(inline(Array(20).fill(4))).toHaveLength(MAX_INLINE_FINDINGS);
  });
});

test.each([
  [{ review: { harness: "claude:opus" } }, "claude", { harness: "claude", model: "opus" }],
  [{ review: true }, "claude", { harness: "codex" }],
  [{}, "codex", { harness: "claude" }],
  [{ harness: "codex" }, undefined, { harness: "codex" }],
  [{}, undefined, { harness: "claude" }],
  [{ review: { harness: "pi" } }, "claude", { problem: expect.stringContaining("`pi`") }],
])("with %j and the author %s, the reviewer is %j", (settings, harness, reviewer) => {
  const author = harness && { agent: { harness } };
  expect(chooseReviewer(settings, author, ["claude", "claude@work", "codex"])).toEqual(reviewer);
});

test("`/review` in the text of a review, which gets no reaction, is not lost on a PR that has no document", () => {
  const input = comment("review", "", {
    issueContext: { ...issueContext(), isPull: true },
    pull: { commit: "head", base: "main" },
  });
  expect(decide(undefined, input, 1)?.effects).toMatchObject([{ effect: { type: "review", pull: 12 } }]);
});

describe("a first review", () => {
  function open({ checks = "done", ...settings } = {}) {
    const simulation = running();
    simulation.perform("run/12-a");
    simulation.perform("verify/12-a", checks);
    simulation.apply({ type: "configured", config: { ...config, review: true, ...settings } });
    simulation.perform("publish/12-a");
    const head = simulation.thread(0).pushed;
    simulation.apply({ type: "checks-ended", thread: "12-a", head, harnessNames: ["first", "second"] });
    return simulation;
  }
  const areAsked = ({ outbox }) => outbox.has("ask-people/12-a");
  const getNotices = ({ outbox }) => [...outbox.values()].flatMap(({ body }) => body ?? []).join();
  const usage = {
    input: 1,
    output: 1,
    cacheRead: 0,
    cacheWrite: 0,
    unpriced: 0,
    subscription: 0,
    dollars: 2,
  };

  function post(simulation) {
    const { id, pull } = simulation.thread(0).review;
    const answered = { type: "review-answered", id, pull, answer: parseReviewAnswer("Wrong."), usage };
    const posted = { type: "review-posted", id, findings: { supportingText: "Wrong." } };
    for (const event of [answered, answered, posted, posted]) simulation.apply(event);
  }

  test("needs the repository's tags and a slot, and its cost is the thread's, once", () => {
    const simulation = open({ "runs-on": ["gpu"] });
    expect(listReviewEffects(simulation.issue)).toMatchObject([
      { needs: ["tag:gpu", "harness:second"], slot: { name: "repo/7", limit: 4 } },
    ]);
    post(simulation);
    expect(getUsage(simulation.thread(0)).dollars).toBe(2);
    expect(simulation.thread(0)).toMatchObject({ queue: [{ origin: "review" }], fixes: { rounds: 0 } });
    expect(areAsked(simulation)).toBe(false);
  });

  test.each([
    [{ checks: "failed", autofix: { ...config.autofix, rounds: 0 } }, "Its checks fail."],
    [{ review: { harness: "codex" } }, "`codex`"],
  ])("gives way to people with %j, and says why", (settings, why) => {
    const simulation = open(settings);
    expect(getNotices(simulation)).toContain(why);
    expect([areAsked(simulation), getState(simulation.thread(0))]).toEqual([true, "in-review"]);
  });

  test("waits for a fix of the checks, and gives way to people if that fails", () => {
    const simulation = open({ checks: "failed" });
    expect([simulation.thread(0).review, areAsked(simulation)]).toEqual([undefined, false]);
    simulation.perform("run/12-a");
    simulation.perform("run/12-a", "failed");
    expect(getNotices(simulation)).toContain("stopped before the checks had passed");
    expect(areAsked(simulation)).toBe(true);
  });

  test.each([
    ["spent", true],
    ["same", true],
    ["limited", false],
    ["done", false],
  ])("after the author's run is %s, people are asked: %s", (ending, asked) => {
    const simulation = open();
    post(simulation);
    simulation.perform("run/12-a");
    simulation.perform("run/12-a", ending);
    expect(areAsked(simulation)).toBe(asked);
  });

  test("ends with /stop, which asks people and holds nothing", () => {
    const simulation = open();
    expect(say(simulation, "stop", "")).toContain("Stopped the review.");
    expect(listReviewEffects(simulation.issue)).toEqual([]);
    expect([areAsked(simulation), getState(simulation.thread(0))]).toEqual([true, "in-review"]);
  });

  test("gives way to people when they take the PR over, and promises no fix after that", () => {
    const simulation = open();
    simulation.change((github) => github.labels.pop());
    expect([listReviewEffects(simulation.issue), areAsked(simulation)]).toEqual([[], true]);
    say(simulation, "review", "12-a");
    post(simulation);
    expect(simulation.thread(0)).toMatchObject({ queue: [], findings: { supportingText: "Wrong." } });
  });

  test("keeps a plan's later task waiting until the author has answered", () => {
    const planning = new PlanSimulation({ tasks: PAIR });
    planning.config.review = true;
    planning.label("agent:plan");
    const [first] = planning.issue.threads.filter(({ planTask }) => planTask).map(({ id }) => id);
    const letter = first.at(-1);
    planning.work(letter);
    expect(planning.states().slice(-2)).toEqual(["working", "blocked"]);
    const head = planning.at(letter).pushed;
    planning.apply({ type: "checks-ended", thread: first, head, harnessNames: ["first"] });
    const { id } = planning.at(letter).review;
    planning.apply({ type: "review-posted", id, findings: { supportingText: "Wrong." } });
    planning.work(letter);
    expect(planning.states().slice(-2)).toEqual(["in-review", "queued"]);
  });

  test.each(["merged", "closed"])("ends when its PR is %s, and asks nobody", (state) => {
    const simulation = open();
    expect(listReviewEffects(simulation.issue)).toHaveLength(1);
    simulation.onPull(0, state);
    expect([listReviewEffects(simulation.issue), areAsked(simulation)]).toEqual([[], false]);
  });
});
