import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { Activity } from "../../src/sandbox/activity.ts";
import { folder, makeMounts, processesWith, serve } from "../sandbox/fixtures.js";
import { agent, KEY } from "./fixtures.js";

const PROGRAM = fileURLToPath(new URL("acp-agent.js", import.meta.url));
const NEEDS = ["../../node_modules", "../../package.json"].map((path) =>
  fileURLToPath(new URL(path, import.meta.url)),
);
/** Most of so short a run is start-up, which these options make cheaper. */
const NODE = ["node", "--no-opt", "--min-semi-space-size=32"];
const SECRET = "the-small-agents-own-key";

/** The agent of acp-agent.js, which signs in by itself unless `entry` says otherwise. */
function startSmallAgent(quirks = [], { env, settings, ...entry } = {}) {
  const defaults = { type: "acp", command: [...NODE, PROGRAM, ...quirks], mounts: [PROGRAM, ...NEEDS] };
  return agent({ ...defaults, secrets: ["SMALL_KEY"], ...entry }, env ?? { SMALL_KEY: SECRET }, settings);
}

const steps = (...lines) => lines.join("\n");
const call = (fields) => `call ${JSON.stringify(fields)}`;
const getTexts = (events, type = "text") =>
  events.filter((event) => event.type === type).map(({ text }) => text);
const untilWorking = (run) => expect.poll(() => run.events.at(-1)?.detail).toBe("Working");

test("a run gives whole messages, calls and sub-agents, and ends although the agent prints garbage and does not exit", async () => {
  const quirk = `run-${process.pid}-${Date.now()}`;
  const run = (await startSmallAgent(["lingering", quirk])).start(
    steps(
      "print Welcome! {",
      'print {"not":"a message"}',
      "say I will look.",
      call({ kind: "execute", rawInput: { command: "ls" } }),
      "say One\u2028line.",
      "say All done here.",
      "delegate Count pears",
    ),
  );
  const { result, conversation } = await run.outcome;

  expect(result).toEqual({ kind: "done", summary: "All done here." });
  expect(run.events.filter((event) => event.type !== "child" && !event.child)).toEqual([
    { type: "conversation", id: conversation.id, reportedCost: 0 },
    { type: "text", text: "I will look." },
    { type: "tool", name: "execute", detail: "ls" },
    { type: "tool-result", text: "allow_once", failed: false },
    { type: "text", text: "One\u2028line." },
    { type: "text", text: "All done here." },
  ]);
  expect(run.events.filter((event) => event.type === "child" || event.child)).toEqual([
    { type: "child", id: "helper", status: "running", name: "Count pears" },
    { type: "text", text: "Seven pears.", child: "helper" },
    { type: "child", id: "helper", status: "done" },
  ]);
  expect(processesWith(quirk)).toEqual([]);
  expect(run.steer("Too late")).toBe(false);
});

test("the agent gets the proxy, its model and the MCP servers that it can use, and none of the host's files", async () => {
  const provider = await serve();
  const env = { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: provider.url };
  const mcp = {
    local: { command: ["almanac", "--quiet"], env: { MONTH: "May" }, mounts: [], hosts: [] },
    remote: { url: provider.url, headers: {} },
  };
  const file = join(folder({ note: "Of the host" }), "note");
  const mine = await startSmallAgent([], { api: "anthropic", secrets: [], env });
  const run = mine.start(steps("report", `peek ${file}`), { model: "large", mcp });
  await run.outcome;

  const [report, peeked] = getTexts(run.events);
  const { url, ...reported } = JSON.parse(report);
  expect(reported).toMatchObject({
    cwd: "/workspace",
    brain: "large",
    abilities: { fs: { readTextFile: false, writeTextFile: false }, terminal: false },
    mcpServers: [
      { name: "local", command: "almanac", args: ["--quiet"], env: [{ name: "MONTH", value: "May" }] },
    ],
  });
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect(url).not.toBe(provider.url);
  expect(peeked).toContain("Method not found");
  expect(getTexts(run.events, "notice")).toEqual([expect.stringContaining("`remote`")]);
});

test("an MCP server gets the worker's PATH, without the repository's tools", async () => {
  const environment = { id: "", apply: async (launch) => ({ ...launch, path: ["/tools"] }) };
  const mcp = { local: { command: ["almanac"], env: {}, mounts: [], hosts: [] } };
  const mine = await startSmallAgent();
  const run = mine.start(steps("report"), { mcp, environment });
  await run.outcome;
  const [{ env }] = JSON.parse(getTexts(run.events)[0]).mcpServers;
  expect(env).toEqual([
    { name: "PATH", value: mine.sandbox.path.join(":") },
    { name: "UV_PYTHON", value: "" },
  ]);
});

