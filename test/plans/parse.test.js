import { expect, test } from "vitest";
import { parseDependencies } from "../../src/threads/plans/dependencies.ts";
import { parsePlan } from "../../src/threads/plans/parse.ts";
import { planBlock } from "../support/agent-tools.js";
import { labelled, task } from "./plan-simulation.js";

const YAML = "tasks:\n  - id: one\n    do: Write it.\n";
const fenced = (yaml) => `\`\`\`coppice\n${yaml}\n\`\`\``;
const PLAIN = fenced(YAML);
const withKeys = (...lines) => fenced(YAML + lines.map((line) => `    ${line}`).join("\n"));
const many = (count, rest = () => ({})) =>
  Array.from({ length: count }, (_, index) => task(`t${index}`, rest(index)));

test.for([
  ["Windows line ends", `Please:\n\n${PLAIN}\n`.replaceAll("\n", "\r\n")],
  ["an indented fence", PLAIN.replaceAll(/^/gm, "   ")],
  ["tildes and capitals", `~~~~ Coppice\n${YAML}~~~~`],
  ["a fence that is never closed", `\`\`\`coppice\n${YAML}`],
  ["a fold", `<details>\n\n${PLAIN}\n\n</details>`],
  ["keys that are left empty", withKeys("done:", "owns:", "after:", "harness:", 'role: ""')],
])("a plan is read with %s", ([, body]) => {
  expect(parsePlan(body)).toEqual({
    tasks: [{ id: "one", do: "Write it.", owns: [], after: [] }],
    shared: [],
  });
});

test("ids may be numbers, and lists may lack their brackets", () => {
  const { tasks } = parsePlan(withKeys("owns: src/{a,b}.js, docs/", "after: 1"));
  expect(tasks).toMatchObject([{ owns: ["src/{a,b}.js", "docs/"], after: ["1"] }]);
  expect(parsePlan(withKeys("after: a, b")).tasks[0].after).toEqual(["a", "b"]);
});

test.for([
  ["a quote", PLAIN.replaceAll(/^/gm, "> ")],
  ["an HTML comment", `<!--\n\n${PLAIN}\n\n-->`],
  ["another code block", `\`\`\`\`markdown\n${PLAIN}\n\`\`\`\``],
])("a block in %s is no plan", ([, body]) => {
  expect(labelled({ body }, "agent").issue.threads.map(({ planTask }) => planTask)).toEqual([undefined]);
});

test.for([
  [
    withKeys("owns: **/*.js"),
    "plan:4: YAML reads a value that starts with `*` as an alias. Put the value in quotes.",
  ],
  [withKeys("owns: [src/a.js, **/*.js]"), "Put the value in quotes."],
  [withKeys("done: All that #12 asks for works"), "plan:4: YAML reads all after ` #` as a comment."],
  [withKeys("owns: ../up"), "from the repository's root"],
  [withKeys("own: src"), "Did you mean `owns`?"],
  [`${PLAIN}\n\n${PLAIN}`, "more than one fenced"],
  [fenced("tasks:"), "`tasks` is empty."],
  [withKeys("after: one"), "cycle through `one`,"],
  [withKeys("harness: secnod"), "Did you mean `second`?"],
  [planBlock({ tasks: [task("a"), task("a", { owns: [] })] }), "Another task has the same id."],
  [planBlock({ tasks: [task("api"), task("b", { after: "apo" })] }), "There is no task `apo`."],
  [
    planBlock({ tasks: many(4, (index) => ({ after: `t${(index + 1) % 3}` })) }),
    "through `t0`, `t1`, `t2`, so",
  ],
  [
    planBlock({ tasks: [task("a"), task("b", { owns: "**/*.js" })] }),
    "(`a/`) and `b` (`**/*.js`) can own the same path",
  ],
  [planBlock({ tasks: many(13) }), "has 13 tasks, and may have 12"],
])("mistake %# starts nothing, and is explained", ([body, explanation]) => {
  const { issue, said } = labelled({ body }, "agent");
  expect(issue.threads).toEqual([]);
  expect(said).toEqual([expect.stringContaining(explanation)]);
});

test("tasks may own one path if it is shared, or if one comes after the other by way of a third", () => {
  const tasks = [
    task("a", { owns: ["src", "deps.lock"] }),
    task("b", { after: "a" }),
    task("c", { owns: "src/c.js", after: "b" }),
    task("d", { owns: ["deps.lock"] }),
  ];
  expect(labelled({ tasks, plan: { shared: ["*.lock"] } }, "agent").states()).toHaveLength(4);
  expect(labelled({ tasks }, "agent").states()).toEqual([]);
});

