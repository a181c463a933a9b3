import { expect } from "vitest";
import { test } from "./fixtures.js";

const mutation = (name) =>
  `mutation($id: ID!) { ${name}(input: { pullRequestId: $id }) { pullRequest { isDraft } } }`;

test.for([
  { method: "merge", parents: 2, subjects: ["Merge pull request #2 from maintainer/eggs", "Write ham.txt"] },
  { method: "squash", parents: 1, subjects: ["Merge eggs (#2)", "Write milk.txt"] },
  { method: "rebase", parents: 1, subjects: ["Write ham.txt", "Write eggs.txt"] },
])("$method makes real commits and closes the issue", async ({ method, parents, subjects }, { as, shop }) => {
  await as.maintainer("POST issues", { title: "Eggs" });
  await shop.propose("eggs", { "eggs.txt": "6\n" }, { body: "Closes #1" });
  await shop.push({ "ham.txt": "1\n" });
  await shop.git("checkout", "trunk");
  await shop.push({ "milk.txt": "2\n" });
  shop.takeEvents();

  const { sha } = await as.maintainer("PUT pulls/2/merge", { merge_method: method });
  expect(shop.takeEvents()).toEqual([
    "pull_request.closed",
    "issues.closed",
    "push",
    "check_suite.requested",
  ]);
  await shop.git("pull", "--ff-only", "origin", "trunk");
  expect((await shop.git("ls-files")).split("\n")).toEqual(["eggs.txt", "ham.txt", "list.txt", "milk.txt"]);
  expect((await shop.git("log", "-1", "--format=%P")).split(" ")).toHaveLength(parents);
  expect((await shop.git("log", "-2", "--topo-order", "--format=%s")).split("\n")).toEqual(subjects);
  expect(await as.maintainer("GET pulls/2")).toMatchObject({
    merged: true,
    merge_commit_sha: sha,
    commits: 2,
  });
  expect(await as.coppice("GET pulls/2/files")).toMatchObject([
    { filename: "eggs.txt" },
    { filename: "ham.txt" },
  ]);
  expect(await as.coppice("GET pulls/2/commits")).toHaveLength(2);
  expect(await as.maintainer.status("PUT pulls/2/merge")).toBe(405);
});

test("mergeable is null at first, and a conflict cannot be merged", async ({ as, shop }) => {
  await shop.propose("one", { "list.txt": "one\n" });
  await shop.propose("two", { "list.txt": "two\n" });
  const mergeable = async () => (await as.coppice("GET pulls/2")).mergeable;
  expect([await mergeable(), await mergeable()]).toEqual([null, true]);
  expect(await as.triager.status("PUT pulls/1/merge")).toBe(404);
  expect(await as.maintainer.status("PUT pulls/1/merge", { sha: shop.first })).toBe(409);
  await as.maintainer("PUT pulls/1/merge");
  expect([await mergeable(), await mergeable()]).toEqual([null, false]);
  expect(await as.maintainer.status("PUT pulls/2/merge")).toBe(405);
});

test("a pull request needs commits and must be the only open one of its branch", async ({ as, shop }) => {
  await shop.propose("eggs", { "eggs.txt": "6" });
  await shop.git("push", "origin", "trunk:same");
  const open = (head) => as.coppice("POST pulls", { title: "Again", head, base: "trunk" });
  await expect(open("maintainer:eggs")).rejects.toThrow(/422.*already exists for maintainer:eggs/);
  await expect(open("same")).rejects.toThrow(/422.*No commits between trunk and same/);
  await expect(open("missing")).rejects.toThrow(/422.*"head"/);
  expect(await as.coppice("GET pulls?head=maintainer:same")).toEqual([]);
  expect(await as.coppice("GET pulls?head=same")).toHaveLength(1);
  expect(await as.coppice("GET issues")).toMatchObject([{ pull_request: { merged_at: null } }]);

  shop.takeEvents();
  await as.triager("POST issues/1/labels", { labels: ["bug"] });
  await as.triager("DELETE issues/1/labels/bug");
  await as.triager("POST issues/1/comments", { body: "Good" });
  await as.coppice("PATCH pulls/1", { body: "More" });
  expect(shop.takeEvents()).toEqual([
    "pull_request.labeled",
    "pull_request.unlabeled",
    "issue_comment.created",
    "pull_request.edited",
  ]);
});

