import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseIssue } from "../../src/threads/model/documents.ts";
import { hasLanded, isReady, getPrerequisites } from "../../src/threads/plans/tasks.ts";
import { getState } from "../../src/threads/model/state.ts";
import { comment, issueContext } from "../threads/inputs.js";
import { ENDINGS } from "../threads/simulation.js";
import { planBlock } from "../support/agent-tools.js";
import { DIAMOND, labelled, PAIR, proposed, task } from "./plan-simulation.js";

const subIssue = (number, rest) => ({ number, title: `Step ${number}`, body: "", blockers: [], ...rest });
const heldBy = (planning, letter) =>
  getPrerequisites(planning.issue, planning.at(letter), "all").map(({ id }) => id);

describe("a planner", () => {
  test("fails at its third bad plan, not counting runs that were cut short, and can be tried again", () => {
    const planning = proposed({}, "I would split it in two.");
    planning.work("a", { run: "crashed" });
    planning.work("a");
    expect(planning.states()).toEqual(["queued"]);
    planning.work("a");
    expect(planning.said).toEqual([
      expect.stringMatching(/three times[^]*There is no fenced `coppice` block/),
    ]);
    expect(planning.type("/plan go")).toContain("not ready");
    expect(planning.type("/plan")).toContain("`/retry` tries again");
    planning.answer = planBlock({ tasks: PAIR });
    planning.type("/retry");
    planning.work("a");
    expect(planning.type("/plan go")).toBe("Started `12-b`, `12-c`.");
  });

  test("may advise one task, whose thread then belongs to the label", () => {
    const planning = proposed({}, "It is small.\n\n```coppice\ntasks:\n```");
    expect(planning.said[0]).toMatch(/stay as one task\.\n\n> It is small\./);
    expect(planning.type("/plan go")).toBe("Started `12-b`.");
    expect(planning.at("b").planTask).toBeUndefined();
    planning.unlabel("agent:plan");
    planning.label("agent:plan");
    expect(planning.states()).toEqual(["settled", "queued"]);
  });

  test("starts its plan at once with `plan.approve: false`", () => {
    const planning = proposed({ plan: { approve: false } });
    expect(planning.said).toEqual([expect.stringMatching(/It starts now\.$/)]);
    expect(planning.states()).toEqual(["settled", "queued", "blocked", "blocked", "blocked"]);
  });

  test("revises its plan, and only a comment written after that approves it", () => {
    const planning = proposed();
    planning.type("/plan two tasks are enough");
    expect(planning.type("/plan go")).toContain("not ready");
    const writtenAt = planning.now;
    planning.answer = planBlock({ tasks: PAIR });
    planning.work("a");
    planning.postNotices();
    planning.apply(comment("plan", "go", { issueContext: issueContext(planning.observed), writtenAt }));
    expect(planning.said.at(-1)).toContain("newer than your comment");
    expect(planning.type("/plan go\n\nBut drop b.")).toContain("with nothing after it");
    expect(planning.type("/plan Go!")).toBe("Started `12-b`, `12-c`.");
  });

  test.for([true, false])(
    "that is woken again starts no second plan beside the first (approve: %s)",
    (approve) => {
      const planning = proposed({ plan: { approve } }, planBlock({ tasks: PAIR }));
      planning.type("/plan go");
      planning.type("/agent 12-a think again");
      planning.work("a");
      expect(planning.type("/plan go")).toContain("already under way in `12-b`, `12-c`.");
      expect(planning.issue.threads).toHaveLength(3);
    },
  );

  test("passes on to its tasks that a person let it ignore the issue's dependencies", () => {
    const planning = labelled({}, "agent:plan");
    planning.apply({ type: "blocked", thread: "12-a", names: ["#3"] });
    planning.type("/resume");
    planning.work("a");
    planning.type("/plan go");
    planning.apply({ type: "blocked", thread: "12-b", names: ["#3"] });
    expect(getState(planning.at("b"))).toBe("queued");
  });
});