test.for([
  ["**Depends on:** #1, #2 and #3\r\n- [X] depends on #4", [1, 2, 3, 4]],
  ["Depends on #1, unlike #2", [1]],
  ["It no longer depends on #1\n\n> Depends on #2\n\n```\nDepends on #3\n```\n<!--\nDepends on #4\n-->", []],
  ["### Task\n\nLike #1\n\n### Depends on\n\n#12\n\n### Related\n\n#3", [12]],
  ["### Depends on\n\n_No response_\n\n### Related\n\n#3", []],
  ["### Depends on\n\nNone, but see #3", []],
  ["### 🔗 Depends on (optional)\r\n\r\n12, 14", [12, 14]],
  ["### Blocked by\n\nThe parser of #12\n\nSee also #3", [12]],
  ["Dependencies\n---\n\n- [ ] #1 comes first\n- The API (#2)\n- Node 24\n- ~~#3~~\n\n1. #4", [1, 2, 4]],
  ["## Dependencies\n\nUpgrade them as in #3.", []],
  ["**Depends on:**\n#1\n#2\n\nIt is like this:\n- #3", [1, 2]],
  [
    "Add it. This issue also depends on PR #1 (like #9) and GH-2.\nBlocked by: #3\nDepends-On: #4",
    [1, 2, 3, 4],
  ],
  ["Note that it's blocked by #1.\n__Requires__ #2", [1, 2]],
  ["#3 depends on #1. This is not blocked by #2. `Depends on #4`\n- > Depends on #5", []],
  [
    "Depends on https://github.com/a/b/pull/1/files, [the API](https://github.com/a/b/issues/2) & c/d#3",
    ["a/b#1", "a/b#2", "c/d#3"],
  ],
])("dependencies in %j", ([body, names]) => {
  const format = ({ repository, number }) => (repository ? `${repository}#${number}` : number);
  expect(parseDependencies(body).map(format)).toEqual(names);
});

function propose(tasks, reasons = "") {
  const planning = labelled({ plan: { "max-tasks": 25 } }, "agent:plan");
  planning.answer = `${reasons}\n\n${planBlock({ tasks })}`;
  planning.work("a");
  return planning;
}

test("a plan's text pings no one, closes nothing, and stays in its cell", () => {
  const text = "Tell @octocat | fixes #3\n\n/land all\n```mermaid\n```\n<img src=x>";
  const planning = propose(
    [task("end", { do: text, done: text, owns: ["a[|]b/`c`"] }), task("b", { after: "end" })],
    text,
  );
  planning.type("/plan go");
  for (const posted of [planning.said[0], planning.status()]) {
    expect(posted).not.toMatch(/@octocat|fixes #3|^\/land/m);
    expect(posted).toMatch(
      /```mermaid\nflowchart LR\n {2}t0\["end[^"]*"]\n {2}t1\["b[^"]*"]\n {2}t0 --> t1\n```/,
    );
    const rows = posted.split("\n").filter((line) => /^\| `(end|b)`/.test(line));
    expect(rows.map((row) => row.split(/(?<!\\)\|/).length)).toEqual([8, 8]);
  }
});

test("a long goal is shown whole where there is room", () => {
  const goal = `${"Go on. ".repeat(1000)}Then drop the table.`;
  expect(propose(many(12, (index) => (index === 0 ? { do: goal } : {}))).said[0]).toContain(goal);
});

test("the largest plan and its status fit in a comment, with their ends", () => {
  const ids = Array.from({ length: 25 }, (_, index) => `t${index}-`.padEnd(40, "x"));
  const text = "<@語>".repeat(80);
  const owns = (id) => Array.from({ length: 15 }, (_, index) => `src/${id}/part-${index}/**`);
  const tasks = ids.map((id, index) => ({
    id,
    do: text,
    done: text,
    owns: owns(id),
    after: ids.slice(0, index),
  }));
  const planning = propose(tasks, text.repeat(30));
  expect(planning.said[0]).toMatch(/`\/plan go` starts it.*$/);
  expect(planning.type("/plan go")).toContain("`12-z`.");
  for (const posted of [planning.said[0], planning.status()])
    expect(Buffer.byteLength(posted)).toBeLessThan(65_000);
});
