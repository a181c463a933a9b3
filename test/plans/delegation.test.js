import { afterAll, expect } from "vitest";
import { testWith } from "../support/fixtures.js";
import { startScriptedModel, pinnedHarness } from "../support/model.js";
import { callRefusedTool, callTool } from "../support/agent-tools.js";

let script;
const model = await startScriptedModel((request) => script(request));
afterAll(() => model.close());

const test = testWith({
  config: { concurrency: 1, harnesses: { claude: pinnedHarness("claude"), codex: pinnedHarness("codex") } },
  env: {
    ...model.anthropic,
    ...model.openai,
  },
});
const call = (name, input) => ({ mcp: { server: "coppice", tool: name, input } });

test("with one worker, Claude Code delegates to Codex through MCP, waits, and merges its commits", async ({
  newRepo,
}) => {
  script = ({ api, step, lastUserText }) => {
    if (api === "openai")
      return [{ shell: "echo by codex > child.txt" }, { text: "I wrote child.txt." }][step];
    const merge = /git merge \w{40}/.exec(lastUserText)?.[0];
    if (merge)
      return [{ shell: `${merge} && cp child.txt parent.txt` }, { text: "Merged the child's work." }][step];
    return [
      call("delegate", { task: "Write child.txt", harness: "codex", model: "gpt-5.5" }),
      call("wait", {}),
      { text: "Waiting." },
    ][step];
  };
  const repo = await newRepo({ config: { harness: "claude", concurrency: 1 } });
  const issue = await repo.labelIssue("Share the work");
  const pull = await issue.pull();

  expect(model.requests.map(({ api, model: name }) => (api === "openai" ? name : "claude")).join()).toBe(
    "claude,claude,claude,gpt-5.5,gpt-5.5,claude,claude",
  );
  expect(model.requests[5].lastUserText).toMatch(
    /Thread 1-b \(Write child\.txt\): finished\s+I wrote child\.txt\./,
  );
  expect(JSON.stringify(model.requests[5].body.messages)).toContain("Delegated as thread 1-b");
  expect([await pull.file("child.txt"), await pull.file("parent.txt")]).toEqual(["by codex\n", "by codex\n"]);
  expect(await repo.pulls()).toHaveLength(1);
  const status = await issue.reaches("in-review");
  expect(status).toMatch(/Thread `1-b`: settled\.\*\* It gave its result to[^]*Delegated by \| `1-a`/);
});

test("children start from the parent's unsaved files, have no more rights, and report together", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { delegation: { depth: 1 } } });
  const issue = await repo.labelIssue("Two helpers");
  const parent = await issue.turn();
  await parent.sh("echo draft > notes.txt");
  for (const task of ["Extend the notes", "Fail"]) await callTool(parent, "delegate", { task });
  await parent.finish("I go on later.");
  const pull = await issue.pull();

  const first = await issue.turn("b");
  expect(await callRefusedTool(first, "delegate", { task: "Deeper" })).toContain("may go 1 deep");
  expect(await callRefusedTool(first, "settle_thread", { thread: "1-c" })).toContain(
    "not one that you delegated",
  );
  await first.does("echo extended >> notes.txt", "Extended them.");
  await (await issue.turn("c")).finish("No luck.", 1);
  expect(await issue.reply()).toContain("Thread `1-c` failed");

  const woken = await issue.turn("a");
  expect(woken.prompt).toMatch(/Thread 1-b \(Extend the notes\): finished[^]*Thread 1-c \(Fail\): failed/);
  await woken.does(/`(git add .*?)`/.exec(woken.prompt)[1]);
  await expect.poll(() => pull.file("notes.txt")).toBe("draft\nextended\n");
  await pull.merge();
  await issue.reaches("settled", "1-c");
});
