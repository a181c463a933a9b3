import { expect } from "vitest";
import { test } from "../support/fixtures.js";

test("a labelled issue becomes a verified PR, and settles when that merges", async ({ newRepo, testbed }) => {
  const repo = await newRepo({
    config: {
      setup: "mkdir deps && echo ready > deps/state",
      verify: ["grep -q ready deps/state", "test -s greeting.txt"],
    },
    files: { "AGENTS.md": "Greetings are in lower case.\n", ".gitignore": "deps\n" },
  });
  const start = await repo.tip();
  const issue = await repo.labelIssue("Add a greeting", { body: "It should say hello." });

  const turn = await issue.turn();
  for (const part of [
    "Add a greeting",
    "It should say hello.",
    "coppice/1-a-add-a-greeting",
    start,
    "`test -s greeting.txt`",
    "Greetings are in lower case.",
    "## Rules",
    "## Done when",
    "## What to hand back",
  ]) {
    expect(turn.prompt).toContain(part);
  }
  expect(await turn.sh("git branch --show-current; cat deps/state")).toBe(
    "coppice/1-a-add-a-greeting\nready",
  );
  await turn.print("Writing the greeting");
  const working = await issue.shows("| Latest activity | `Writing the greeting` |");
  expect(working).toContain("Thread `1-a`: working.");
  expect(working).toContain("| Harness | `first` |");
  expect(working).toContain(`| Started from | ${start.slice(0, 7)} on \`main\` |`);
  await turn.does("echo hello > greeting.txt", "It now says **hello**.");

  const pull = await issue.pull();
  const { body, title, draft, user } = await pull.get();
  expect({ title, draft, author: user.login }).toEqual({
    title: "Add a greeting",
    draft: false,
    author: "coppice[bot]",
  });
  expect(body).toMatch(/^Closes #1$/m);
  expect(body).toContain("> It now says **hello**.");
  expect(body).toContain("- `greeting.txt`: added, +1 −0");
  expect(body).toContain("| `test -s greeting.txt` | passed |");
  expect(await pull.files()).toEqual(["greeting.txt"]);
  expect(await pull.check()).toMatchObject({ conclusion: "success" });
  expect(await issue.reaches("in-review")).toContain(`| Pull request | #${pull.number} |`);

  await pull.merge("squash");
  await issue.reaches("settled");
  await testbed.idle();
  expect((await issue.get()).state).toBe("closed");
  expect(Object.keys(await repo.branches())).toEqual(["main"]);
  await expect.poll(() => testbed.worktrees(repo)).toEqual([]);
  expect(await issue.comments()).toHaveLength(1);
});
