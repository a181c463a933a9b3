import { expect } from "vitest";
import { test } from "../support/fixtures.js";

test("the first request, the text above a command and an open review all reach the agent", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { autofix: { review: false } } });
  const issue = await repo.openIssue("Rewrite everything");
  await issue.comment("Mind the tabs.\n/cc the team");
  await issue.comment("/agent only the parser");
  const first = await issue.turn();
  expect(first.prompt).toContain("Mind the tabs.");
  await first.does("touch parser");
  const pull = await issue.pull();
  await pull.reaches("in-review");

  await pull.review({ event: "REQUEST_CHANGES", body: "The parser is empty." });
  await pull.comment("Use the v2 grammar.\n/retry --fresh");
  const fresh = await issue.turn();
  for (const text of [
    "only the parser",
    "Use the v2 grammar.",
    "maintainer requests changes: The parser is empty.",
  ]) {
    expect(fresh.prompt).toContain(text);
  }
  await fresh.does("echo v2 > parser");
  expect(await pull.reply()).toContain("Run 2 pushed");
});

test("replies keep their order when GitHub fails the first", async ({ repo, testbed }) => {
  const issue = await repo.openIssue("Nothing yet");
  let failed = 0;
  const restore = testbed.github.intercept(({ method, path, actor }, next) => {
    if (method !== "POST" || actor !== "coppice[bot]" || !path.endsWith("/comments")) return next();
    restore();
    failed++;
    return new Response("", { status: 503 });
  });
  await issue.comment("/status");
  await issue.comment("/stop");
  expect(await issue.reply()).toContain("No agent has worked here yet.");
  expect(await issue.reply()).toContain("Nothing is running.");
  expect(failed).toBe(1);
});
