import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { getAgentLimits } from "../../../src/agents/limits.ts";
import { serverSchema } from "../../../src/config/schema/server.ts";
import { Activity } from "../../../src/sandbox/activity.ts";
import { replyInOrder, scriptedAgent } from "../../agents/fixtures.js";
import { SAMPLE_MCP_SERVER } from "../scenarios.js";

const MINUTE = 60_000;
const never = () => new Promise(() => {});

/** The sample server, whose tool writes `FRUIT.started` and then waits for `FRUIT.go`. */
const SLOW_SERVER = {
  ...SAMPLE_MCP_SERVER,
  command: [
    "node",
    "-e",
    `const print = console.log;
    console.log = (line) => {
      const fruit = /The (\\w+) ripens/.exec(line)?.[1];
      if (!fruit) return print(line);
      fs.writeFileSync(\`/workspace/\${fruit}.started\`, "");
      const timer = setInterval(() => {
        if (fs.existsSync(\`/workspace/\${fruit}.go\`)) clearInterval(timer), print(line);
      }, 50);
    };
    ${SAMPLE_MCP_SERVER.command[2]}`,
  ],
};
const slowCall = (fruit) => ({ mcp: { server: "coppice", tool: "ripens", input: { fruit } } });

/** How hard a request tells the model to think, as the manual words it. */
function readEffort({ body }) {
  const { thinkingLevel, thinkingBudget } = body.generationConfig?.thinkingConfig ?? {};
  const level = body.output_config?.effort ?? body.reasoning?.effort ?? thinkingLevel?.toLowerCase();
  const tokens = body.thinking?.budget_tokens ?? thinkingBudget;
  return level ?? (tokens ? `${tokens} tokens` : "None is sent");
}

/** The rows of the manual's table of defaults for one harness. */
function readDefaults(title) {
  const manual = readFileSync(new URL("../../../docs/reference/harnesses.md", import.meta.url), "utf8");
  const section = manual.split("\n## ").find((text) => text.startsWith("Model and effort"));
  return section
    .split("\n")
    .map((line) => line.replaceAll("`", "").split(/ ?\| ?/))
    .filter(([, name, api]) => name === title && /^(anthropic|openai|gemini)$/.test(api))
    .map(([, , api, model, effort]) => ({ api, model, effort }));
}

/** The clock of a run's silence. `pass` moves it, and waits until the run's supervisor has looked at it. */
function createClock() {
  let now = 0;
  const activity = new Activity(() => now);
  const isInTool = () => Activity.prototype.getSilence.call(activity, Infinity) < 0;
  const { mock } = vi.spyOn(activity, "getSilence");
  const state = { isOver: false };
  async function awaitChecks(count) {
    const target = mock.calls.length + count;
    await vi.waitUntil(() => state.isOver || mock.calls.length >= target, MINUTE);
  }
  async function pass(minutes) {
    // Between two checks, what is already on its way arrives.
    await awaitChecks(2);
    now += minutes * MINUTE;
    await awaitChecks(1);
  }
  return { activity, state, isInTool, pass };
}

/** A model that lacks an effort which the harness knows. Codex leaves the question to the provider. */
const LACKING = {
  claude: [{ model: "claude-sonnet-4-6", effort: "xhigh" }],
  opencode: [{ model: "claude-sonnet-4-6", effort: "xhigh" }],
  pi: [{ model: "claude-sonnet-4-6", effort: "xhigh" }],
  gemini: [{ model: "gemini-2.5-pro", effort: "low" }],
};