test("on another worker it resumes and forks from its saved session files alone, and its own cost is counted once", async () => {
  const mine = await startSmallAgent();
  const { conversation } = await mine.run(
    steps("The password is plum", "writeUnrelatedFiles", "cost 0.25", "cost 0.5"),
  );
  expect(conversation.reportedCost).toBe(0.5);
  const saved = readFileSync(join(mine.conversationFolder, "records.tar"), "utf8");
  expect(saved).toContain("plum");
  for (const text of ["cached", "unrelated", SECRET]) expect(saved).not.toContain(text);

  async function runOnAnotherWorker(message, fields) {
    const conversationFolder = folder();
    cpSync(mine.conversationFolder, conversationFolder, { recursive: true });
    const run = mine.start(message, { mounts: makeMounts(), conversationFolder, conversation, ...fields });
    return { ...(await run.outcome), events: run.events };
  }
  const resumed = await runOnAnotherWorker(steps("recall", "cost 0.625"));
  expect(resumed.conversation).toEqual({ id: conversation.id, reportedCost: 0.625 });
  expect(resumed.events.filter(({ type }) => type === "conversation")).toEqual(
    [0.5, 0.625].map((reportedCost) => ({ type: "conversation", id: conversation.id, reportedCost })),
  );
  expect(getTexts(resumed.events)).toEqual([expect.stringMatching(/^The password is plum/)]);

  // This agent's fork begins to count again.
  const forked = await runOnAnotherWorker(steps("recall", "cost 0.0625"), { fork: true });
  expect(forked.conversation.id).not.toBe(conversation.id);
  expect(forked.result.summary).toContain("plum");
  const dollars = mine.charges.reduce((sum, { price }) => sum + price.reported, 0);
  expect(dollars).toBe(0.5 + 0.125 + 0.0625);
});

const EARLIER = { ".small/sessions/earlier": "Long ago" };

test.for([
  ["it cannot resume", ["forgetful"], EARLIER],
  ["its session files are gone", [], {}],
  ["there is no sandbox, where it might resume in another thread's folder", [], EARLIER, { kind: "none" }],
])("a conversation is lost when %s", async ([, quirks, home, settings]) => {
  const mine = await startSmallAgent(quirks, { settings });
  mine.mounts.home.source = folder(home);
  const run = mine.start("say Hello", { conversation: { id: "earlier", reportedCost: 0 } });
  expect(await run.outcome).toEqual({ result: { kind: "conversation-lost" }, refusedHosts: [] });
  expect(run.events).toEqual([]);
});

test("steering is refused while resuming the conversation may still fail", async () => {
  const { harness, sandbox, ...rest } = await startSmallAgent([], { settings: { kind: "none" } });
  const { signal } = new AbortController();
  const conversation = { id: "earlier", reportedCost: 0 };
  const limits = { time: 60_000 };
  const turn = { sandbox, mounts: rest.mounts, message: "say Hello", mcp: {}, limits, signal, conversation };
  const run = harness.driver.start(harness.config, turn);
  expect(run.steer("Water it too")).toBe(false);
  expect((await run.outcome).result).toEqual({ kind: "conversation-lost" });
});

test("a person is asked about all but the worktree's files and Coppice's tools, and the agent gets the reason for a denial", async () => {
  const asked = [];
  async function askPermission(request) {
    asked.push(request);
    return request.detail === "rm -r ." ? { allowed: false, reason: "recall" } : { allowed: true };
  }
  const run = (await startSmallAgent()).start(
    steps(
      call({ kind: "edit", locations: [{ path: "/workspace/a" }] }),
      call({ name: "mcp__coppice__ask" }),
      call({
        kind: "edit",
        title: "Edit",
        locations: [{ path: "/workspace/../b" }],
        rawInput: { path: "../b" },
      }),
      call({ kind: "execute", title: "coppice_ask", rawInput: { command: "ls", cwd: "/tmp" } }),
      call({ kind: "execute", rawInput: { command: "rm -r ." } }),
    ),
    { askPermission },
  );
  const { result } = await run.outcome;

  expect(asked).toEqual([
    { tool: "edit", detail: 'Edit\n{"path":"../b"}' },
    { tool: "execute", detail: 'coppice_ask\n{"command":"ls","cwd":"/tmp"}' },
    { tool: "execute", detail: "rm -r ." },
  ]);
  expect(getTexts(run.events, "tool-result")).toEqual([...Array(4).fill("allow_once"), "reject_once"]);
  expect(result.summary).toContain("This was not allowed, and was not done:\nrm -r .");
});

