import { expect } from "vitest";
import { test } from "../support/fixtures.js";

test(
  "what began a thread, what stands above a command and a standing review all reach the agent",
  { tags: "slow" },
  async ({ newRepo }) => {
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
  },
);

test(
  "with `verify: ci`, the named checks give the verdict once all have ended",
  { tags: "slow" },
  async ({ newRepo, world }) => {
    const repo = await newRepo({
      config: { verify: "ci", checks: ["unit", "lint"], autofix: { rounds: 0 } },
    });
    const { pull } = await repo.reviewable();
    const report = async (name, conclusion) => {
      await repo.as("bot").rest.checks.create({
        ...repo.at,
        name,
        head_sha: await pull.head(),
        status: "completed",
        conclusion,
      });
      await world.quiet();
      return (await pull.check()).conclusion;
    };
    expect(await report("unit", "success")).toBe("action_required");
    expect(await report("lint", "skipped")).toBe("action_required");
    expect(await report("lint", "failure")).toBe("failure");
    expect(await report("lint", "success")).toBe("success");
    expect((await pull.get()).body).toContain("Run by CI on");
  },
);

test(
  "once `verify` is set, a /retry that changes nothing checks the head",
  { tags: "slow" },
  async ({ newRepo }) => {
    const repo = await newRepo({ config: null });
    const { issue, pull } = await repo.reviewable();
    await repo.push({ ".github/coppice.yml": "verify: test -s greeting.txt\n" });
    await pull.comment("/retry");
    await (await issue.turn()).finish();
    expect(await pull.reply()).toContain("changed no files");
    expect((await pull.check()).conclusion).toBe("success");
  },
);

test("replies keep their order when GitHub fails the first", async ({ repo, world }) => {
  const issue = await repo.openIssue("Nothing yet");
  let failed = 0;
  const restore = world.github.intercept(({ method, path, actor }, next) => {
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
