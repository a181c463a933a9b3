import { expect } from "vitest";
import { getToolsCommand } from "../support/agent-tools.js";
import { test } from "../support/fixtures.js";

test("an agent's question holds the thread until /agent answers, and nothing half done is pushed", async ({
  repo,
}) => {
  const issue = await repo.labelIssue("Paint the shed");
  const turn = await issue.turn();
  const tools = getToolsCommand(turn);
  expect(await turn.sh(tools)).toMatch(/ask: Ask a person.*\n {2}--question <string> \(required\)/);
  expect(await turn.attempt(`${tools} ask --colour red`)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("--question"),
  });
  await turn.does(`echo primed > shed.txt; ${tools} ask --question 'Red or blue? /retry'`, "I asked.");

  expect(await issue.reply()).toMatch(
    /^@maintainer Thread `1-a` needs you\. The agent has a question:\n\n> Red or blue\?[^]*`\/agent <text>` answers it/,
  );
  await issue.reaches("needs-you");
  expect(await repo.pulls()).toEqual([]);

  await issue.comment("/agent blue");
  const next = await issue.turn();
  expect(next.prompt).toMatch(/You asked:\s+Red or blue\?.*\s+maintainer answered:\s+blue/);
  await next.does("echo blue >> shed.txt", "Painted it blue.");
  const pull = await issue.pull();
  expect(await pull.file("shed.txt")).toBe("primed\nblue\n");
  expect((await pull.commits()).map(({ commit }) => commit.message)).toEqual([
    "Paint the shed\n\nPainted it blue.",
  ]);
  expect(await issue.reply()).toContain("Run 2 pushed");
});

test("a harness that cannot ask for permission does not run where the repository wants that", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { permissions: "ask" } });
  expect(await (await repo.labelIssue("Be careful")).reply()).toMatch(/failed\. .*permission/);
});
