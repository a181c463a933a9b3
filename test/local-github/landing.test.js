import { expect } from "vitest";
import { test } from "./fixtures.js";

async function graphqlPull(as, number) {
  const query = `{ repository(owner: "maintainer", name: "shop") {
    pullRequest(number: ${number}) { reviewDecision isInMergeQueue }
  } }`;
  return (await as.coppice("POST /graphql", { query })).data.repository.pullRequest;
}

/** The first read only starts the test merge. */
async function fetchState(as, number) {
  await as.coppice(`GET pulls/${number}`);
  return (await as.coppice(`GET pulls/${number}`)).mergeable_state;
}

test("a repository allows some merge methods, and at least one", async ({ as, shop }) => {
  const made = await as.maintainer("POST /user/repos", { name: "other", allow_rebase_merge: false });
  expect(made).toMatchObject({
    allow_merge_commit: true,
    allow_squash_merge: true,
    allow_rebase_merge: false,
  });
  await as.maintainer("PATCH", { allow_merge_commit: false, allow_squash_merge: false });
  expect(await as.maintainer.status("PATCH", { allow_rebase_merge: false })).toBe(422);
  await shop.propose("eggs", { "eggs.txt": "6" });
  const merge = (merge_method) => as.coppice("PUT pulls/1/merge", { merge_method });
  await expect(merge()).rejects.toThrow(/405.*Merge commits are not allowed/);
  await expect(merge("squash")).rejects.toThrow(/405.*Squash merges are not allowed/);
  expect((await merge("rebase")).merged).toBe(true);
});

test("reviews, checks and a base that moved each hold a merge back", async ({ as, shop }) => {
  const { head } = await shop.propose("eggs", { "eggs.txt": "6" });
  const decision = async () => (await graphqlPull(as, 1)).reviewDecision;
  const review = (who, event) => who("POST pulls/1/reviews", { event, body: "Read it" });
  const check = (name, more, head_sha = head.sha) => as.other("POST check-runs", { name, head_sha, ...more });
  const refused = (why) => expect(as.coppice("PUT pulls/1/merge")).rejects.toThrow(new RegExp(`405.*${why}`));
  expect([await decision(), await fetchState(as, 1)]).toEqual([null, "clean"]);
  await as.maintainer("PUT branches/trunk/protection", {
    required_status_checks: { strict: true, contexts: ["ci"] },
    required_pull_request_reviews: { required_approving_review_count: 1 },
    enforce_admins: false,
    restrictions: null,
  });

  await review(as.triager, "APPROVE");
  expect([await decision(), await fetchState(as, 1)]).toEqual(["REVIEW_REQUIRED", "blocked"]);
  await refused("At least 1 approving review is required");
  await review(as.maintainer, "REQUEST_CHANGES");
  expect(await decision()).toBe("CHANGES_REQUESTED");
  await refused("1 review requesting changes");
  await review(as.maintainer, "APPROVE");
  await review(as.maintainer, "COMMENT");
  expect([await decision(), await fetchState(as, 1)]).toEqual(["APPROVED", "blocked"]);

  await check("ci", { conclusion: "failure" });
  await refused("is failing");
  await check("ci", { conclusion: "skipped" });
  await check("lint", { conclusion: "failure" });
  expect(await fetchState(as, 1)).toBe("unstable");
  await expect(shop.git("push", shop.remote(as.coppice), "eggs:trunk")).rejects.toThrow("declined");

  await as.maintainer("PUT contents/milk.txt", { message: "Milk", content: "YQ==" });
  expect(await fetchState(as, 1)).toBe("behind");
  await refused("is expected");
  await shop.git("pull", "--rebase", "origin", "trunk");
  await shop.git("push", "--force", shop.remote(as.coppice), "eggs");
  await check("ci", { conclusion: "success" }, await shop.git("rev-parse", "HEAD"));
  expect(await fetchState(as, 1)).toBe("clean");
  expect((await as.coppice("PUT pulls/1/merge")).merged).toBe(true);
  await shop.git("push", shop.remote(as.coppice), ":eggs");
  expect(await as.coppice.status("GET branches/eggs")).toBe(404);
});

