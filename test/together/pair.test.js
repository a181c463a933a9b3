import { expect } from "vitest";
import { test } from "../support/fixtures.js";

test("two PRs that pass alone and fail together are named, repaired and landed", async ({ newRepo }) => {
  const verify = "if test -e one && test -e two && ! test -e peace; then echo one and two clash; exit 1; fi";
  const repo = await newRepo({ config: { verify, together: {} }, allow_merge_commit: false });
  const older = await repo.openAgentPull("Add one", "echo first > one");
  const newer = await repo.openAgentPull("Add two", "touch two");

  const status = await newer.pull.shows("Tests fail when merged");
  expect(status).toContain(`It and #${older.pull.number} pass alone, and fail together.`);
  expect(status).toContain("one and two clash");
  expect((await newer.pull.check("together")).conclusion).toBe("failure");
  expect((await older.pull.check("together")).conclusion).toBe("success");

  const turn = await newer.issue.turn();
  expect(turn.prompt).toMatch(/one and two clash[^]*\+first/);
  await turn.does("test -e one && touch peace", "Made peace.");
  await newer.pull.shows("Tests pass when merged");
  expect((await newer.pull.get()).base.ref).toBe(await older.pull.branch());
  expect(await newer.pull.files()).toEqual(["peace", "two"]);

  expect(await newer.pull.ask("/land")).toContain("Landing #2 and #4 on `main`");
  const result = await newer.pull.reply();
  expect(result).toContain(`Landed #2 and #4. \`main\` is at ${await repo.tip()}`);
  for (const { issue } of [older, newer]) await issue.reaches("settled");
  expect(await repo.file("peace")).toBe("");
  await expect.poll(async () => Object.keys(await repo.branches())).toEqual(["main"]);
});
