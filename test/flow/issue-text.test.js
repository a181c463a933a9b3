import { expect } from "vitest";
import { test } from "../support/fixtures.js";

test("a title is plain text: complete in the prompt and on the PR, without invisible characters", async ({
  repo,
}) => {
  const title = "<Dialog> crashes on List<String> <!-- at [a](b) &#8203;";
  const other = await repo.openIssue("Use <Portal>");
  const issue = await repo.labelIssue(`${title}\u{E0041}`);
  const turn = await issue.turn();
  expect(turn.prompt).toContain(`### ${title}\n`);
  await turn.does("touch fixed");
  const pull = await issue.pull();
  expect((await pull.get()).title).toBe(title);
  await pull.reaches("in-review");
  await pull.comment(`/agent As in #${other.number}`);
  expect((await issue.turn()).prompt).toContain("### Use <Portal>\n");
});

test("sub-issues keep their titles whole, and come after the siblings that they link to", async ({
  repo,
}) => {
  const title = `Type <T> ${"and more ".repeat(15)}etc.`;
  const [parent, first] = [await repo.openIssue("Parent"), await repo.openIssue(title)];
  const second = await repo.openIssue("Second", { body: `Blocked by ${(await first.get()).html_url}` });
  for (const child of [first, second]) await parent.addSubIssue(child);
  await parent.label();
  await parent.reaches("blocked", "1-b");
  await (await parent.turn("a")).does("touch first");
  expect((await (await parent.pull("a")).get()).title).toBe(title);
  await parent.turn("b");
});

test("an issue form's field `Depends on` blocks, also for an issue of another repository", async ({
  repo,
  newRepo,
}) => {
  const library = await newRepo();
  const [local, remote] = [await repo.openIssue("Near"), await library.openIssue("Far")];
  const issue = await repo.labelIssue("Later", {
    body: `### Task\n\nDo it.\n\n### Depends on\n\n#1, ${library.name}#1, nobody/nothing#1`,
  });
  expect(await issue.reaches("blocked")).toContain(`It depends on #1, ${library.name}#1, and starts when`);
  await remote.close();
  await local.close();
  await issue.turn();
});
