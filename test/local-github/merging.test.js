import { expect } from "vitest";
import { workflow } from "../support/reviewer.js";
import { test } from "./fixtures.js";

const SHOP = "maintainer/shop";

/** Three PRs in one native stack. The second rewrites a line of the first. */
async function openStack(as, shop) {
  await shop.propose("one", { "a.txt": "1\n" });
  await shop.propose("two", { "a.txt": "2\n" }, { base: "one" });
  await shop.propose("three", { "c.txt": "3\n" }, { base: "two" });
  await as.coppice("POST stacks", { pull_requests: [1, 2] });
  return as.coppice("POST stacks/1/add", { pull_requests: [3] });
}

async function waitForResult(who, number, { details }) {
  const read = () => who(`GET pulls/${number}/merge-async/${details.uuid}`);
  await expect.poll(async () => (await read()).status, { interval: 10 }).not.toBe("pending");
  return read();
}

const mergeAsync = async (who, number, request) =>
  waitForResult(who, number, await who(`PUT pulls/${number}/merge-async`, request));

const addRules = (as, ...rules) =>
  as.maintainer("POST rulesets", {
    name: "Trunk",
    enforcement: "active",
    conditions: { ref_name: { include: ["~DEFAULT_BRANCH"], exclude: [] } },
    rules,
  });
const NEEDS_CI = {
  type: "required_status_checks",
  parameters: { strict_required_status_checks_policy: false, required_status_checks: [{ context: "ci" }] },
};
const report = (as, head_sha, conclusion = "success") =>
  as.other("POST check-runs", { name: "ci", head_sha, conclusion });
const listPayloads = (github, action) =>
  github.deliveries.map(({ payload }) => payload).filter((payload) => payload.action === action);

test("a native stack refuses the old merge and any base, until it is dissolved", async ({
  github,
  as,
  shop,
}) => {
  await openStack(as, shop);
  expect(listPayloads(github, "stacked").map(({ number }) => number)).toEqual([1, 2, 3]);
  expect((await as.coppice("GET pulls/2")).stack).toMatchObject({
    number: 1,
    size: 3,
    position: 2,
    base: { ref: "trunk", sha: shop.first },
  });
  expect(await as.coppice("GET stacks?pull_request=3")).toMatchObject([{ number: 1, open: true }]);
  expect(await as.coppice("GET stacks?pull_request=9")).toEqual([]);
  expect(await as.coppice.status("POST stacks", { pull_requests: [2, 3] })).toBe(422);
  expect(await as.maintainer.status("PUT pulls/1/merge")).toBe(403);
  expect(await as.coppice.status("PATCH pulls/2", { base: "one", title: "Kept" })).toBe(422);
  expect((await as.coppice("GET pulls/2")).title).toBe("Kept");

  expect(await as.coppice.status("POST stacks/1/unstack")).toBe(204);
  expect(await as.coppice.status("GET stacks/1")).toBe(404);
  expect(await as.coppice("PATCH pulls/2", { base: "trunk" })).not.toHaveProperty("stack");
  expect(await as.coppice.status("POST stacks", { pull_requests: [1, 2] })).toBe(422);

  github.disableStacks(SHOP);
  github.disableAsyncMerge(SHOP);
  for (const route of ["GET stacks", "PUT pulls/1/merge-async"])
    expect(await as.coppice.status(route)).toBe(404);
});

test("a stack merges whole or not at all by its base's rules, and the rest is rebased", async ({
  github,
  as,
  shop,
}) => {
  const [one, two, three] = (await openStack(as, shop)).pull_requests;
  await addRules(as, NEEDS_CI);
  await report(as, one.head.sha);
  const squash = { merge_method: "squash" };
  expect(await mergeAsync(as.coppice, 2, squash)).toMatchObject({
    status: "failed",
    details: { message: expect.stringContaining('"ci" is expected') },
  });
  expect((await as.coppice("GET branches/trunk")).commit.sha).toBe(shop.first);

  await report(as, two.head.sha);
  const release = github.holdAsyncMerges(SHOP);
  const accepted = await as.coppice.call("PUT pulls/2/merge-async", squash);
  expect(accepted).toMatchObject({ status: 202, data: { details: { expected_head_sha: two.head.sha } } });
  expect(await as.coppice.call("PUT pulls/2/merge-async")).toMatchObject({
    status: 409,
    data: accepted.data,
  });
  release();
  const merged = await waitForResult(as.coppice, 2, accepted.data);
  expect(await as.coppice.call("PUT pulls/2/merge-async")).toMatchObject({ status: 200, data: merged });

  await shop.git("fetch");
  expect(await shop.git("rev-parse", "origin/trunk", "origin/three^")).toBe(
    `${merged.details.sha}\n${merged.details.sha}`,
  );
  expect(await shop.git("diff", three.head.sha, "origin/three")).toBe("");
  expect(await as.maintainer("GET pulls/3")).toMatchObject({
    state: "open",
    base: { ref: "trunk" },
    commits: 1,
  });
  const { pull_requests: left } = await as.coppice("POST stacks/1/unstack");
  expect(left.map(({ number, state }) => `${number} ${state}`)).toEqual(["1 closed", "2 closed"]);
  await as.coppice("PATCH pulls/3", { state: "closed" });
  expect(await as.coppice.status("PUT pulls/3/merge-async")).toBe(400);
});