describe("tasks", () => {
  test("wait for PRs that pass, and the plan has landed when all are merged", () => {
    const planning = labelled({ tasks: DIAMOND }, "agent");
    planning.work("a", { verify: "failed" });
    expect(planning.states()).toEqual(["queued", "blocked", "blocked", "blocked"]);
    for (const letter of "ab") planning.work(letter);
    expect(planning.states()).toEqual(["in-review", "in-review", "queued", "blocked"]);
    for (const letter of "cd") planning.work(letter);
    for (const letter of "abcd") {
      expect(hasLanded(planning.issue, planning.issue.plan.id)).toBe(false);
      planning.merge(letter);
    }
    expect(hasLanded(planning.issue, planning.issue.plan.id)).toBe(true);
  });

  test("that come first start from one commit, unless they had to wait for another issue", () => {
    const subIssues = [subIssue(1), subIssue(2), subIssue(3, { body: "Depends on #9" }), subIssue(4)];
    const planning = labelled({ subIssues }, "agent");
    planning.work("a");
    for (const names of [["#8"], []]) planning.apply({ type: "blocked", thread: "12-d", names });
    planning.tip = "moved";
    for (const letter of "bcd") planning.perform(`run/12-${letter}`);
    expect(planning.issue.threads.map(({ base }) => base.commit)).toEqual([
      "base",
      undefined,
      "moved",
      "moved",
    ]);
    expect(planning.issue.plan.commit).toBe("base");
  });

  test("that `/resume` has started early do not land commits that they never contained", () => {
    const planning = labelled({ tasks: PAIR }, "agent");
    expect(planning.type("/resume 12-b")).toBe("Resumed `12-b`.");
    for (const letter of "ba") planning.work(letter);
    expect([planning.states(), heldBy(planning, "b")]).toEqual([["in-review", "in-review"], []]);
  });

  test("do not wait for a sub-issue that was closed, and the status says that the issue stays open", () => {
    const planning = labelled({ subIssues: [subIssue(1), subIssue(2, { blockers: [1] })] }, "agent");
    planning.apply({ type: "sub-issue-closed", thread: "12-a" });
    expect(planning.states()).toEqual(["settled", "queued"]);
    planning.unlabel("agent");
    planning.label("agent");
    expect(planning.states()).toEqual(["settled", "queued"]);
    expect(planning.status()).toContain("does not close by itself without `12-a`.");
  });

  test("build on one alternative of a forked task, and move to the one that is merged", () => {
    const planning = labelled({ tasks: [...PAIR, task("c", { after: ["b"] })] }, "agent");
    planning.type("/fork 12-a");
    for (const letter of "dba") planning.work(letter);
    planning.work("c");
    expect([heldBy(planning, "b"), heldBy(planning, "c")]).toEqual([["12-d"], ["12-d", "12-b"]]);
    planning.merge("a");
    expect(planning.at("b").queue).toMatchObject([
      { merge: { branch: "main", oldTip: planning.at("d").pull.head } },
    ]);
    for (const letter of "bc") planning.merge(letter);
    expect(hasLanded(planning.issue, planning.issue.plan.id)).toBe(true);
  });

  test("that are merged into a branch that has ended have not landed", () => {
    const planning = labelled({ tasks: PAIR }, "agent");
    for (const letter of "ab") planning.work(letter);
    for (const letter of "ab") planning.merge(letter);
    planning.apply({ type: "merged-into-dead-end", thread: "12-b" });
    expect(planning.said).toEqual([expect.stringContaining("has not reached the base")]);
    expect(hasLanded(planning.issue, planning.issue.plan.id)).toBe(false);
  });
});

test("whatever people and jobs do, a plan's jobs end, with tasks blocked only by one that is not ready", () => {
  const commands =
    "plan,plan go,plan go,plan smaller,plan own x,agent more,retry,retry --fresh,fork,pick,stop,resume,settle,snooze 1h";
  const index = fc.nat(9);
  const act = fc.oneof(
    {
      weight: 12,
      arbitrary: fc.tuple(
        fc.constant("job"),
        index,
        fc.constantFrom(...ENDINGS.flatMap((one) => [one, "done", "done"])),
      ),
    },
    {
      weight: 4,
      arbitrary: fc.tuple(fc.constant("comment"), index, fc.constantFrom(...commands.split(","))),
    },
    {
      weight: 2,
      arbitrary: fc.tuple(fc.constant("pull"), index, fc.constantFrom("push", "closed", "reopen", "merged")),
    },
    {
      weight: 1,
      arbitrary: fc.tuple(
        fc.constant("label"),
        index,
        fc.constantFrom("agent", "agent:plan", "agent:second"),
      ),
    },
  );
  const starts = fc.constantFrom({}, { plan: { approve: false } }, { tasks: DIAMOND });
  const states = new Set();
  fc.assert(
    fc.property(starts, fc.array(act, { maxLength: 70, size: "max" }), (options, story) => {
      const planning = labelled(options, "agent:plan");
      const jobs = () =>
        [...planning.outbox.keys()].filter((key) => /^(run|verify|publish|wake)\//.test(key));
      for (const [kind, number, what] of story) {
        if (kind === "job" && jobs().length > 0) planning.perform(jobs()[number % jobs().length], what);
        if (kind === "comment") planning.type(what.replace(/^\w+/, `/$& ${planning.thread(number).id}`));
        if (kind === "pull") planning.onPull(number, what);
        if (kind === "label") planning[planning.github.labels.includes(what) ? "unlabel" : "label"](what);
      }
      for (let steps = 0; jobs().length > 0; steps++) {
        if (steps > 1000) throw new Error("The jobs never end.");
        planning.perform(jobs()[0]);
      }
      const { issue } = planning;
      expect(parseIssue(JSON.stringify(issue))).toEqual(issue);
      expect(planning.status()).not.toMatch(/undefined|NaN|t-1/);
      for (const thread of issue.threads) states.add(getState(thread));
      const blocked = issue.threads.filter((thread) => getState(thread) === "blocked");
      expect(blocked.filter((thread) => getPrerequisites(issue, thread, "all").every(isReady))).toEqual([]);
    }),
    { seed: 20261225, numRuns: 50 },
  );
  expect(states).toEqual(new Set(["in-review", "needs-you", "failed", "settled", "blocked"]));
});
