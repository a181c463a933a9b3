import { expect } from "vitest";
import { test } from "./fixtures.js";

const query = `query($after: String) {
  repository(owner: "maintainer", name: "shop") { pullRequest(number: 1) {
    reviewThreads(first: 1, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id isResolved isOutdated path line startLine
        comments(first: 10) { nodes { databaseId fullDatabaseId body diffHunk author { login __typename } } } }
    }
  } }
}`;

async function threads(as, after) {
  const { data } = await as.coppice("POST /graphql", { query, variables: { after } });
  return data.repository.pullRequest.reviewThreads;
}

const list = { "list.txt": "apples\nbread\ncheese\ndates\neggs\n" };
const on = (line, body) => ({ path: "list.txt", line, body });

test("a review with inline comments is one event and one more for each", async ({ github, as, shop }) => {
  await shop.propose("more", list);
  shop.takeEvents();
  const review = await as.maintainer("POST pulls/1/reviews", {
    event: "REQUEST_CHANGES",
    comments: [on(4, "Figs")],
  });
  expect(shop.takeEvents()).toEqual(["pull_request_review.submitted", "pull_request_review_comment.created"]);
  expect(github.deliveries.at(-2).payload.review).toMatchObject({ state: "changes_requested", body: null });
  expect(await as.coppice("GET pulls/1/reviews")).toEqual([review]);
  expect(await as.coppice(`GET pulls/1/reviews/${review.id}`)).toMatchObject({ state: "CHANGES_REQUESTED" });
  const [comment] = await as.coppice(`GET pulls/1/reviews/${review.id}/comments`);
  expect(comment.diff_hunk).toBe("@@ -1,3 +1,5 @@\n apples\n bread\n cheese\n+dates");

  await as.coppice(`POST pulls/comments/${comment.id}/reactions`, { content: "eyes" });
  expect(await as.coppice(`GET pulls/comments/${comment.id}/reactions`)).toMatchObject([{ content: "eyes" }]);
  const react = `mutation { addReaction(input: { subjectId: "${review.node_id}", content: EYES }) { reaction { content } } }`;
  expect(await as.coppice("POST /graphql", { query: react })).toEqual({
    data: { addReaction: { reaction: { content: "EYES" } } },
  });

  expect(await as.coppice.status("POST pulls/1/reviews", { event: "APPROVE" })).toBe(422);
  expect(
    await as.maintainer.status("POST pulls/1/reviews", { event: "COMMENT", comments: [on(9, "Far")] }),
  ).toBe(422);
});

test("threads follow their lines, go out of date, take replies and resolve", async ({ github, as, shop }) => {
  const { head } = await shop.propose("more", list);
  const first = await as.stranger("POST pulls/1/comments", {
    ...on(4, "Why?"),
    start_line: 3,
    commit_id: head.sha,
  });
  await as.maintainer("POST pulls/1/comments", { ...on(5, "No eggs"), commit_id: head.sha });
  await as.coppice(`POST pulls/1/comments/${first.id}/replies`, { body: "Because" });
  await shop.push({ "list.txt": "almonds\napples\nbread\ncheese\ndates\nfigs\n" });
  github.deleteUser("stranger");

  const one = await threads(as);
  expect(one.nodes).toMatchObject([{ line: 5, startLine: 4, isOutdated: false, isResolved: false }]);
  expect(one.nodes[0].comments.nodes).toMatchObject([
    { databaseId: first.id, fullDatabaseId: `${first.id}`, author: null },
    { body: "Because", author: { login: "coppice", __typename: "Bot" } },
  ]);
  const two = await threads(as, one.pageInfo.endCursor);
  expect(two).toMatchObject({ pageInfo: { hasNextPage: false }, nodes: [{ line: null, isOutdated: true }] });
  expect(await as.coppice("GET pulls/1/comments")).toMatchObject([
    { line: 5 },
    { line: null },
    { in_reply_to_id: first.id },
  ]);

  const resolve = `mutation { resolveReviewThread(input: { threadId: "${one.nodes[0].id}" }) { thread { id } } }`;
  await as.coppice("POST /graphql", { query: resolve });
  expect((await threads(as)).nodes[0].isResolved).toBe(true);
  const unbounded = await as.coppice("POST /graphql", { query: query.replace("(first: 10)", "") });
  expect(unbounded.errors[0].message).toContain("first");
});

test("a pending review is its author's alone, blocks their other reviews, and is heard of once submitted", async ({
  as,
  shop,
}) => {
  await shop.propose("more", list);
  await as.maintainer("POST pulls/1/reviews", { event: "COMMENT", comments: [on(4, "Figs")] });
  const [first] = await as.maintainer("GET pulls/1/comments");
  const [thread] = (await threads(as)).nodes;
  shop.takeEvents();

  const discarded = await as.coppice("POST pulls/1/reviews", { body: "Never mind." });
  await as.coppice(`DELETE pulls/1/reviews/${discarded.id}`);
  const pending = await as.coppice("POST pulls/1/reviews", { body: "One answer." });
  expect(pending.state).toBe("PENDING");
  expect(pending).not.toHaveProperty("submitted_at");
  const reply = (review) =>
    as.coppice("POST /graphql", {
      query: `mutation { addPullRequestReviewThreadReply(input: {
        pullRequestReviewId: "${review.node_id}", pullRequestReviewThreadId: "${thread.id}", body: "Done"
      }) { comment { body } } }`,
    });
  expect((await reply(discarded)).errors).toMatchObject([{ type: "NOT_FOUND" }]);
  await reply(pending);
  const at = `pulls/1/reviews/${pending.id}`;
  expect(await as.coppice(`GET ${at}/comments`)).toMatchObject([{ body: "Done" }]);
  expect(await as.coppice("GET pulls/1/reviews")).toHaveLength(2);
  expect(await as.maintainer("GET pulls/1/reviews")).toHaveLength(1);
  expect(await as.maintainer("GET pulls/1/comments")).toEqual([first]);
  expect(await as.maintainer.status(`GET ${at}`)).toBe(404);
  expect(await as.coppice.status("POST pulls/1/reviews", { event: "COMMENT", body: "Another." })).toBe(422);
  expect(await as.coppice.status(`POST pulls/1/comments/${first.id}/replies`, { body: "Now" })).toBe(422);
  expect(shop.takeEvents()).toEqual([]);

  await as.coppice(`POST ${at}/events`, { event: "COMMENT" });
  expect(shop.takeEvents()).toEqual(["pull_request_review.submitted", "pull_request_review_comment.created"]);
  expect(await as.maintainer(`GET ${at}`)).toMatchObject({ state: "COMMENTED", body: "One answer." });
  expect((await as.maintainer("GET pulls/1/comments"))[1]).toMatchObject({ in_reply_to_id: first.id });
  expect(await as.coppice.status(`POST ${at}/events`, { event: "COMMENT" })).toBe(422);
  expect(await as.coppice.status(`DELETE ${at}`)).toBe(422);
});
