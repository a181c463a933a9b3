import fc from "fast-check";
import { expect, test } from "vitest";
import { parseIssue } from "../../src/threads/model/documents.ts";
import { activeRun, needsHuman, getState, getThread } from "../../src/threads/model/state.ts";
import { hasResult } from "../../src/threads/issue/waits.ts";
import { standaloneTest } from "../support/fixtures.js";
import { startRemoteWorker } from "../support/workers.js";
import { ENDINGS } from "../threads/simulation.js";
import { DelegationSimulation } from "./delegation-simulation.js";
import { planBlock, callRefusedTool, callTool } from "../support/agent-tools.js";

/** `a` waits for `b`, which is at work, and for `c`, which has finished. */
async function waiting() {
  const family = new DelegationSimulation();
  await family.delegate("a");
  await family.delegate("a");
  await family.wait("a");
  family.end("a");
  family.end("c");
  family.start("b");
  expect(family.states()).toBe("blocked working settled");
  return family;
}

const BOTH = /12-b \(Help\): finished[^]*12-c \(Help\): finished/;
const unlabel = (family) => family.change((github) => github.labels.pop());

test.for([
  ["/stop, then /resume", "/stop", "/resume"],
  ["/stop of the parent alone, then /retry", "/stop 12-a", "/retry"],
  ["/settle, then /resume", "/settle", "/resume"],
  ["/settle, then /retry", "/settle", "/retry"],
  ["the label off, then on", unlabel, (family) => family.label("agent")],
  ["the label off, then /resume", unlabel, "/resume"],
  [
    "the issue closed, then reopened",
    (family) => family.change((github) => (github.open = false)),
    (family) => family.change((github) => (github.open = true), { reopened: true }),
  ],
])("children pause and go on with their waiting parent: %s", async ([, pause, goOn]) => {
  const family = await waiting();
  const act = (what) => (typeof what === "string" ? family.says(what) : what(family));
  act(pause);
  expect(activeRun(family.of("b")).stop).toBe("pause");
  family.end("b");
  act(goOn);
  expect(family.states()).toBe("blocked queued settled");
  family.end("b");
  expect(family.start("a").message.news).toMatch(BOTH);
});

test.for(["/retry", "/resume", "/agent Hurry"])(
  "%s wakes a waiting parent, and the results still come",
  async (command) => {
    const family = await waiting();
    family.says(command);
    family.end("a", "empty");
    expect(family.states()).toBe("blocked working settled");
    family.end("b");
    expect(family.start("a").message.news).toMatch(BOTH);
  },
);

test("results outlive a run that fails on them, when a follow-up takes its place", async () => {
  const family = await waiting();
  family.end("b");
  family.end("a", "failed");
  family.says("/agent Try another way");
  expect(family.start("a").message.evidence).toMatch(BOTH);
});

test("a child that asks a person keeps its parent waiting, and the advice reaches the child", async () => {
  const family = await waiting();
  family.end("b", "asks");
  expect(family.states()).toBe("blocked needs-you settled");
  family.says(/`(\/agent.*?)<text>`/.exec(family.notices().at(-1))[1] + "The left one");
  expect(family.start("b").message.news).toContain("The left one");
  expect(family.states()).toBe("blocked working settled");
});

test("a failed child that a person retries reports to its parent again", async () => {
  const family = await waiting();
  family.end("b", "failed");
  const advice = /`(\/retry.*?)`/.exec(family.notices().at(-1))[1];
  expect(family.start("a").message.news).toContain("12-b (Help): failed");
  family.says(advice);
  family.end("b");
  family.end("a", "empty");
  expect(family.start("a").message.news).toContain("12-b (Help): finished");
});

test("a person's /stop of a child wakes no agent", async () => {
  const family = await waiting();
  family.says("/stop 12-b");
  family.end("b");
  expect(family.states()).toBe("blocked needs-you settled");
  family.says("/settle 12-b");
  expect(family.start("a").message.news).toContain("12-b (Help): settled (by-hand)");
});

test("a child waits for its own children unasked, and for none of its ancestors", async () => {
  const family = await waiting();
  await family.delegate("b");
  expect((await family.wait("d", "a")).refusal).toContain("12-a cannot finish before yours does");
  family.end("b");
  expect(family.states()).toBe("blocked blocked settled working");
  family.end("d");
  expect(family.start("b").message.news).toContain("12-d (Help): finished");
  family.end("b");
  expect(family.start("a").message.news).toMatch(BOTH);
});

test.for([
  ["a person's /stop", (family) => family.says("/stop 12-b")],
  [
    "a /stop that came after its own",
    (family) => {
      family.directs("b", "stop");
      family.says("/stop 12-b");
    },
  ],
  ["a snooze", (family) => family.says("/snooze 12-b 1h")],
  ["a budget stop", (family) => family.end("b", "spent")],
  ["a request for permission that is overdue", (family) => family.end("b", "waits")],
  [
    "an open request for permission",
    (family) =>
      family.apply({
        type: "permission-asked",
        thread: "12-b",
        request: { digest: "1", tool: "Bash", detail: "make" },
      }),
  ],
])("no agent lifts %s, directly or through the parent", async ([, holdChild]) => {
  const family = await waiting();
  holdChild(family);
  const held = family.of("b");
  for (const name of ["agent", "steer", "stop", "fork", "settle", "queue"])
    expect(family.directs("b", name, "Go on").refusal).toMatch(
      /^Only a person can move thread 12-b on\.[^/]*$/,
    );
  for (const name of ["stop", "settle"]) {
    expect(family.directs("a", name)).not.toHaveProperty("refusal");
    expect(family.directs("a", "agent", "Go on")).not.toHaveProperty("refusal");
  }
  expect(family.of("b")).toEqual(held);
});

