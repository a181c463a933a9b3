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
async function createWaitingParent() {
  const simulation = new DelegationSimulation();
  await simulation.delegate("a");
  await simulation.delegate("a");
  await simulation.wait("a");
  simulation.end("a");
  simulation.end("c");
  simulation.start("b");
  expect(simulation.states()).toBe("blocked working settled");
  return simulation;
}

const BOTH = /12-b \(Help\): finished[^]*12-c \(Help\): finished/;
const unlabel = (simulation) => simulation.change((github) => github.labels.pop());

test.for([
  ["/stop, then /resume", "/stop", "/resume"],
  ["/stop of the parent alone, then /retry", "/stop 12-a", "/retry"],
  ["/settle, then /resume", "/settle", "/resume"],
  ["/settle, then /retry", "/settle", "/retry"],
  ["the label off, then on", unlabel, (simulation) => simulation.label("agent")],
  ["the label off, then /resume", unlabel, "/resume"],
  [
    "the issue closed, then reopened",
    (simulation) => simulation.change((github) => (github.open = false)),
    (simulation) => simulation.change((github) => (github.open = true), { reopened: true }),
  ],
])("children pause and go on with their waiting parent: %s", async ([, pause, goOn]) => {
  const simulation = await createWaitingParent();
  const perform = (what) => (typeof what === "string" ? simulation.commentAsPerson(what) : what(simulation));
  perform(pause);
  expect(activeRun(simulation.thread("b")).stop).toBe("pause");
  simulation.end("b");
  perform(goOn);
  expect(simulation.states()).toBe("blocked queued settled");
  simulation.end("b");
  expect(simulation.start("a").message.updates).toMatch(BOTH);
});

test.for(["/retry", "/resume", "/agent Hurry"])(
  "%s wakes a waiting parent, and the results still come",
  async (command) => {
    const simulation = await createWaitingParent();
    simulation.commentAsPerson(command);
    simulation.end("a", "empty");
    expect(simulation.states()).toBe("blocked working settled");
    simulation.end("b");
    expect(simulation.start("a").message.updates).toMatch(BOTH);
  },
);

test("results outlive a run that fails on them, when a follow-up takes its place", async () => {
  const simulation = await createWaitingParent();
  simulation.end("b");
  simulation.end("a", "failed");
  simulation.commentAsPerson("/agent Try another way");
  expect(simulation.start("a").message.updates).toMatch(BOTH);
});

test("a child that asks a person keeps its parent waiting, and the advice reaches the child", async () => {
  const simulation = await createWaitingParent();
  simulation.end("b", "asks");
  expect(simulation.states()).toBe("blocked needs-you settled");
  simulation.commentAsPerson(/`(\/agent.*?)<text>`/.exec(simulation.notices().at(-1))[1] + "The left one");
  expect(simulation.start("b").message.updates).toContain("The left one");
  expect(simulation.states()).toBe("blocked working settled");
});

