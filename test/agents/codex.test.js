import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { expect, onTestFinished, test } from "vitest";
import { startModel } from "../../demo/model/start.ts";
import { getFilesRead } from "../../src/agents/drivers/codex/read-only-commands.ts";
import { buildConfig } from "../../src/agents/drivers/codex/settings.ts";
import { folder, makeMounts } from "../sandbox/fixtures.js";
import { agent, replyInOrder, KEY, pinnedProgram, scriptedAgent } from "./fixtures.js";

const thenDone = (...replies) => replyInOrder(...replies, { text: "Done." });

const isChild = ({ headers }) => "x-openai-subagent" in headers;
const read = (where, path) => readFileSync(join(where.cwd.source, path), "utf8");

function denyingSecrets() {
  const asked = [];
  async function askPermission(request) {
    asked.push(request);
    return request.detail.includes("secret")
      ? { allowed: false, reason: "Leave that be." }
      : { allowed: true };
  }
  return { asked, askPermission };
}

/** As on another worker: a new worktree, a new home and a copy of the conversation. */
function onAnotherWorker({ conversationFolder }) {
  const copy = folder();
  cpSync(conversationFolder, copy, { recursive: true });
  return { mounts: makeMounts(), conversationFolder: copy };
}

const PING_SERVER = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "ping", version: "1" } },
    "tools/list": { tools: [{ name: "ping", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }] },
    "tools/call": { content: [{ type: "text", text: "pong " + params?.arguments?.word }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "Unknown" } }) }));
})`;
const server = (...command) => ({ command, env: {}, mounts: [], hosts: [] });

test("the default model works through JavaScript, and its sub-agents are children that need permission too", async () => {
  const spawn = (task_name) => ({
    tool: "collaboration.spawn_agent",
    input: { task_name, message: `Be the ${task_name}`, fork_turns: "none" },
  });
  const commit =
    "git init -q && git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m Sown";
  const parent = thenDone(
    {
      tool: "exec",
      input: `text((await tools.exec_command({ cmd: "${commit} && git log" })).output.length > 0)`,
    },
    spawn("idler"),
    spawn("scout"),
    { tool: "collaboration.wait_agent", input: {} },
  );
  const scout = thenDone({ shell: "echo $((6 * 7))" }, { text: "Scouted." });
  const codex = await scriptedAgent("codex", (request) => {
    if (!isChild(request)) return parent();
    return request.text.includes("Be the scout") ? scout() : new Promise(() => {});
  });
  const { asked, askPermission } = denyingSecrets();
  const run = codex.start("Delegate", {
    askPermission,
    brief: { text: "Always mulch.", decisions: "" },
  });

  expect((await run.outcome).result).toEqual({ kind: "done", summary: "Done." });
  const [first] = codex.requests;
  expect(first.text).toContain("Always mulch.");
  expect(first.tools).toContain("exec");
  expect(first.tools.filter((name) => /exec_command|user_input/.test(name))).toEqual([]);
  expect(run.events).toContainEqual({
    type: "tool-result",
    text: expect.stringContaining("Sown"),
    failed: false,
  });
  expect(asked.map(({ detail }) => detail)).toEqual([`${commit} && git log`, "echo $((6 * 7))"]);

  const getEvents = (name) => {
    const { id } = run.events.find((event) => event.type === "child" && event.name === name);
    return run.events.filter((event) => event.child === id || event.id === id);
  };
  expect(getEvents("scout")).toContainEqual(
    expect.objectContaining({ status: "running", model: first.model }),
  );
  expect(getEvents("scout").slice(-4)).toMatchObject([
    { type: "tool", name: "shell", detail: "echo $((6 * 7))" },
    { type: "tool-result", text: "42\n" },
    { type: "text", text: "Scouted." },
    { type: "child", status: "done" },
  ]);
  expect(getEvents("idler").at(-1)).toMatchObject({ type: "child", status: "failed" });
});

test("an older model has its tools directly, and asks for all but reading and editing the worktree", async () => {
  const ping = (name, word) => ({ mcp: { server: name, tool: "ping", input: { word } } });
  const parent = thenDone(
    { tool: "multi_agent_v1.spawn_agent", input: { message: "Count the bees" } },
    { shell: "sed -n '1,5p' notes.txt | head -n 1" },
    { write: { path: "new.txt", content: "new\n" } },
    ping("coppice", "one"),
    ping("my-app", "two"),
    ping("my-app", "secret"),
    { shell: "cat out/secret" },
    { write: { path: "out/planted", content: "secret\n" } },
    { tool: "exec_command", input: { cmd: "sh", tty: true } },
  );
  const script = (request) => (isChild(request) ? new Promise(() => {}) : parent());
  const codex = await scriptedAgent("codex", script, { model: "gpt-5.5" });
  const where = makeMounts({ "notes.txt": "Sow in spring.\n" });
  symlinkSync(where.home.target, join(where.cwd.source, "out"));
  const { asked, askPermission } = denyingSecrets();
  const pinger = server("node", "-e", PING_SERVER);
  const mcp = { coppice: pinger, "my-app": pinger, broken: server("false") };
  const run = codex.start("Look around", { askPermission, mounts: where, mcp });

  expect((await run.outcome).result.kind).toBe("done");
  expect(asked).toEqual([
    { tool: "mcp__my-app__ping", detail: '{"word":"two"}' },
    { tool: "mcp__my-app__ping", detail: '{"word":"secret"}' },
    { tool: "shell", detail: "cat out/secret" },
    { tool: "apply_patch", detail: "add /workspace/out/planted\nsecret\n" },
  ]);
  const { text, tools, lastToolResult } = codex.requests.findLast((request) => !isChild(request));
  expect(lastToolResult).toContain("TTY execution is disabled");
  expect(text).toMatch(/Sow in spring.*pong one.*pong two.*Leave that be/s);
  expect(text).not.toContain("pong secret");
  expect(tools).toContain("mcp__coppice.ping");
  expect(tools).not.toContain("web_search");
  expect(read(where, "new.txt")).toBe("new\n");
  expect(existsSync(join(where.home.source, "planted"))).toBe(false);
  expect(run.events).toContainEqual({ type: "notice", text: expect.stringContaining("broken") });
  expect(run.events).toContainEqual(
    expect.objectContaining({ type: "child", name: "Count the bees", model: "gpt-5.5" }),
  );
});

test("a fork of a fork knows both earlier runs, and gets steering that arrives before its turn or as the turn ends", async () => {
  let third;
  const codex = await scriptedAgent("codex", ({ lastUserText }) => ({ text: `Heard: ${lastUserText}` }));
  const first = await codex.run("Plant apples");
  const next = onAnotherWorker(codex);
  const second = await codex.run("Plant beech", { ...next, conversation: first.conversation, fork: true });

  const last = onAnotherWorker(next);
  const steered = [];
  const onEvent = ({ text }) => text?.endsWith("Early words") && steered.push(third.steer("Late words"));
  third = codex.start("Plant cherry", { ...last, conversation: second.conversation, fork: true, onEvent });
  steered.push(third.steer("Early words"));
  const { result, conversation } = await third.outcome;

  expect([...steered, third.steer("Too late")]).toEqual([true, true, false]);
  expect(result).toEqual({ kind: "done", summary: "Heard: Late words" });
  expect(codex.requests.at(-1).text).toMatch(
    /Heard: Plant apples.*Heard: Plant beech.*Plant cherry.*Early words/s,
  );
  const kept = readdirSync(last.conversationFolder, { recursive: true, withFileTypes: true });
  expect(kept.flatMap((entry) => (entry.isDirectory() ? [] : entry.name)).toSorted()).toEqual(
    [first.conversation, second.conversation, conversation].map(({ id }) =>
      expect.stringContaining(`${id}.jsonl`),
    ),
  );
});

test("on a ChatGPT login with no sandbox, a refused run fails, and then resumes in its new folder", async () => {
  const script = thenDone({ status: 400, error: "Too many pears." }, { shell: "pwd > here" });
  const model = await startModel({ key: KEY, script });
  onTestFinished(() => model.close());
  const tokens = { access_token: KEY, refresh_token: "unused", account_id: "orchard" };
  const login = join(folder({ "auth.json": JSON.stringify({ tokens }) }), "auth.json");
  const entry = {
    type: "codex",
    command: [pinnedProgram("codex")],
    accounts: { plus: { login, url: model.url } },
  };
  const codex = await agent(entry, {}, { kind: "none" });

  const { result, conversation } = await codex.run("Get ready");
  expect(result).toMatchObject({ kind: "failed", log: expect.stringContaining("Too many pears.") });
  expect(model.requests).toMatchObject([{ headers: { "chatgpt-account-id": "orchard" } }]);

  const moved = onAnotherWorker(codex);
  const outcome = await codex.run("Where are you?", { ...moved, conversation });
  expect(outcome).toMatchObject({ result: { kind: "done" }, conversation: { id: conversation.id } });
  expect(model.requests.at(-1).text).toContain("Get ready");
  expect(read(moved.mounts, "here")).toBe(`${moved.mounts.cwd.source}\n`);
  expect(readdirSync(codex.mounts.cwd.source)).toEqual([]);
  expect(codex.charges.map(({ price }) => price)).toEqual(["subscription", "subscription"]);
});

test("a program that is not an app server fails with its output, or is stopped while it hangs", async () => {
  const program = (script) =>
    agent({ type: "codex", command: ["sh", "-c", script] }, { OPENAI_API_KEY: KEY });
  const { result } = await (await program("echo no such command; exit 2")).run("Hello");
  expect(result).toMatchObject({ reason: expect.stringContaining("code 2"), log: "no such command\n" });

  const hanging = await program("touch up; sleep 600");
  const run = hanging.start("Hello");
  await expect.poll(() => readdirSync(hanging.mounts.cwd.source)).toEqual(["up"]);
  run.stop();
  expect(await run.outcome).toEqual({
    result: { kind: "stopped" },
    conversation: undefined,
    refusedHosts: [],
  });
});

const wrapped = (script) => `/bin/sh -c '${script.replaceAll("'", `'"'"'`)}'`;