export function longWorkCases(harness, { first }) {
  const { type, driver } = harness;

  test("silence: a slow reply, a permission, a command and a tool of Coppice's are work, and a hang is ended", async () => {
    const { activity, state, isInTool, pass } = createClock();
    const script = replyInOrder(
      {
        shell: "touch shell.started; until [ -e shell.go ]; do sleep 0.05; done",
        pace: () => pass(10),
      },
      slowCall("quince"),
      { text: "Never sent.", pace: (piece) => (piece < 2 ? Promise.resolve() : never()) },
    );
    const effort = type === "codex" ? "high" : "low";
    const mine = await scriptedAgent(type, script, { ...harness.entry, effort });
    let asked = 0;
    // By default, 15 minutes of silence end a run, and a tool may take 30.
    const run = mine.start("Wait for the fruit", {
      activity,
      limits: getAgentLimits(serverSchema.parse({}).limits),
      mcp: { coppice: SLOW_SERVER },
      askPermission: () => pass(120).then(() => ({ allowed: ++asked > 0 })),
    });
    const outcome = run.outcome.finally(() => (state.isOver = true));
    const until = (condition) => expect.poll(() => state.isOver || condition()).toBe(true);
    const inWorktree = (file) => join(mine.mounts.cwd.source, file);

    for (const tool of ["shell", "quince"]) {
      await until(() => existsSync(inWorktree(`${tool}.started`)) && isInTool());
      await pass(29);
      expect(state.isOver, `It was ended before the end of ${tool}`).toBe(false);
      writeFileSync(inWorktree(`${tool}.go`), "");
    }
    await until(() => mine.requests.length === 3 && !isInTool());
    await pass(14);
    expect(state.isOver).toBe(false);
    // A harness that still prints something puts its end off.
    while (!state.isOver) await pass(15);

    expect((await outcome).result).toMatchObject({
      kind: "failed",
      reason: expect.stringMatching(/seemed to hang.*15 min.*`limits.silence`/),
    });
    expect(asked).toBe(1);
    expect(mine.requests[2].text).toContain("The quince ripens in October");
    expect(mine.requests.map(readEffort)).toEqual([effort, effort, effort]);
  });

  // A harness's own timers follow the real clock. So this shows, with short limits, that they obey Coppice's.
  test("timeouts: it gives up on a tool and on a quiet reply at Coppice's limits, and not at its own", async () => {
    // Codex and Pi let a command run on, and OpenCode has no setting for it.
    const shell = ["claude", "gemini"].includes(type) ? [{ shell: "touch slept; sleep 600" }] : [];
    // Codex has a timeout only for a reply that has begun.
    const quietPiece = type === "codex" ? 3 : 0;
    let isQuiet = false;
    const script = replyInOrder(
      ...shell,
      slowCall("medlar"),
      { text: "Never sent.", pace: async (piece) => (isQuiet = piece === quietPiece) && never() },
      { text: "Done." },
    );
    // OpenCode offers a server's tools only once it has connected, and does not wait for that.
    const lacksTool = ({ tools }) => type === "opencode" && !tools.includes("coppice_ripens");
    const whenOffered = (request) => (lacksTool(request) ? { shell: "sleep 0.2" } : script());
    const mine = await scriptedAgent(type, whenOffered, harness.entry);
    // Gemini CLI and Pi give an MCP server only as long to start. Claude Code waits at least 10 s for a reply.
    const limits = { time: 90_000, tool: harness.tools ? 10_000 : 2000, reply: 10_000 };
    const { result } = await mine.run("Wait for the fruit", { limits, mcp: { coppice: SLOW_SERVER } });

    expect(existsSync(join(mine.mounts.cwd.source, "medlar.started"))).toBe(true);
    const afterTools = mine.requests.filter((request) => !lacksTool(request)).slice(1, shell.length + 2);
    for (const { lastToolResult } of afterTools) expect(lastToolResult).toMatch(/time(d )?out/i);
    expect(isQuiet).toBe(true);
    // Pi does not send the request again.
    const gaveUp = { kind: "failed", log: expect.stringContaining("timed out") };
    expect(result).toMatchObject(type === "pi" ? gaveUp : { kind: "done", summary: "Done." });
  });

  test("defaults: the manual has the model and the effort of its requests, for each API", async () => {
    const requests = [(await first()).requests[0]];
    for (const api of driver.apis.slice(1)) {
      const mine = await scriptedAgent(type, () => ({ text: "Hello." }), { ...harness.entry, api });
      await mine.run("Hello");
      requests.push(mine.requests[0]);
    }
    const measured = requests.map((one) => ({ api: one.api, model: one.model, effort: readEffort(one) }));
    expect(readDefaults(driver.title)).toEqual(measured);
  });

  test.for(LACKING[type] ?? [])(
    "effort: $effort, which $model lacks, fails the run before any request",
    async (entry) => {
      const mine = await scriptedAgent(type, () => ({ text: "Hello." }), { ...harness.entry, ...entry });
      const { result } = await mine.run("Hello");
      expect(result).toMatchObject({ kind: "failed", reason: expect.stringContaining(entry.model) });
      expect(result.reason).toMatch(/`effort` in its entry in server.yml/);
      expect(mine.served).toEqual([]);
    },
  );
}