test("a denial cancels the other open requests, and a call that contains a secret is denied without asking", async () => {
  const shell = (command) => ({ kind: "execute", rawInput: { command } });
  const signals = [];
  const seen = [];
  async function askPermission({ detail }, signal) {
    signals.push(signal);
    if (detail === "first") return new Promise(() => {});
    if (detail === "second") return { allowed: false, reason: steps(call(shell("third")), "leak") };
    seen.push(...signals.map(({ aborted }) => aborted));
    return { allowed: true };
  }
  const run = (await startSmallAgent()).start(
    `together ${JSON.stringify([shell("first"), shell("second")])}`,
    {
      askPermission,
    },
  );
  await run.outcome;

  expect(seen).toEqual([true, false, false]);
  expect(signals).toHaveLength(3);
  expect(run.events).toContainEqual({ type: "tool", name: "execute", detail: "echo [hidden]" });
  expect(getTexts(run.events, "tool-result").at(-1)).toBe("reject_once");
});

test("steering lets a tool finish and goes on in the same session, and a stop does not wait for a person", async () => {
  let asked = false;
  const askPermission = () => new Promise(() => (asked = true));
  const mine = await startSmallAgent();
  const run = mine.start(steps("/clear", "work go", "say Never steered."), { askPermission });
  await untilWorking(run);
  expect(run.steer(steps("recall", call({ kind: "execute" })))).toBe(true);
  writeFileSync(join(mine.mounts.cwd.source, "go"), "");
  await expect.poll(() => asked).toBe(true);
  run.stop();

  expect((await run.outcome).result).toEqual({ kind: "stopped" });
  expect(getTexts(run.events)).toEqual([expect.stringMatching(/^Message:\n\/clear\nwork/)]);
  expect(getTexts(run.events, "tool-result")).toEqual(["completed", "none"]);
});

test("an agent that ignores a stop is ended, and its conversation is kept", async () => {
  const mine = await startSmallAgent(["lingering"]);
  const run = mine.start("work forever");
  await untilWorking(run);
  run.stop();
  const { result, conversation } = await run.outcome;
  expect(result).toEqual({ kind: "stopped" });
  expect(readFileSync(join(mine.conversationFolder, "records.list"), "utf8")).toContain(conversation.id);
});

test.for([
  ["exits early", { message: "print Out of memory\nexit 3" }, "exited with code 3", "Out of memory"],
  [
    "answers with an error",
    { message: "fail No such deployment" },
    "ended with an error",
    "No such deployment",
  ],
  ["is refused by its model", { message: "end refusal" }, "refused the task", ""],
  ["needs to be signed in", { quirks: ["signed-out"] }, "is not signed in", "Authentication required"],
  ["lacks the model", { model: "huge" }, "does not offer the model `huge`", ""],
])(
  "an agent that %s fails, and says so",
  async ([, { quirks, message = "say Hello", model }, reason, log]) => {
    const { result } = await (await startSmallAgent(quirks)).run(message, { model });
    expect(result).toEqual({
      kind: "failed",
      reason: expect.stringContaining(reason),
      log: expect.stringContaining(log),
    });
  },
);

test("the effort is selected among those of the chosen model, or the run fails with what is on offer", async () => {
  const run = (await startSmallAgent([], { effort: "high" })).run("report", { model: "large" });
  expect(JSON.parse((await run).result.summary)).toMatchObject({ brain: "large", depth: "High" });

  const mine = await startSmallAgent([], { effort: "max" });
  expect((await mine.run("report", { model: "large" })).result.reason).toMatch(
    /`max`.*offers `Low` and `High`/,
  );
  expect((await mine.run("report")).result.reason).toMatch(/no setting for the effort. Remove `effort` in/);
});

test("a call that an agent leaves pending is a running tool until it ends", async () => {
  const activity = new Activity();
  const isInTool = () => activity.getSilence(Infinity) < 0;
  const seen = [];
  const onEvent = ({ type }) => type === "text" && seen.push(isInTool());
  const pending = { sessionUpdate: "tool_call", toolCallId: "slow", title: "Slow" };
  const ended = { sessionUpdate: "tool_call_update", toolCallId: "slow", status: "completed" };
  const notify = (update) => `notify ${JSON.stringify(update)}`;
  const script = steps(notify(pending), "say During", "say Between", notify(ended), "say After");
  await (await startSmallAgent()).run(script, { activity, onEvent });
  expect([seen[0], seen.at(-1)]).toEqual([true, false]);
});