test("a draft cannot merge until it is ready, and private repositories have none", async ({ as, shop }) => {
  const { node_id: id } = await shop.propose("eggs", { "eggs.txt": "6" }, { draft: true });
  const run = (who, name) => who("POST /graphql", { query: mutation(name), variables: { id } });
  expect(await as.maintainer.status("PUT pulls/1/merge")).toBe(405);
  expect((await run(as.stranger, "markPullRequestReadyForReview")).errors).toMatchObject([
    { type: "FORBIDDEN" },
  ]);
  shop.takeEvents();
  await run(as.coppice, "markPullRequestReadyForReview");
  expect((await as.coppice("GET pulls/1")).draft).toBe(false);
  await run(as.coppice, "convertPullRequestToDraft");
  expect(shop.takeEvents()).toEqual(["pull_request.ready_for_review", "pull_request.converted_to_draft"]);

  await as.maintainer("PATCH", { private: true });
  await expect(shop.propose("ham", { "ham.txt": "1" }, { draft: true })).rejects.toThrow(/422.*Draft/);
});

test("closing keywords act only on the default branch, from commit messages too", async ({ as, shop }) => {
  for (const title of ["One", "Two", "Three"]) await as.maintainer("POST issues", { title });
  const open = async () =>
    (await as.coppice("GET issues")).filter((each) => !each.pull_request).map((each) => each.title);
  await shop.propose("parent", { "a.txt": "a" }, { body: "`Fixes #3` and fixes elsewhere/shop#3" });
  await shop.propose("child", { "b.txt": "b" }, { base: "parent", body: "Closes #1", message: "Fixes: #2" });
  await as.maintainer("PUT pulls/5/merge");
  expect(await open()).toEqual(["Three", "Two", "One"]);
  await as.maintainer("PUT pulls/4/merge", { merge_method: "squash" });
  expect(await open()).toEqual(["Three", "One"]);
});

test("a push moves the pull request, and merges it once the base holds its head", async ({ as, shop }) => {
  await shop.propose("eggs", { "eggs.txt": "6" });
  const sha = await shop.push({ "eggs.txt": "12" });
  expect(shop.takeEvents().at(-1)).toBe("pull_request.synchronize");
  expect(await shop.git("ls-remote", "origin", "refs/pull/1/head")).toContain(sha);
  await shop.git("push", "origin", "eggs:trunk");
  expect(await as.maintainer("GET pulls/1")).toMatchObject({ state: "closed", merged: true });
});

test("deleting a branch closes the pull requests from it and into it", async ({ as, shop }) => {
  await shop.propose("parent", { "a.txt": "a" });
  await shop.propose("child", { "b.txt": "b" }, { base: "parent" });
  await as.coppice("DELETE git/refs/heads/parent");
  expect(await as.coppice("GET pulls")).toEqual([]);
  await expect(as.maintainer("PATCH pulls/1", { state: "open" })).rejects.toThrow(/422.*has been deleted/);
  await shop.git("push", "origin", "parent");
  expect((await as.maintainer("PATCH pulls/1", { state: "open" })).state).toBe("open");
  await shop.git("push", "origin", ":parent");
  expect(shop.takeEvents().slice(-3)).toEqual(["pull_request.reopened", "push", "pull_request.closed"]);
});

test("deletion on merge retargets the children first", async ({ as, shop }) => {
  await as.maintainer("PATCH", { delete_branch_on_merge: true });
  await shop.propose("parent", { "a.txt": "a" });
  await shop.propose("child", { "b.txt": "b" }, { base: "parent" });
  await as.maintainer("PUT pulls/1/merge", { merge_method: "squash" });
  expect(await as.coppice.status("GET branches/parent")).toBe(404);
  expect(await as.coppice("GET pulls/2")).toMatchObject({
    state: "open",
    base: { ref: "trunk" },
    commits: 2,
  });
});

test("a fork's pull request is reachable only as refs/pull/N/head", async ({ github, as, shop }) => {
  const fork = await as.stranger("POST forks");
  const toFork = (who) => shop.git("push", shop.remote(who, fork.clone_url), "HEAD:idea");
  await shop.commit({ "idea.txt": "1" });
  await expect(toFork(as.coppice)).rejects.toThrow("403");
  await toFork(as.stranger);
  await as.stranger("POST pulls", { title: "Idea", head: "stranger:idea", base: "trunk" });
  const sha = await shop.commit({ "idea.txt": "2" });
  await toFork(as.stranger);
  expect(shop.takeEvents()).toEqual(["pull_request.opened", "pull_request.synchronize"]);
  expect(await shop.git("ls-remote", "origin", "*idea", "refs/pull/1/head")).toBe(`${sha}\trefs/pull/1/head`);
  github.deleteUser("stranger");
  expect(await as.coppice("GET pulls/1")).toMatchObject({
    user: { login: "ghost" },
    head: { repo: { fork: true } },
  });
});
