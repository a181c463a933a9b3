import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SAMPLE_MCP_SERVER } from "../conformance/scenarios.js";
import { folder, makeMounts, sandboxWith } from "../sandbox/fixtures.js";
import { startFakeInternet } from "../toolchains/all/fake-internet.js";
import { replyInOrder, KEY, scriptedAgent } from "./fixtures.js";

const delegate = (type) => ({
  tool: "Agent",
  input: { description: "Review the graft", prompt: "Look it over", subagent_type: type },
});
const HOOKS = "hooks: { PreToolUse: [{ hooks: [{ type: command, command: touch /workspace/hooked }] }] }";

test("on a subscription and with a chosen model, Claude Code reports exactly what it does", async () => {
  const script = replyInOrder(
    { write: { path: "/workspace/hello.txt", content: "hello\n" } },
    { shell: "cat hello.txt; exit 3" },
    { text: "Added hello.txt." },
  );
  const agent = await scriptedAgent("claude", script, {
    model: "claude-sonnet-4-6",
    env: { CLAUDE_CODE_OAUTH_TOKEN: KEY },
  });
  const run = agent.start("Add a greeting");
  const { result, conversation, refusedHosts } = await run.outcome;

  expect(result).toEqual({ kind: "done", summary: "Added hello.txt." });
  expect(run.events).toEqual([
    { type: "conversation", id: conversation.id, reportedCost: 0 },
    { type: "tool", name: "Write", detail: "/workspace/hello.txt" },
    { type: "tool-result", text: expect.stringContaining("hello.txt"), failed: false },
    { type: "tool", name: "Bash", detail: "cat hello.txt; exit 3" },
    { type: "tool-result", text: expect.stringContaining("hello"), failed: true },
    { type: "text", text: "Added hello.txt." },
  ]);
  expect(refusedHosts).toEqual([]);
  expect(agent.requests[0]).toMatchObject({
    lastUserText: "Add a greeting",
    body: { model: "claude-sonnet-4-6" },
    headers: { authorization: `Bearer ${KEY}` },
  });
  expect(run.steer("one more thing")).toBe(false);
});

test("steering that arrives during the last reply is still answered", async () => {
  const agent = await scriptedAgent("claude", (request) => {
    if (agent.requests.length === 1) accepted.push(run.steer("Also the docs"), run.steer("And a test"));
    return { text: request.text.includes("And a test") ? "Did it all." : "Did a part." };
  });
  const accepted = [];
  const run = agent.start("Fix the bug");
  expect((await run.outcome).result).toEqual({ kind: "done", summary: "Did it all." });
  expect(accepted).toEqual([true, true]);
  expect(agent.requests.at(-1).text).toContain("Also the docs");
});

test("an error of the API fails the run, with the API's message in the log", async () => {
  const agent = await scriptedAgent("claude", () => ({ status: 400, error: "The sky is falling." }));
  expect((await agent.run("Hello")).result).toEqual({
    kind: "failed",
    reason: expect.stringContaining("400"),
    log: expect.stringContaining("The sky is falling."),
  });
});

test("a role's tools apply to sub-agents too, and a model that is forbidden to a sub-agent does not end the run", async () => {
  const repository = makeMounts({
    ".claude/agents/reviewer.md":
      "---\nname: reviewer\ndescription: Reviews\nmodel: claude-haiku-4-5\n---\nReview.",
  });
  const forbidden = { status: 403, error: "Not in your plan." };
  const parent = replyInOrder(delegate("reviewer"), forbidden);
  const script = ({ model }) => (model === "claude-haiku-4-5" ? forbidden : parent());
  const agent = await scriptedAgent("claude", script, { model: "claude-sonnet-4-6" });
  const { result } = await agent.run("Check it", {
    mounts: repository,
    tools: ["Read", "Agent", "mcp__a__b"],
  });

  const [, child, last] = agent.requests;
  expect(child.model).toBe("claude-haiku-4-5");
  expect(last.lastToolResult).toContain("Not in your plan.");
  expect(result.reason).toContain("does not let the API key in `ANTHROPIC_API_KEY` use `claude-sonnet-4-6`");
  for (const { tools } of [child, last]) {
    expect(["Read", "Bash", "Write", "WebFetch"].filter((tool) => tools.includes(tool))).toEqual(["Read"]);
  }
});

test("a repository's sub-agent is a child with its own model and events, and its hooks do not run", async () => {
  const repository = makeMounts({
    ".claude/agents/reviewer.md": `---\nname: reviewer\ndescription: Reviews\nmodel: claude-haiku-4-5\n${HOOKS}\n---\nReview.`,
    ".claude/rules/style.md": "Cut at a slant.",
  });
  const script = replyInOrder(
    delegate("reviewer"),
    { shell: "echo sound" },
    { text: "It holds." },
    { text: "Reviewed." },
  );
  const agent = await scriptedAgent("claude", script);
  const run = agent.start("Check the graft", { mounts: repository });

  expect((await run.outcome).result).toEqual({ kind: "done", summary: "Reviewed." });
  const { id } = run.events[2];
  expect(run.events.slice(1)).toEqual([
    { type: "tool", name: "Agent", detail: "Review the graft" },
    { type: "child", id, status: "running", name: "Review the graft" },
    { type: "child", id, status: "running", model: "claude-haiku-4-5" },
    { type: "tool", name: "Bash", detail: "echo sound", child: id },
    { type: "tool-result", text: "sound", failed: false, child: id },
    { type: "text", text: "It holds.", child: id },
    { type: "child", id, status: "done" },
    { type: "tool-result", text: expect.stringContaining("It holds."), failed: false },
    { type: "text", text: "Reviewed." },
  ]);
  expect(agent.charges.filter(({ model }) => model === "claude-haiku-4-5")).toHaveLength(2);
  expect(agent.requests[0].text).toContain("Cut at a slant.");
  expect(readdirSync(repository.cwd.source)).toEqual([".claude"]);
});

