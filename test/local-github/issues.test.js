import { expect } from "vitest";
import { test } from "./fixtures.js";

const names = (labels) => labels.map(({ name }) => name);

test("an issue made with labels is several events, and a stranger's labels are dropped", async ({
  as,
  shop,
}) => {
  const issue = await as.triager("POST issues", { title: "One", labels: ["agent", "bug"] });
  expect(issue.body).toBeNull();
  expect(shop.takeEvents()).toEqual(["issues.opened", "issues.labeled", "issues.labeled"]);
  expect((await as.stranger("POST issues", { title: "Two", labels: ["agent"] })).labels).toEqual([]);
  expect(await as.stranger.status("POST issues/2/labels", { labels: ["agent"] })).toBe(403);
  expect(await as.coppice("GET issues?labels=AGENT")).toMatchObject([{ number: 1 }]);
});

test("an issue form applies existing labels for a stranger", async ({ github, as, shop }) => {
  await as.maintainer("POST labels", { name: "agent" });
  const form = {
    repo: "maintainer/shop",
    login: "stranger",
    title: "Hi",
    body: "",
    labels: ["agent", "missing"],
  };
  expect(names(github.submitIssueForm(form).labels)).toEqual(["agent"]);
  expect(shop.takeEvents()).toEqual(["issues.opened", "issues.labeled"]);
  expect(github.deliveries.at(-1).payload.sender.login).toBe("stranger");
});

test("labels ignore case, and only a real change is an event", async ({ as, shop }) => {
  await as.maintainer("POST issues", { title: "One", labels: ["Agent"] });
  shop.takeEvents();
  expect(await as.maintainer.status("POST labels", { name: "agent" })).toBe(422);
  expect((await as.coppice("GET labels/agent")).name).toBe("Agent");
  expect(names(await as.triager("POST issues/1/labels", { labels: ["agent"] }))).toEqual(["Agent"]);
  expect(shop.takeEvents()).toEqual([]);
  await as.triager("PUT issues/1/labels", { labels: ["agent:codex", "bug"] });
  await as.triager("DELETE issues/1/labels/BUG");
  expect(shop.takeEvents()).toEqual([
    "issues.unlabeled",
    "issues.labeled",
    "issues.labeled",
    "issues.unlabeled",
  ]);
  expect(await as.triager.status("DELETE issues/1/labels/bug")).toBe(404);
  expect(names(await as.coppice("GET issues/1/labels"))).toEqual(["agent:codex"]);
  expect(names(await as.coppice("GET labels"))).toEqual(["Agent", "agent:codex", "bug"]);
});

test("authors edit and close their own issues, and nobody else's", async ({ github, as, shop }) => {
  await as.stranger("POST issues", { title: "Mine", body: "Before" });
  await as.maintainer("POST issues", { title: "Theirs" });
  shop.takeEvents();
  await as.stranger("PATCH issues/1", { body: "After" });
  expect(github.deliveries.at(-1).payload.changes).toEqual({ body: { from: "Before" } });
  await as.stranger("PATCH issues/1", { state: "closed", state_reason: "not_planned" });
  expect(await as.coppice("GET issues?state=closed")).toMatchObject([
    { number: 1, state_reason: "not_planned" },
  ]);
  await as.triager("PATCH issues/1", { state: "open" });
  expect(shop.takeEvents()).toEqual(["issues.edited", "issues.closed", "issues.reopened"]);
  expect(await as.stranger.status("PATCH issues/2", { state: "closed" })).toBe(403);
});

