import { expect } from "vitest";
import { parseRole } from "../../src/config/schema/roles.ts";
import { test } from "../support/fixtures.js";
import { callRefusedTool, callTool } from "../support/agent-tools.js";

const file = (head, prompt = "Be sceptical.") => `---\n${head}\n---\n${prompt}\n`;
const INVALID_YAML = "description: Use it when: tests fail";

test.for([
  ["a string", "tools: Read, Grep", ["Read", "Grep"]],
  ["a list", "tools:\n  - Read\n\n  - Grep", ["Read", "Grep"]],
  ["a list with no indent", "tools:\n- Read\n# - Bash\n- Grep", ["Read", "Grep"]],
  ["a list on one line", 'tools: ["Read", Grep]', ["Read", "Grep"]],
  ["followed by a comment", "tools: Read # never Write", ["Read"]],
  ["with patterns", "tools: Bash(git diff:*), mcp__docs__*", ["Bash", "mcp__docs__*"]],
  ["an empty list", "tools: []", []],
  ["left empty", "tools:", undefined],
  ["a star", "tools: *", undefined],
  ["a quoted star", 'tools: "*"', undefined],
  ["less those disallowed", "tools: Read, Write, Task\ndisallowedTools: Write, Agent", ["Read"]],
  ["less Coppice's server", "tools: Read, Task\ndisallowedTools: mcp__coppice", ["Read"]],
  ["less an MCP server", "tools: mcp__a, mcp__b__*\ndisallowedTools: mcp__b__delete", ["mcp__a"]],
  [
    "the usual ones, less those disallowed",
    "disallowedTools: [Bash(rm *), Edit, Write, NotebookEdit, Web*]",
    ["Read", "Glob", "Grep", "Skill", "Agent"],
  ],
])("a role's tools may be %s, also beside a description that is no YAML", ([, line, tools]) => {
  const text = `\uFEFF${file(`name: "critic"\n${INVALID_YAML}\n${String(line)}\nmodel: inherit`)}`.replaceAll(
    "\n",
    "\r\n",
  );
  expect(parseRole(text)).toEqual({
    name: "critic",
    description: "Use it when: tests fail",
    tools,
    prompt: "Be sceptical.",
  });
});

test("a description may span lines, and a file with no front matter or no name is no role", () => {
  expect(parseRole(file("name: a\ndescription: >\n  One\n  two\n\n  three")).description).toBe(
    "One two\nthree",
  );
  expect(parseRole("# Our agents\n\n---\nname: a\n---\n")).toBeUndefined();
  expect(parseRole(file(INVALID_YAML))).toBeUndefined();
});

test("a role gives its prompt, model and tools, and a child has no tool that its parent lacks", async ({
  newRepo,
}) => {
  const repo = await newRepo({
    files: {
      ".claude/agents/README.md": "Our roles.",
      ".claude/agents/lead.md": file(`name: lead\n${INVALID_YAML}\nmodel: big\ntools: Read, Task`),
      ".claude/agents/team/coder.md": file("name: coder\nmodel: opus\ntools: [Read, Write]", "Write code."),
    },
  });
  const issue = await repo.labelIssue("Review it");
  const parent = await issue.turn();
  expect(await callTool(parent, "list_agents")).toContain("Roles:\n- lead: Use it when: tests fail\n- coder");
  expect(await callRefusedTool(parent, "delegate", { task: "Look", role: "led" })).toContain(
    "There are: `lead`, `coder`.",
  );
  await callTool(parent, "delegate", { task: "Look", role: "lead" });

  const lead = await issue.turn("b");
  expect(lead.model).toBe("big");
  expect(lead.prompt).toMatch(/Your role: lead\s+Be sceptical\./);
  expect((await lead.attempt("touch a")).stderr).toContain("Read-only file system");
  await callTool(lead, "delegate", { task: "Fix it", role: "coder" });

  const coder = await issue.turn("c");
  expect(coder.model, "a Claude model is not for another harness").toBeFalsy();
  expect(coder.prompt).toMatch(/Write code\.[^]*or their like: Read\n/);
  expect((await coder.attempt("touch a")).stderr).toContain("Read-only file system");
  expect(await callRefusedTool(coder, "delegate", { task: "More" })).toContain("There is no tool delegate");
});
