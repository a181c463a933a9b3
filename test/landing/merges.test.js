// Merges as github.com makes them: shown late, refused for a permission, or taken over by a native stack.
import { expect } from "vitest";
import { appPermissions } from "../../demo/github/state/default-app.ts";
import { test } from "../support/fixtures.js";
import { useReleasedApp } from "../support/released-app.js";
import { interceptMerge, isMerged, land, listMergeRequests } from "../together/landings.js";
import { doubtsMerge, readsAsOpen } from "./merge-lag.js";
import { openPull, stackOn } from "../together/pulls.js";

test("a landing merges each PR once while they read as open, also when a reply is lost", async ({
  repo,
  testbed,
}) => {
  await openPull(repo, "parent");
  const child = await openPull(repo, "child", { base: "parent" });
  const endLag = testbed.github.prolongMergeLag(repo.name);
  interceptMerge(repo, child, async (next) => {
    await next();
    return new Response("Bad Gateway", { status: 502 });
  });

  expect(await child.ask("/land")).toContain("Landing #1 and #2");
  await doubtsMerge(repo);
  endLag();
  expect(await child.reply()).toContain(`Landed #1 and #2. \`main\` is at ${await repo.tip()}`);
  expect(listMergeRequests(repo)).toEqual(["1 merge 202", "2 merge 502"]);
});

test("a merge that shows late settles its thread, and restacks the child that GitHub retargeted", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo();
  await repo.as().rest.repos.update({ ...repo.at, delete_branch_on_merge: true });
  const parent = await repo.openAgentPull("Add one", "echo 1 > one");
  const child = await stackOn(repo, parent.pull, "Add two", "echo 2 > two");
  const endLag = testbed.github.prolongMergeLag(repo.name);
  await parent.pull.merge("squash");
  await readsAsOpen(repo, parent.pull, 8);
  expect(await parent.issue.reaches("settled")).toContain("merged");
  endLag();

  await expect.poll(() => child.pull.files()).toEqual(["two"]);
});

test("a PR that is merged into another branch has not landed", async ({ repo }) => {
  const pull = await openPull(repo, "one");
  await repo.git("push", "origin", `${await repo.tip()}:refs/heads/release`);
  interceptMerge(repo, pull, async (next) => {
    await repo.as().rest.pulls.update({ ...repo.at, pull_number: pull.number, base: "release" });
    return next();
  });

  const said = await land(pull);
  expect(said).toContain("has stopped. #1 was merged into `release`, so its work has not reached `main`.");
  expect(said).toContain("Nothing was merged into `main`.");
});

test("without the permission for workflows, a landing names it and merges nothing", async ({
  repo,
  testbed,
}) => {
  useReleasedApp(testbed.github);
  const files = { ".github/workflows/greet.yml": "on: workflow_dispatch\n" };
  await openPull(repo, "parent");
  const child = await openPull(repo, "child", { base: "parent", files });
  const alone = await openPull(repo, "alone", { files });

  for (const pull of [child, alone]) {
    const said = await land(pull);
    expect(said).toMatch(new RegExp(`#${pull.number} changes .* \`workflows: write\`[^]*Nothing was merged`));
  }
  expect(new Set(listMergeRequests(repo))).toEqual(new Set(["3 merge 202"]));

  testbed.github.setAppPermissions({ permissions: appPermissions });
  expect(await land(alone)).toContain("Landed #3.");
});

const request = (repo, method, path, rest) =>
  repo.as().request(`${method} /repos/${repo.name}/${path}`, rest);

test("/land merges a native stack in one step, and uses the plain merge where no other is on offer", async ({
  repo,
  testbed,
}) => {
  const parent = await openPull(repo, "parent");
  const child = await openPull(repo, "child", { base: "parent" });
  await request(repo, "POST", "stacks", { pull_requests: [1, 2] });
  expect(await land(child)).toMatch(/Landed #1 and #2\. .* passes its checks/);
  await expect.poll(() => isMerged(parent)).toBe(true);

  testbed.github.disableAsyncMerge(repo.name);
  expect(await land(await openPull(repo, "plain"))).toContain("Landed #3.");
  expect([...new Set(listMergeRequests(repo))]).toEqual(["2 merge 202", "3 merge 404", "3 merge 200"]);
});

test("a native stack that goes on below the base is not merged", async ({ repo }) => {
  await openPull(repo, "develop");
  const feature = await openPull(repo, "feature", { base: "develop" });
  await request(repo, "POST", "stacks", { pull_requests: [1, 2] });
  expect(await feature.ask("/land")).toMatch(/^Nothing was merged.*goes on below `develop`/);
});

test("GitHub's rebase of a native stack during a run loses no work", async ({ repo }) => {
  const parent = await openPull(repo, "parent");
  const { issue, pull } = await stackOn(repo, parent, "Add two", "echo 2 > two");
  await request(repo, "POST", "stacks", { pull_requests: [parent.number, pull.number] });
  await pull.comment("/agent Add three too");
  const turn = await issue.turn();
  await request(repo, "PUT", "pulls/1/merge-async", { merge_method: "squash" });
  await expect.poll(() => isMerged(parent)).toBe(true);
  const rebased = await pull.head();
  await turn.does("echo 3 > three");

  expect(await pull.reply()).toContain("Checks pass.");
  expect(await pull.files()).toEqual(["three", "two"]);
  expect((await pull.commits()).map(({ sha }) => sha)).toContain(rebased);
});