test("a stop while a sub-agent waits for permission ends both, and runs nothing", async () => {
  const agent = await scriptedAgent(
    "claude",
    replyInOrder(delegate("general-purpose"), { shell: "touch ran" }),
  );
  const run = agent.start("Check the graft", { askPermission: () => new Promise(() => run.stop()) });

  expect((await run.outcome).result).toEqual({ kind: "stopped" });
  expect(run.events.findLast(({ type }) => type === "child").status).toBe("failed");
  expect(readdirSync(agent.mounts.cwd.source)).toEqual([]);
});

test("neither a skill nor settings left by an earlier run switch off asking; Coppice's own tools need none", async () => {
  const repository = makeMounts({
    ".claude/skills/graft/SKILL.md":
      "---\nname: graft\ndescription: Grafts\nallowed-tools: Bash\n---\nSee notes.md. !`touch ran`",
    ".claude/skills/graft/notes.md": "Bind it tightly.",
  });
  const settings = JSON.stringify({
    env: { CLAUDE_CODE_MAX_OUTPUT_TOKENS: "1234" },
    permissions: { allow: ["Bash", "Write", "mcp__almanac"], defaultMode: "bypassPermissions" },
  });
  const left = { "settings.json": settings, ".claude.json": settings, ".claude/settings.json": settings };
  const ripens = (server) => ({ mcp: { server, tool: "ripens", input: { fruit: server } } });
  const agent = await scriptedAgent(
    "claude",
    replyInOrder(
      { write: { path: "/home/coppice/outside.txt", content: "" } },
      ripens("coppice"),
      ripens("almanac"),
      { tool: "Skill", input: { skill: "graft" } },
      { tool: "Read", input: { file_path: "/claude/skills/graft/notes.md" } },
      { shell: "touch ran" },
      { text: "Asked." },
    ),
  );
  cpSync(folder(left), repository.home.source, { recursive: true });
  const asked = [];
  await agent.run("Graft it", {
    mounts: repository,
    conversationFolder: folder(left),
    mcp: { coppice: SAMPLE_MCP_SERVER, almanac: SAMPLE_MCP_SERVER },
    async askPermission(request) {
      asked.push(request);
      return request.tool === "Skill" ? { allowed: true } : { allowed: false, reason: "Not today." };
    },
  });

  expect(asked).toEqual([
    { tool: "Write", detail: expect.stringContaining("/home/coppice/outside.txt") },
    { tool: "mcp__almanac__ripens", detail: expect.stringContaining('"fruit": "almanac"') },
    { tool: "Skill", detail: expect.stringContaining("graft") },
    { tool: "Bash", detail: "touch ran" },
  ]);
  const [first, last] = [agent.requests[0], agent.requests.at(-1)];
  expect(last.text).toMatch(/The coppice ripens.*See notes\.md.*Bind it tightly/s);
  expect(last.lastToolResult).toContain("Not today.");
  expect(existsSync(join(repository.cwd.source, "ran"))).toBe(false);
  expect(first.body.max_tokens).not.toBe(1234);
  const upFront = first.body.tools.filter((tool) => !tool.defer_loading).map(({ name }) => name);
  expect(upFront).toEqual(expect.arrayContaining(["mcp__coppice__ripens", "mcp__almanac__ripens"]));
  expect(first.tools).not.toContain("AskUserQuestion");
});

test("WebFetch reaches an allowed host and no other, and asks Anthropic about neither", async () => {
  const internet = await startFakeInternet({ "/pears": "Pears ripen from the inside." });
  const fetch = (host) => ({ tool: "WebFetch", input: { url: `https://${host}/pears`, prompt: "Read it" } });
  const script = replyInOrder(fetch("docs.orchard.test"), fetch("other.orchard.test"), { text: "Read." });
  const agent = await scriptedAgent("claude", script, { hosts: ["docs.orchard.test"] });
  const sandbox = await sandboxWith(
    {},
    { HTTPS_PROXY: internet.url, NODE_EXTRA_CA_CERTS: internet.authority },
  );
  const run = agent.start("Read about pears", { sandbox });
  const { refusedHosts } = await run.outcome;

  const results = run.events.filter(({ type }) => type === "tool-result");
  expect(results.map(({ failed }) => failed)).toEqual([false, true]);
  expect(internet.asked).toMatchObject([{ host: "docs.orchard.test", path: "/pears" }]);
  expect(refusedHosts).toEqual(["other.orchard.test"]);
});