test.for([
  ["cat a 'b c'", ["a", "b c"]],
  [`nl -ba src/a.ts | sed -n '10,$p' && ls`, ["src/a.ts"]],
  [`rg -n "one|two" --glob '*.ts' /etc`, ["one|two", "*.ts", "/etc"]],
])("%s only reads", ([script, files]) => {
  expect(getFilesRead(wrapped(script))).toEqual(expect.arrayContaining(files));
});

test.for([
  "cat a > b",
  "cat a; rm a",
  "cat a\nrm a",
  "cat a & rm a",
  "cat $(rm a)",
  'cat "`rm a`"',
  "cat ~/a",
  "cat *",
  "./cat a",
  "PATH=. cat a",
  "rg --pre=sh a",
  "rg -L a",
  "grep -f/etc/passwd a",
  "sed -n '1e rm a' a",
  "sed -n 1p -i a",
])("%j needs permission", (script) => {
  expect(getFilesRead(wrapped(script))).toBeUndefined();
});

test("a shell that the model chose needs permission", () => {
  expect(getFilesRead("./sh -c 'cat a'")).toBeUndefined();
  expect(getFilesRead("/bin/sh -lc 'cat a'")).toBeUndefined();
});

test("an MCP server gets the sandbox's proxy and registry variables", () => {
  const sandbox = { pathInside: ({ target }) => target };
  const turn = {
    sandbox,
    mounts: makeMounts(),
    mcp: { mine: { command: ["npx", "mine"] } },
    limits: { tool: 1000 },
  };
  expect(parse(buildConfig({}, turn)).mcp_servers.mine.env_vars).toEqual(
    expect.arrayContaining(["HTTPS_PROXY", "npm_config_registry", "PIP_INDEX_URL"]),
  );
});
