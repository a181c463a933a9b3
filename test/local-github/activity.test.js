import { expect, vi } from "vitest";
import { test as base } from "./fixtures.js";

const test = base.extend({
  /** Moves the clock on by some seconds, and gives the time as GitHub writes it. */
  // oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern
  async later({}, use) {
    await use(() => {
      vi.setSystemTime(Date.now() + 5000);
      return new Date().toISOString().replace(/\.\d+/, "");
    });
    vi.useRealTimers();
  },
});

test("events say who did what, and each moves `updated_at`", async ({ as, shop, later }) => {
  await shop.propose("eggs", { "eggs.txt": "6\n" });
  await as.maintainer("POST issues", { title: "One" });
  const steps = [
    [2, as.triager, "POST issues/2/labels", { labels: ["agent"] }],
    [2, as.coppice, "DELETE issues/2/labels/agent"],
    [1, as.maintainer, "POST pulls/1/reviews", { event: "APPROVE" }],
    [2, as.stranger, "POST issues/2/comments", { body: "Text" }],
    [2, as.maintainer, "PATCH issues/2", { title: "Two", state: "closed" }],
    [2, as.maintainer, "PATCH issues/2", { state: "open" }],
    [1, as.maintainer, "PUT pulls/1/merge"],
  ];
  for (const [number, client, route, body] of steps) {
    const now = later();
    await client(route, body);
    expect(await as.coppice(`GET issues?state=all&since=${now}`)).toMatchObject([
      { number, updated_at: now },
    ]);
  }

  expect(await as.coppice("GET issues/2/events")).toMatchObject([
    { event: "labeled", actor: { login: "triager" }, label: { name: "agent" } },
    { event: "unlabeled", performed_via_github_app: { slug: "coppice" } },
    { event: "renamed", rename: { from: "One", to: "Two" } },
    { event: "closed" },
    { event: "reopened" },
  ]);
  const { merge_commit_sha, merged_at } = await as.maintainer("GET pulls/1");
  expect(await as.coppice("GET issues/events?per_page=3")).toMatchObject([
    { event: "closed", issue: { number: 1 } },
    { event: "merged", commit_id: merge_commit_sha, created_at: merged_at },
    { event: "reopened", issue: { number: 2 } },
  ]);
});

test("a repository's comments are listed by age or by their last change", async ({ as, shop, later }) => {
  const { head } = await shop.propose("eggs", { "eggs.txt": "6\n" });
  const bodies = async (path) => (await as.coppice(`GET ${path}`)).map(({ body }) => body);
  const inline = (body) =>
    as.maintainer("POST pulls/1/comments", { body, path: "eggs.txt", line: 1, commit_id: head.sha });
  await as.maintainer("POST issues", { title: "One" });
  const { id } = await as.maintainer("POST issues/2/comments", { body: "a" });
  await as.maintainer("POST issues/1/comments", { body: "b" });
  await inline("x");
  const since = later();
  await as.maintainer(`PATCH issues/comments/${id}`, { body: "A" });
  await inline("y");

  expect(await bodies("issues/comments?direction=desc")).toEqual(["A", "b"]);
  expect(await bodies("issues/comments?sort=updated&direction=asc")).toEqual(["b", "A"]);
  expect(await bodies(`issues/comments?since=${since}`)).toEqual(["A"]);
  expect(await bodies("pulls/comments?sort=created&direction=desc")).toEqual(["y", "x"]);
  expect(await bodies(`pulls/comments?since=${since}`)).toEqual(["y"]);

  await as.maintainer("PATCH issues/2", { title: "No edit of the body" });
  await as.maintainer("PATCH pulls/1", { body: "Other" });
  const query = `{ repository(owner: "maintainer", name: "shop") {
    issue(number: 2) { lastEditedAt }
    issueOrPullRequest(number: 1) { ... on PullRequest { lastEditedAt editor { login } } }
  } }`;
  expect((await as.coppice("POST /graphql", { query })).data.repository).toEqual({
    issue: { lastEditedAt: null },
    issueOrPullRequest: { lastEditedAt: since, editor: { login: "maintainer" } },
  });
});