test("a merge queue builds a group for each entry, and merges or drops it by its checks", async ({
  github,
  as,
  shop,
}) => {
  await addRules(as, { type: "merge_queue" }, NEEDS_CI);
  for (const name of ["one", "two"]) await report(as, (await shop.propose(name, { [name]: "" })).head.sha);
  expect((await mergeAsync(as.coppice, 1)).details.message).toContain("not authorized");
  for (const number of [1, 2]) expect((await mergeAsync(as.maintainer, number)).status).toBe("enqueued");
  const listGroups = () => listPayloads(github, "checks_requested").map(({ merge_group }) => merge_group);
  const [first, second] = listGroups();
  expect(first.head_ref).toBe(`refs/heads/gh-readonly-queue/trunk/pr-1-${shop.first}`);
  expect(second.base_sha).toBe(first.head_sha);

  await report(as, second.head_sha);
  github.advanceMergeQueue(SHOP);
  expect(listPayloads(github, "dequeued")).toEqual([]);
  await report(as, first.head_sha, "failure");
  const rebuilt = listGroups()[2];
  expect(rebuilt.base_sha).toBe(shop.first);
  await report(as, rebuilt.head_sha);

  const listReasons = (action) => listPayloads(github, action).map(({ reason }) => reason);
  expect(listReasons("dequeued")).toEqual(["CI_FAILURE", "MERGE"]);
  expect(listReasons("destroyed")).toEqual(["dequeued", "invalidated", "merged"]);
  await shop.git("fetch");
  expect(await shop.git("rev-parse", "origin/trunk^{tree}")).toBe(rebuilt.head_commit.tree_id);
  expect(await shop.git("branch", "--remotes")).not.toContain("gh-readonly-queue");
});

test("only a workflow for `merge_group` reports to a merge queue", async ({ github, as, shop }) => {
  await shop.push({
    ...workflow("pull", "pull_request", ["ci"]),
    ...workflow("queue", "merge_group", ["ci"]),
  });
  await addRules(as, { type: "merge_queue" }, NEEDS_CI);
  const { head } = await shop.propose("one", { one: "" });
  github.listRuns(SHOP, head.sha)[0].end("success");
  await mergeAsync(as.maintainer, 1);
  const runs = github.listRuns(SHOP).filter(({ event }) => event === "merge_group");
  expect(runs).toMatchObject([{ workflow: "queue", status: "queued" }]);
  expect((await as.maintainer("GET pulls/1")).merged).toBe(false);
  runs[0].end("success");
  expect((await as.maintainer("GET pulls/1")).merged).toBe(true);
});

test("a stack goes through a merge queue as it was queued", async ({ github, as, shop }) => {
  const [, two] = (await openStack(as, shop)).pull_requests;
  await addRules(as, { type: "merge_queue" });
  expect((await mergeAsync(as.maintainer, 2, { merge_method: "squash" })).status).toBe("failed");
  await mergeAsync(as.maintainer, 2);
  github.advanceMergeQueue(SHOP);
  expect(await as.maintainer("GET pulls/2")).toMatchObject({ merged: true, head: { sha: two.head.sha } });
  expect(await as.maintainer("GET pulls/3")).toMatchObject({
    state: "open",
    base: { ref: "trunk" },
    commits: 1,
  });
});

test("the App needs a permission to merge a workflow, and reads its merge late", async ({
  github,
  as,
  shop,
}) => {
  await shop.propose("ci", { ".github/workflows/ci.yml": "on: workflow_dispatch\n" });
  const narrow = await as.mint({ permissions: { contents: "write", pull_requests: "write" } });
  await expect(narrow("PUT pulls/1/merge")).rejects.toThrow(/403.*ci.yml` without `workflows` permission/);

  const endLag = github.prolongMergeLag(SHOP);
  await as.coppice("PUT pulls/1/merge");
  expect(await as.coppice("GET pulls")).toMatchObject([{ number: 1, merged_at: null }]);
  expect(await as.coppice("GET pulls/1")).toMatchObject({ state: "open", merged: false });
  expect(await as.other("GET pulls/1")).toMatchObject({ state: "closed", merged: true });
  expect(await as.coppice.status("PUT pulls/1/merge")).toBe(405);
  endLag();
  await expect.poll(async () => (await as.coppice("GET pulls/1")).merged).toBe(true);
});