const COMMANDS = ["stop", "resume", "settle", "retry", "retry --fresh", "agent more", "fork", "snooze 1h"];
const acts = (kind, weight, what) => ({ weight, arbitrary: fc.tuple(fc.constant(kind), fc.nat(30), what) });
const stories = fc.array(
  fc.oneof(
    acts("job", 8, fc.constantFrom("done", "done", "done", "done", ...ENDINGS)),
    acts("delegate", 3, fc.nat(0)),
    acts("wait", 3, fc.array(fc.nat(30), { maxLength: 2 })),
    acts("person", 2, fc.constantFrom(...COMMANDS)),
    acts("agent", 1, fc.constantFrom("agent", "stop", "settle", "fork")),
    acts("label", 1, fc.boolean()),
  ),
  { minLength: 10, maxLength: 40, size: "max" },
);
const jobsOf = ({ outbox }) => [...outbox.keys()].filter((key) => /^(run|verify|publish|wake)\//.test(key));
const pick = (list, number) => list[number % list.length];

async function play(family, [kind, number, what]) {
  const letters = family.issue.threads.map(({ id }) => id.at(-1));
  const running = letters.filter(
    (letter) => activeRun(family.of(letter)) && !activeRun(family.of(letter)).stop,
  );
  const [letter, caller, job] = [letters, running, jobsOf(family)].map((list) => pick(list, number));
  if (kind === "job" && job) family.perform(job, what);
  if (kind === "delegate" && caller) await family.delegate(caller);
  if (kind === "wait" && caller) await family.wait(caller, ...what.map((other) => pick(letters, other)));
  if (kind === "person") family.says(what.replace(/^\w+/, `/$& 12-${letter}`));
  if (kind === "agent") family.directs(letter, what, "More");
  if (kind === "label") (what ? family.label.bind(family, "agent") : unlabel)(family);
}

test("with delegation and waits in any order, every thread comes to rest, or waits in the end for a person", async () => {
  let woken = 0;
  await fc.assert(
    fc.asyncProperty(stories, async (story) => {
      const family = new DelegationSimulation();
      await family.delegate("a");
      for (const act of story) await play(family, act);
      for (let steps = 0; jobsOf(family).length > 0; steps++) {
        expect(steps).toBeLessThan(1000);
        family.perform(jobsOf(family)[0]);
      }
      const { issue, intrusions } = family;
      expect(intrusions).toBe(0);
      expect(parseIssue(JSON.stringify(issue))).toEqual(issue);
      const waitsForPerson = (thread, path) =>
        !hasResult(thread) &&
        !path.includes(thread) &&
        (getState(thread) === "blocked"
          ? thread.waits.blocked.refs.some((ref) =>
              waitsForPerson(getThread(issue, ref.thread), [...path, thread]),
            )
          : needsHuman(thread) || thread.waits.blocked?.on === "answer");
      const restless = issue.threads.filter((thread) =>
        getState(thread) === "blocked"
          ? !waitsForPerson(thread, [])
          : ["queued", "working"].includes(getState(thread)),
      );
      expect(restless).toEqual([]);
      woken += issue.threads.filter(({ runs }) =>
        runs.some(({ message }) => message.news?.includes("### Thread")),
      ).length;
    }),
    { seed: 20261225, numRuns: 60 },
  );
  expect(woken).toBeGreaterThan(30);
});

standaloneTest(
  "a task cannot wait for its dependant, and merges at once a child that finished on another worker's disk",
  async ({ newTestbed }) => {
    const testbed = await newTestbed();
    await testbed.configure({ harnesses: { near: testbed.fakeAgents.harness("near") } });
    await testbed.start();
    await startRemoteWorker(testbed, "far", { harnesses: { far: testbed.fakeAgents.harness("far") } });
    const repo = await testbed.repository({ config: { harness: "near" } });
    const tasks = [
      { id: "api", do: "Write the API", owns: ["api*"] },
      { id: "ui", do: "Use it", owns: ["ui*"], after: ["api"] },
    ];
    const issue = await repo.labelIssue("Two parts", { body: planBlock({ tasks }) });
    const parent = await issue.turn("a");
    expect(await callRefusedTool(parent, "wait", { threads: "1-b" })).toContain("a cycle of waits");

    await callTool(parent, "delegate", { task: "Draft it", harness: "far" });
    await (await issue.turn("c")).does("echo draft > api.txt");
    await issue.reaches("settled", "1-c");
    await parent.sh(/`(git merge \w+)`/.exec(await callTool(parent, "wait"))[1]);
    expect(await parent.sh("cat api.txt")).toBe("draft");

    await callTool(parent, "message_thread", { thread: "1-c", text: "Finish it" });
    await callTool(parent, "wait");
    await parent.finish();
    await (await issue.turn("c")).does("echo final > api.txt");
    const woken = await issue.turn("a");
    await woken.sh(/`(git merge \w+)`/.exec(woken.prompt)[1]);
    expect(await woken.sh("cat api.txt")).toBe("final");
  },
);
