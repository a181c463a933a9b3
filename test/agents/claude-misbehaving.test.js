import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { folder, makeMounts, processesWith, serve } from "../sandbox/fixtures.js";
import { agent, KEY } from "./fixtures.js";

const ID = "0b0e5c1e-8f0a-4c57-9d58-0f6f6d0a7a11";

/** A stand-in for Claude Code, for what the real one cannot be made to do. It starts as the real one does. */
async function standIn(behaviour, env = { ANTHROPIC_API_KEY: KEY }, settings = {}) {
  const source = `#!/usr/bin/env node
    const say = (line) => console.log(JSON.stringify(line));
    const result = (rest) => say({ type: "result", subtype: "success", is_error: false, ...rest });
    require("readline").createInterface({ input: process.stdin }).once("line", (line) => {
      say({ type: "system", subtype: "init", session_id: "${ID}" });
      say(JSON.parse(line));
      ${behaviour}
    });`;
  const program = join(folder({ claude: source }), "claude");
  const { url } = await serve();
  const entry = { type: "claude", command: [program] };
  return { ...(await agent(entry, { ANTHROPIC_BASE_URL: url, ...env }, settings)), program };
}

test("a Claude Code that prints its result and never exits is ended, and its result counts", async () => {
  const claude = await standIn('result({ result: "Done." }); setInterval(() => {}, 1000)');
  expect(await claude.run("Go")).toMatchObject({ result: { kind: "done", summary: "Done." } });
  expect(processesWith(claude.program)).toEqual([]);
});

test("a Claude Code that exits 0 on an error of the API has failed", async () => {
  const claude = await standIn('result({ is_error: true, api_error_status: 529, result: "Overloaded" })');
  expect((await claude.run("Go")).result).toEqual({
    kind: "failed",
    reason: expect.stringMatching(/529.*later/),
    log: "Overloaded",
  });
});

test("a Claude Code that exits 0 with no result has failed, and keeps its conversation", async () => {
  const claude = await standIn('console.log("not JSON"); say({ type: "new" }); process.exit()');
  expect(await claude.run("Go")).toEqual({
    result: { kind: "failed", reason: expect.stringContaining("no result"), log: "not JSON" },
    conversation: { id: ID, reportedCost: 0 },
    refusedHosts: [],
  });
});

test("a Claude Code that ignores the interrupt at its time limit is killed", async () => {
  const claude = await standIn("setInterval(() => {}, 1000)");
  const { result } = await claude.run("Go", { limits: { time: 200 } });
  expect(result).toMatchObject({ kind: "failed", reason: expect.stringContaining("time limit of 0.2 s") });
  expect(processesWith(claude.program)).toEqual([]);
});

test("permissions are skipped only in the sandbox", async () => {
  const flags = async (kind) => {
    const claude = await standIn('result({ result: process.argv.join(" ") })', undefined, { kind });
    return (await claude.run("Go")).result.summary;
  };
  expect(await flags("bubblewrap")).toContain("--dangerously-skip-permissions");
  expect(await flags("none")).toMatch(/^(?!.*dangerously).*--permission-mode=acceptEdits/);
});

test.for(["bubblewrap", "none"])(
  "with sandbox %s, it saves its conversation and finds skills, and its settings are deleted",
  async (kind) => {
    const claude = await standIn(
      `const fs = require("fs"), own = process.env.CLAUDE_CONFIG_DIR;
     fs.writeFileSync(own + "/projects/said.jsonl", "");
     fs.writeFileSync(own + "/settings.json", "{}");
     result({ result: fs.readFileSync(own + "/skills/graft/SKILL.md", "utf8") })`,
      undefined,
      { kind },
    );
    const { result } = await claude.run("Go", {
      mounts: makeMounts({ ".claude/skills/graft/SKILL.md": "Cut." }),
    });
    expect(result).toEqual({ kind: "done", summary: "Cut." });
    expect(readdirSync(claude.conversationFolder)).toEqual(["said.jsonl"]);
  },
);

test("with no key in the given environment, the run fails and names the variable", async () => {
  vi.stubEnv("ANTHROPIC_API_KEY", "not to be read");
  onTestFinished(() => vi.unstubAllEnvs());
  const run = (await standIn('result({ result: "Done." })', {})).start("Go");
  expect((await run.outcome).result).toMatchObject({
    kind: "failed",
    reason: expect.stringContaining("`ANTHROPIC_API_KEY`"),
  });
  expect(run.steer("Hello?")).toBe(false);
});

test("a request for permission that Claude Code cancels is cancelled, and its others stay open", async () => {
  const claude = await standIn(`
    const request = { subtype: "can_use_tool", tool_name: "Bash", input: { command: "ls" } };
    for (const request_id of ["kept", "taken"]) say({ type: "control_request", request_id, request });
    say({ type: "control_cancel_request", request_id: "taken" });`);
  const signals = [];
  claude.start("Go", { askPermission: (_request, signal) => new Promise(() => signals.push(signal)) });
  await expect.poll(() => signals.map(({ aborted }) => aborted)).toEqual([false, true]);
});
