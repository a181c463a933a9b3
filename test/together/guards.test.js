import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { interceptMerge, land } from "./landings.js";
import { openPull } from "./pulls.js";

test("a person's push outlasts a merge that was stopped and is then resolved by hand", async ({ repo }) => {
  const { issue, pull } = await repo.openAgentPull();
  await repo.push({ "greeting.txt": "hi\n" });
  await pull.comment("/sync");
  const turn = await issue.turn();
  await pull.ask("/stop");
  await turn.ended;
  // The run ends only when its work is saved. Until then a command would be queued behind it.
  await expect.poll(() => issue.ask("/status")).toContain("| interrupted |");
  await pull.push({ "theirs.txt": "kept\n" });

  expect(await pull.ask("/resolve ours")).toContain("Merged `main`");
  await pull.reaches("in-review");
  expect([await pull.file("greeting.txt"), await pull.file("theirs.txt")]).toEqual(["hello\n", "kept\n"]);
  expect(await pull.files()).toEqual(["greeting.txt", "theirs.txt"]);
});

test("/land on a PR for `develop` does not merge the release", async ({ repo }) => {
  await repo.push({ develop: "" }, { to: "develop", from: "main" });
  await (await openPull(repo, "earlier", { base: "develop" })).merge();
  const { data: release } = await repo
    .as()
    .rest.pulls.create({ ...repo.at, title: "Release", head: "develop", base: "main" });
  const feature = await openPull(repo, "feature", { base: "develop" });

  expect(await feature.ask("/land")).toContain("Landing #3 on `develop`");
  expect(await feature.reply()).toContain("Landed #3.");
  expect((await repo.pull(release.number).get()).state).toBe("open");
});

test("the green check that a landing gave does not outlive it", async ({ newRepo }) => {
  const repo = await newRepo({ config: { verify: "! test -e one -a -e two", together: {} } });
  await repo.as().rest.repos.updateBranchProtection({
    ...repo.at,
    branch: "main",
    required_status_checks: { strict: false, contexts: ["coppice / together"] },
    enforce_admins: true,
    required_pull_request_reviews: null,
    restrictions: null,
  });
  const [one, two] = [await openPull(repo, "one"), await openPull(repo, "two")];
  for (const pull of [one, two]) await pull.ask("/verify");
  const turns = (conclusion) =>
    two.until(conclusion, async () => (await two.check("together")).conclusion === conclusion);
  await turns("failure");

  const refusal = { status: "failed", details: { message: "Not today." } };
  interceptMerge(repo, two, async () => {
    await turns("success");
    return Response.json(refusal, { status: 400 });
  });
  expect(await land(two)).toContain("waits for GitHub to allow the merge of #2: Not today.");
  expect(await two.ask("/land stop")).toContain("The landing has stopped.");
  await turns("failure");
});

test("a PR that joins its batch loses its neutral check before there is a verdict", async ({ newRepo }) => {
  const repo = await newRepo({ config: { verify: "ci", checks: ["unit"], together: {} } });
  const pull = await openPull(repo, "one");
  expect((await pull.check("together")).conclusion).toBe("neutral");
  await pull.ask("/verify");
  await expect.poll(async () => (await pull.check("together")).status, { interval: 250 }).toBe("in_progress");
});