test.for(["/snooze 12-b 1h", "/settle 12-b", "/stop 12-b"])(
  "the advice in the reply to %s reaches the child",
  async (command) => {
    const simulation = await createWaitingParent();
    simulation.commentAsPerson(command);
    expect(simulation.notices().at(-1)).toContain("`/resume 12-b`");
    simulation.commentAsPerson("/status 12-b");
    expect(simulation.notices().at(-1)).not.toMatch(/`\/(agent|resume|retry|settle)(?! 12-b)/);
    simulation.commentAsPerson("/steer 12-b");
    expect(simulation.notices().at(-1)).toContain("`/steer 12-b <text>`");
  },
);

test("a waiting parent takes no /steer, and no message may pass its own", async () => {
  const simulation = await createWaitingParent();
  simulation.commentAsPerson("/steer Be brief");
  expect(simulation.notices().at(-1)).toContain("The agent is not running");

  simulation.thread("a").queue.push({ id: 99, origin: "follow-up", by: "maintainer", text: "Later" });
  for (const target of ["1", "to 1", "01"]) {
    simulation.commentAsPerson(`/queue move 2 ${target}`);
    expect(simulation.notices().at(-1)).toContain("Message 1 is unfinished");
  }
  expect(simulation.thread("a").queue.map(({ text }) => text)).toEqual(["", "Later"]);
});

test("a failed child that a person retries reports to its parent again", async () => {
  const simulation = await createWaitingParent();
  simulation.end("b", "failed");
  const advice = /`(\/retry.*?)`/.exec(simulation.notices().at(-1))[1];
  expect(simulation.start("a").message.updates).toContain("12-b (Help): failed");
  simulation.commentAsPerson(advice);
  simulation.end("b");
  simulation.end("a", "empty");
  expect(simulation.start("a").message.updates).toContain("12-b (Help): finished");
});

test("a person's /stop of a child wakes no agent", async () => {
  const simulation = await createWaitingParent();
  simulation.commentAsPerson("/stop 12-b");
  simulation.end("b");
  expect(simulation.states()).toBe("blocked needs-you settled");
  simulation.commentAsPerson("/settle 12-b");
  expect(simulation.start("a").message.updates).toContain("12-b (Help): settled (by-hand)");
});

test("a child waits for its own children without calling `wait`, and for none of its ancestors", async () => {
  const simulation = await createWaitingParent();
  await simulation.delegate("b");
  expect((await simulation.wait("d", "a")).refusal).toContain("12-a cannot finish before yours does");
  simulation.end("b");
  expect(simulation.states()).toBe("blocked blocked settled working");
  simulation.end("d");
  expect(simulation.start("b").message.updates).toContain("12-d (Help): finished");
  simulation.end("b");
  expect(simulation.start("a").message.updates).toMatch(BOTH);
});

test.for([
  ["a person's /stop", (simulation) => simulation.commentAsPerson("/stop 12-b")],
  [
    "a /stop that came after its own",
    (simulation) => {
      simulation.commandAsAgent("b", "stop");
      simulation.commentAsPerson("/stop 12-b");
    },
  ],
  ["a snooze", (simulation) => simulation.commentAsPerson("/snooze 12-b 1h")],
  ["a budget stop", (simulation) => simulation.end("b", "spent")],
  ["a request for permission that is overdue", (simulation) => simulation.end("b", "waits")],
  [
    "an open request for permission",
    (simulation) =>
      simulation.apply({
        type: "permission-asked",
        thread: "12-b",
        request: { digest: "1", tool: "Bash", detail: "make" },
      }),
  ],
])("no agent overrides %s, directly or through the parent", async ([, holdChild]) => {
  const simulation = await createWaitingParent();
  holdChild(simulation);
  const held = simulation.thread("b");
  for (const name of ["agent", "steer", "stop", "fork", "settle", "queue"])
    expect(simulation.commandAsAgent("b", name, "Go on").refusal).toMatch(
      /^Only a person can move thread 12-b on\.[^/]*$/,
    );
  for (const name of ["stop", "settle"]) {
    expect(simulation.commandAsAgent("a", name)).not.toHaveProperty("refusal");
    expect(simulation.commandAsAgent("a", "agent", "Go on")).not.toHaveProperty("refusal");
  }
  expect(simulation.thread("b")).toEqual(held);
});

const COMMANDS = ["stop", "resume", "settle", "retry", "retry --fresh", "agent more", "fork", "snooze 1h"];
const actions = (kind, weight, what) => ({
  weight,
  arbitrary: fc.tuple(fc.constant(kind), fc.nat(30), what),
});
const scenarios = fc.array(
  fc.oneof(
    actions("job", 8, fc.constantFrom("done", "done", "done", "done", ...ENDINGS)),
    actions("delegate", 3, fc.nat(0)),
    actions("wait", 3, fc.array(fc.nat(30), { maxLength: 2 })),
    actions("person", 2, fc.constantFrom(...COMMANDS)),
    actions("agent", 1, fc.constantFrom("agent", "stop", "settle", "fork")),
    actions("label", 1, fc.boolean()),
  ),
  { minLength: 10, maxLength: 40, size: "max" },
);
const getJobs = ({ outbox }) => [...outbox.keys()].filter((key) => /^(run|verify|publish|wake)\//.test(key));
const pick = (list, number) => list[number % list.length];

async function play(simulation, [kind, number, what]) {
  const letters = simulation.issue.threads.map(({ id }) => id.at(-1));
  const running = letters.filter(
    (letter) => activeRun(simulation.thread(letter)) && !activeRun(simulation.thread(letter)).stop,
  );
  const [letter, caller, job] = [letters, running, getJobs(simulation)].map((list) => pick(list, number));
  if (kind === "job" && job) simulation.perform(job, what);
  if (kind === "delegate" && caller) await simulation.delegate(caller);
  if (kind === "wait" && caller) await simulation.wait(caller, ...what.map((other) => pick(letters, other)));
  if (kind === "person") simulation.commentAsPerson(what.replace(/^\w+/, `/$& 12-${letter}`));
  if (kind === "agent") simulation.commandAsAgent(letter, what, "More");
  if (kind === "label") (what ? simulation.label.bind(simulation, "agent") : unlabel)(simulation);
}

test("with delegation and waits in any order, every thread finishes or ends up waiting for a person", async () => {
  let woken = 0;
  await fc.assert(
    fc.asyncProperty(scenarios, async (scenario) => {
      const simulation = new DelegationSimulation();
      await simulation.delegate("a");
      for (const action of scenario) await play(simulation, action);
      for (let steps = 0; getJobs(simulation).length > 0; steps++) {
        expect(steps).toBeLessThan(1000);
        simulation.perform(getJobs(simulation)[0]);
      }
      const { issue, runsWhileHeld } = simulation;
      expect(runsWhileHeld).toBe(0);
      expect(parseIssue(JSON.stringify(issue))).toEqual(issue);
      const waitsForPerson = (thread, path) =>
        !hasResult(thread) &&
        !path.includes(thread) &&
        (getState(thread) === "blocked"
          ? thread.waits.blocked.refs.some((ref) =>
              waitsForPerson(getThread(issue, ref.thread), [...path, thread]),
            )
          : needsHuman(thread) || thread.waits.blocked?.on === "answer");
      const unfinished = issue.threads.filter((thread) =>
        getState(thread) === "blocked"
          ? !waitsForPerson(thread, [])
          : ["queued", "working"].includes(getState(thread)),
      );
      expect(unfinished).toEqual([]);
      woken += issue.threads.filter(({ runs }) =>
        runs.some(({ message }) => message.updates?.includes("### Thread")),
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
    await testbed.configure({ harnesses: { local: testbed.fakeAgents.harness("local") } });
    await testbed.start();
    await startRemoteWorker(testbed, "remote", {
      harnesses: { remote: testbed.fakeAgents.harness("remote") },
    });
    const repo = await testbed.repository({ config: { harness: "local" } });
    const tasks = [
      { id: "api", do: "Write the API", owns: ["api*"] },
      { id: "ui", do: "Use it", owns: ["ui*"], after: ["api"] },
    ];
    const issue = await repo.labelIssue("Two parts", { body: planBlock({ tasks }) });
    const parent = await issue.turn("a");
    expect(await callRefusedTool(parent, "wait", { threads: "1-b" })).toContain("a cycle of waits");

    await callTool(parent, "delegate", { task: "Draft it", harness: "remote" });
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
