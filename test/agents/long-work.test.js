import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { getAgentLimits } from "../../src/agents/limits.ts";
import { serveTools } from "../../src/agents/tools/server.ts";
import { serverSchema } from "../../src/config/schema/server.ts";
import { Activity } from "../../src/sandbox/activity.ts";
import { folder, makeMounts } from "../sandbox/fixtures.js";
import { agent, KEY, pinnedProgram, scriptedAgent } from "./fixtures.js";

const MINUTE = 60_000;

test.for([
  [{}, 30],
  [{ verify: "2h" }, 120],
  [{ setup: "45m" }, 45],
  [{ setup: "1m", verify: "1m" }, 10],
])("with the limits %j, a tool may take %i minutes", ([limits, minutes]) => {
  expect(getAgentLimits(serverSchema.parse({ limits }).limits).tool).toBe(minutes * MINUTE);
});

test("an open tool excuses silence up to its limit, and a wait for Coppice for as long as it takes", async () => {
  let now = 0;
  const activity = new Activity(() => now);
  const silenceAfter = (time) => ((now += time), activity.getSilence(30));
  expect(silenceAfter(5)).toBe(5);
  activity.startTool("one");
  activity.startTool("two");
  activity.endTool("one");
  expect(silenceAfter(45)).toBe(15);
  activity.endTool("two");
  expect(silenceAfter(5)).toBe(5);

  const failing = activity.waitFor(Promise.reject(new Error("No answer")));
  expect(silenceAfter(1000)).toBe(0);
  await expect(failing).rejects.toThrow("No answer");
  expect(silenceAfter(5)).toBe(5);
});

test("a harness that hangs in a tool is ended", async () => {
  const call = { type: "assistant", message: { content: [{ type: "tool_use", name: "Bash", input: {} }] } };
  const program = join(folder({ claude: `#!/bin/sh\necho '${JSON.stringify(call)}'; sleep 600` }), "claude");
  const claude = await agent({ type: "claude", command: [program] }, { ANTHROPIC_API_KEY: KEY });
  let now = 0;
  const limits = getAgentLimits(serverSchema.parse({}).limits);
  const run = claude.start("Go", { limits, activity: new Activity(() => now) });
  await expect.poll(() => run.events).toContainEqual(expect.objectContaining({ type: "tool" }));
  now += 45 * MINUTE;
  expect((await run.outcome).result.reason).toMatch(/seemed to hang/);
});

test("a `command` harness that waits in a tool of Coppice's is not ended", async () => {
  let now = 0;
  const activity = new Activity(() => now);
  const { mock } = vi.spyOn(activity, "getSilence");
  async function call() {
    now += 45 * MINUTE;
    const checks = mock.calls.length;
    await expect.poll(() => mock.calls.length).toBeGreaterThan(checks);
    return { reply: "Ripe." };
  }
  const source = folder();
  const tools = [{ name: "ripen", description: "Takes long", input: z.object({}), call }];
  const server = await serveTools(source, tools, (text) => text, activity);
  onTestFinished(() => server.close());
  const mine = await agent({ type: "command", command: ["sh", "-c", "/context/tools ripen"] });
  const mounts = { ...makeMounts(), extra: [{ source, target: "/context" }] };
  const limits = getAgentLimits(serverSchema.parse({}).limits);
  const { result } = await mine.run("Go", { mounts, limits, activity });
  expect(result).toEqual({ kind: "done", summary: "Ripe." });
});

test("Claude Code's shell may run as long as the checks, by default and at most", async () => {
  const claude = await scriptedAgent("claude", () => ({ text: "Hello." }));
  await claude.run("Hello", { limits: getAgentLimits(serverSchema.parse({}).limits) });
  // It tells the model both timeouts, in milliseconds.
  const bash = JSON.stringify(claude.requests[0].body.tools.find(({ name }) => name === "Bash"));
  expect(new Set(bash.match(/\b\d{6,7}(?!\d)/g))).toEqual(new Set([String(30 * MINUTE)]));
});

/** The pinned Claude Code, which refuses these options in the words of 2.1.252. */
function olderClaude(options) {
  const source = `#!/bin/sh
    for one; do case $one in ${options.map((option) => `${option}*`).join("|")})
      echo "error: unknown option '$one'" >&2; exit 1;;
    esac; done
    exec '${pinnedProgram("claude")}' "$@"`;
  const command = [join(folder({ claude: source }), "claude")];
  const mounts = [join(pinnedProgram("claude"), "../..")];
  return scriptedAgent("claude", () => ({ text: "Hello." }), { command, mounts });
}

test("an older Claude Code starts and resumes without the options that it does not need", async () => {
  const claude = await olderClaude(["--system-prompt-snapshot", "--allow-account-switch"]);
  const { conversation } = await claude.run("The password is plum");
  expect((await claude.run("Go on", { conversation })).result).toEqual({ kind: "done", summary: "Hello." });
  expect(claude.requests.map(({ lastUserText }) => lastUserText)).toEqual(["The password is plum", "Go on"]);
  expect(claude.requests[1].text).toContain("The password is plum");
});

test("a Claude Code that lacks an option which Coppice needs fails, and says how to update it", async () => {
  const claude = await olderClaude(["--setting-sources"]);
  expect((await claude.run("Hello")).result.reason).toMatch(/`--setting-sources`.*too old.*`npm install/);
  expect(claude.requests).toEqual([]);
});

test("a command gets the effort in a variable", async () => {
  const mine = await agent({ type: "command", command: ["printenv", "COPPICE_EFFORT"], effort: " Deep" });
  expect((await mine.run("Go")).result).toEqual({ kind: "done", summary: "deep" });
});

test.for([
  ["claude", "minimal"],
  ["codex", "hihg"],
  ["gemini", "max"],
  ["pi", "none"],
  ["opencode", "very high"],
  ["opencode", 3],
])("for %s, the effort %j is a mistake in server.yml", ([type, effort]) => {
  const { error } = serverSchema.safeParse({ harnesses: { mine: { type, effort } } });
  expect(error.issues.map(({ path }) => path.join("."))).toEqual(["harnesses.mine.effort"]);
});