test("a comment is made, reacted to, edited and deleted", async ({ as, shop }) => {
  await as.maintainer("POST issues", { title: "One" });
  const { id, performed_via_github_app } = await as.coppice("POST issues/1/comments", { body: "Working" });
  expect(performed_via_github_app.slug).toBe("coppice");
  const react = () => as.other.status(`POST issues/comments/${id}/reactions`, { content: "eyes" });
  expect([await react(), await react()]).toEqual([201, 200]);
  expect(await as.coppice(`GET issues/comments/${id}/reactions`)).toMatchObject([
    { user: { login: "other[bot]" } },
  ]);
  expect(await as.stranger.status(`PATCH issues/comments/${id}`, { body: "Mine" })).toBe(403);
  await as.coppice(`PATCH issues/comments/${id}`, { body: "Done" });
  expect(await as.coppice(`GET issues/comments/${id}`)).toMatchObject({
    body: "Done",
    reactions: { eyes: 1 },
  });
  await as.maintainer(`DELETE issues/comments/${id}`);
  expect(await as.coppice.status(`PATCH issues/comments/${id}`, { body: "Again" })).toBe(404);
  expect(shop.takeEvents().slice(1)).toEqual([
    "issue_comment.created",
    "issue_comment.edited",
    "issue_comment.deleted",
  ]);
});

test("lists come in pages of 30, and of 100 at most", async ({ github, as }) => {
  await as.maintainer("POST issues", { title: "Long" });
  for (let n = 1; n <= 101; n++) await as.stranger("POST issues/1/comments", { body: `${n}` });
  expect(await as.coppice("GET issues/1/comments")).toHaveLength(30);
  const first = await as.coppice.call("GET issues/1/comments?per_page=500");
  expect(first.data).toHaveLength(100);
  const [, next] = /<([^>]+)>; rel="next"/.exec(first.headers.get("Link"));
  const last = await as.coppice.call(`GET ${next.replace(github.apiUrl, "")}`);
  expect(last.data).toMatchObject([{ body: "101" }]);
  expect(last.headers.get("Link")).not.toContain("next");
});

test("text over GitHub's limits is refused", async ({ as }) => {
  const open = (issue) => as.maintainer.status("POST issues", { title: "One", ...issue });
  expect(await open({ title: "🎉".repeat(256), body: "x".repeat(65_536) })).toBe(201);
  expect(await open({ title: "x".repeat(257) })).toBe(422);
  expect(await open({ body: "x".repeat(65_537) })).toBe(422);
  expect(await open({ labels: ["x".repeat(51)] })).toBe(422);
  for (const body of ["x".repeat(65_537), " "]) {
    expect(await as.coppice.status("POST issues/1/comments", { body })).toBe(422);
  }
});

test("a deleted user's posts have no user", async ({ github, as }) => {
  await as.stranger("POST issues", { title: "One" });
  await as.stranger("POST issues/1/comments", { body: "Bye" });
  github.deleteUser("stranger");
  await as.maintainer("POST issues/1/labels", { labels: ["agent"] });
  expect(github.deliveries.at(-1).payload.issue.user.login).toBe("ghost");
  expect((await as.coppice("GET issues/1")).user).toBeNull();
  expect(await as.coppice("GET issues/1/comments")).toMatchObject([{ user: null }]);
  expect(await as.coppice.status("GET collaborators/stranger/permission")).toBe(404);
  expect(await as.stranger.status("GET /user")).toBe(401);
});

test("a locked issue takes only writers' comments, and a deleted or disabled one is gone", async ({
  github,
  as,
  shop,
}) => {
  for (const title of ["One", "Two"]) await as.maintainer("POST issues", { title });
  await as.maintainer("PUT issues/1/lock");
  const comment = (who) => as[who].status("POST issues/1/comments", { body: "Hi" });
  expect(await Promise.all(["maintainer", "stranger", "coppice"].map(comment))).toEqual([201, 403, 403]);

  github.deleteIssue({ repo: "maintainer/shop", login: "maintainer", number: 2 });
  expect(shop.takeEvents().at(-1)).toBe("issues.deleted");
  expect(await as.coppice.status("GET issues/2")).toBe(410);
  expect(await as.coppice("GET issues")).toMatchObject([{ number: 1, locked: true }]);

  await as.maintainer("PATCH /repos/maintainer/shop", { has_issues: false });
  expect(await as.coppice.status("GET issues/1")).toBe(410);
  expect(await as.coppice.status("POST issues", { title: "Three" })).toBe(410);
});