test("a merge queue merges in order, and drops what conflicts", async ({ github, as, shop }) => {
  const one = await shop.propose("one", { "list.txt": "one\n" });
  const two = await shop.propose("two", { "list.txt": "two\n" });
  const mutate = (call) =>
    as.coppice("POST /graphql", { query: `mutation { ${call} { mergeQueueEntry { id } } }` });
  const enqueue = ({ node_id, head }, sha = head.sha) =>
    mutate(`enqueuePullRequest(input: { pullRequestId: "${node_id}", expectedHeadOid: "${sha}" })`);
  const refusal = { errors: [{ type: "UNPROCESSABLE" }] };
  expect(await enqueue(one)).toMatchObject(refusal);
  await as.maintainer("POST rulesets", {
    name: "Queue",
    enforcement: "active",
    conditions: { ref_name: { include: ["~DEFAULT_BRANCH"], exclude: [] } },
    rules: [{ type: "merge_queue" }],
  });
  expect(await as.coppice("GET rules/branches/trunk")).toMatchObject([{ type: "merge_queue" }]);
  expect(await as.coppice("GET rules/branches/one")).toEqual([]);
  await expect(as.maintainer("PUT pulls/1/merge")).rejects.toThrow(/405.*through the merge queue/);
  expect(await enqueue(one, shop.first)).toMatchObject(refusal);

  shop.takeEvents();
  expect((await enqueue(one)).data.enqueuePullRequest.mergeQueueEntry.id).toBeTypeOf("string");
  expect(await enqueue(one)).toMatchObject(refusal);
  expect((await graphqlPull(as, 1)).isInMergeQueue).toBe(true);
  await expect(shop.git("push", "--force", "origin", "two:one")).rejects.toThrow("declined");
  await mutate(`dequeuePullRequest(input: { id: "${one.node_id}" })`);
  expect((await graphqlPull(as, 1)).isInMergeQueue).toBe(false);
  expect(shop.takeEvents().filter((event) => !/^(push|check_suite)/.test(event))).toEqual([
    "pull_request.enqueued",
    "merge_group.checks_requested",
    "pull_request.dequeued",
    "merge_group.destroyed",
  ]);

  await enqueue(two);
  await enqueue(one);
  github.advanceMergeQueue("maintainer/shop");
  const left = github.deliveries.map(({ payload }) => payload).filter(({ action }) => action === "dequeued");
  expect(left.map(({ number, reason }) => `${number} ${reason}`)).toEqual([
    "1 MANUAL",
    "2 MERGE",
    "1 MERGE_CONFLICT",
  ]);
  const { commit } = await as.coppice("GET branches/trunk");
  expect(await as.maintainer("GET pulls/2")).toMatchObject({ merged: true, merge_commit_sha: commit.sha });
  expect(await fetchState(as, 1)).toBe("dirty");
});

test("a stack can be listed, retargeted and reported on", async ({ github, as, shop }) => {
  const { head } = await shop.propose("parent", { "a.txt": "a" });
  await shop.propose("child", { "b.txt": "b" }, { base: "parent", draft: true });
  await as.maintainer("POST issues/1/labels", { labels: ["land"] });
  expect(await as.coppice("GET pulls?sort=created&direction=asc")).toMatchObject([
    { number: 1, labels: [{ name: "land" }], updated_at: expect.any(String) },
    { number: 2, draft: true, head: { repo: { id: shop.repo.id } } },
  ]);
  await as.coppice("PATCH pulls/2", { base: "trunk" });
  expect(github.deliveries.at(-1).payload).toMatchObject({
    action: "edited",
    changes: { base: { ref: { from: "parent" }, sha: { from: head.sha } } },
  });
  expect(await fetchState(as, 2)).toBe("draft");

  const run = await as.coppice("POST check-runs", {
    name: "land",
    head_sha: head.sha,
    conclusion: "neutral",
  });
  const output = { title: "Second", summary: "After #1" };
  expect(await as.coppice(`PATCH check-runs/${run.id}`, { output })).toMatchObject({
    conclusion: "neutral",
    html_url: `${shop.repo.html_url}/runs/${run.id}`,
    output,
  });
});
