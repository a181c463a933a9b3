import { expect } from "vitest";
import { callRefusedTool, callTool } from "../support/agent-tools.js";
import { test } from "../support/fixtures.js";

test("a planner can run the checks, and corrects its plan within one run", async ({ newRepo }) => {
  const verify = "cp packages/installed.txt report.txt";
  const repo = await newRepo({
    config: { setup: "mkdir -p packages && echo ok > packages/installed.txt", verify },
    files: { ".gitignore": "packages\n" },
  });
  const issue = await repo.labelIssue("Add an API", { label: "agent:plan" });
  const planner = await issue.turn();
  expect(planner.prompt).toContain('Plan the work on "Add an API", and do none of it yourself.');
  expect(planner.prompt).toContain(`\`${verify}\``);
  expect((await planner.attempt(`${verify} && cat report.txt`)).stdout).toBe("ok\n");

  const plan = /```coppice\n[^]*?\n```/
    .exec(planner.prompt)[0]
    .replace("A short title for the pull request, on a line of its own", "API: define the types")
    .replace(/Then what to do.*/, '`User` is { id: number }, as in #12. Note: "id" is required.');
  const overlapping = plan.replace("src/server/**", "src/**").replace("    after: [contract]\n", "");
  expect(await callRefusedTool(planner, "check_plan", { plan: overlapping })).toContain(
    "Tasks `contract` (`src/api/types.ts`) and `server` (`src/**`) can own the same path.",
  );
  expect(
    await callRefusedTool(planner, "check_plan", { plan: "tasks:\n  - id: one\n    do: API: all of it" }),
  ).toContain("plan:3: This is not valid YAML. Put a value that holds `: ` in quotes");
  expect(await callTool(planner, "check_plan", { plan })).toContain("The plan passes, with 2 tasks.");
  await planner.finish(`The server needs the types.\n\n${plan}`);

  expect(await issue.reply()).toMatch(/A plan of 2 tasks\.[^]*\| API: define the types<br>/);
  expect(await issue.reaches("needs-you")).toContain("in 1 run");
  expect(await issue.ask("/plan go")).toContain("Started");
  const task = await issue.turn("b");
  expect(task.prompt).toContain('`User` is { id: number }, as in #12. Note: "id" is required.');
  expect((await task.attempt("ls")).stdout).not.toContain("report.txt");
  expect(await callRefusedTool(task, "check_plan", { plan })).toContain("There is no tool check_plan.");
  expect(await issue.shows("API: define the types")).toContain("| For | API: define the types |");
  expect(await issue.ask("/stop")).toContain("Stopped");
});
