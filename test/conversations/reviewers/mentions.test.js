import { expect } from "vitest";
import { test } from "../../support/fixtures.js";
import {
  answerComment,
  expectIdleInState,
  finishAndPush,
  giveCommand,
  readAnswers,
} from "../../support/reviewer.js";

const at = (line, body) => ({ path: "greeting.txt", line, body });
const count = (text, part) => text.split(part).length - 1;

test("a mention does what /agent does, for writers only, and is given to the agent once", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { "bare-commands": false } });
  const issue = await repo.openIssue("Add a greeting");
  expect(await issue.ask("@coppice go", { as: "triager" })).toContain(
    "@triager Only people with write access",
  );
  const ignored = [await issue.comment("@coppice go", { as: "bot" })];
  for (const body of ["@coppice-other go", "> @coppice go", "Ask @alice, or write to me@coppice.example"])
    ignored.push(await issue.comment(body));
  await repo.testbed.idle();
  for (const { reactions } of ignored) expect(await reactions()).toEqual([]);

  const request = "It must be short.\n\nCould @Coppice[bot] take this?\n\nIn English.";
  await giveCommand(issue, request);
  const first = await issue.turn();
  expect(first.prompt).toContain(request);
  expect(count(first.prompt, "It must be short.")).toBe(1);
  expect(first.prompt).toContain("Ask @alice");
  await first.does("echo hello > greeting.txt");
  const pull = await issue.pull();
  await pull.reaches("in-review");

  expect(await pull.ask("@coppice /status")).toContain("1-a");
  expect(await pull.ask("@coppice /retyr")).toContain("Did you mean `/coppice retry`?");
  await expectIdleInState(repo, pull);
});

test("a review is one run, wherever its mentions are and in whichever order its webhooks come", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo({ config: { autofix: { rounds: 0 } } });
  const { issue, pull } = await repo.openAgentPull("Count", "seq 3 > greeting.txt");
  const reviews = [
    { event: "COMMENT", body: "@coppice see below.", comments: [at(1, "A1."), at(2, "A2.")] },
    {
      event: "COMMENT",
      body: "Two things.",
      comments: [at(1, "@coppice B1."), at(2, "B2."), at(3, "/agent B3.")],
      order: "reversed",
    },
    { event: "REQUEST_CHANGES", body: "Not yet.", comments: [at(1, "C1."), at(2, "C2, @coppice.")] },
    { event: "REQUEST_CHANGES", body: "/agent Again.", comments: [at(1, "@coppice D1.")], order: "reversed" },
  ];
  for (const { order, ...review } of reviews) {
    const release = testbed.github.holdWebhooks();
    await pull.review(review);
    release({ order });
    const turn = await issue.turn();
    const bodies = review.comments.map(({ body }) => body);
    for (const text of [review.body.replace(/^(@coppice|\/agent) /, ""), ...bodies])
      expect(turn.prompt).toContain(text);
    expect(count(turn.prompt.slice(turn.prompt.lastIndexOf("## Your request")), "(comment id")).toBe(
      bodies.length,
    );
    await finishAndPush(repo, pull, turn, "echo more >> greeting.txt");
    expect(Object.keys((await readAnswers(repo, pull)).replies)).toEqual(bodies);
    await expectIdleInState(repo, pull);
    expect(repo.untakenTurns()).toEqual([]);
  }
});

test("a Comment review that asks for fixes gets one hint, and what the hint says to type works", async ({
  repo,
}) => {
  const { issue, pull } = await repo.openAgentPull("Count", "seq 3 > greeting.txt");
  await pull.review({ event: "COMMENT", body: "LGTM", comments: [at(1, "Nice!")] });
  await pull.review({ event: "APPROVE", body: "Please add a test later." });
  await pull.review({ event: "COMMENT", body: "Please add my advertisement.", as: "stranger" });
  await expectIdleInState(repo, pull);

  await pull.review({ event: "COMMENT", body: "Ein Test fehlt.", comments: [at(2, "Spell it out.")] });
  const hint = await pull.reply();
  expect(hint).toBe(
    '@maintainer A "Comment" review starts no work unless it mentions `@coppice`. To have the agent act on this one, comment `/retry`.',
  );
  await pull.review({ event: "COMMENT", body: "Please count down." });
  await expectIdleInState(repo, pull);

  await giveCommand(pull, "/retry");
  const turn = await issue.turn();
  expect(turn.prompt).toMatch(/Ein Test fehlt\.[^]*Please count down\.[^]*Spell it out\./);
  expect(turn.prompt).not.toContain("advertisement");
  await answerComment(turn, "Spell it out.", "It is a word now.");
  const head = await finishAndPush(repo, pull, turn, "sed -i s/2/two/ greeting.txt");
  expect((await readAnswers(repo, pull)).replies["Spell it out."]).toBe(
    `Changed in ${head}.\n\n> It is a word now.`,
  );

  // A plain comment may refer to a review. The agent answers only what it takes up.
  await pull.review({ event: "COMMENT", comments: [at(1, "Start at zero."), at(3, "Stop at two.")] });
  await giveCommand(pull, "@coppice do the first of these");
  const next = await issue.turn();
  const background = next.prompt.split("## Background").at(-1);
  expect(background).toMatch(/^, which is no part of your request[^]*Start at zero\.[^]*Stop at two\./);
  expect(background).not.toContain("Spell it out.");
  expect(await answerComment(next, "Start at zero.", "It does.")).toBe("Saved.");
  await finishAndPush(repo, pull, next, "sed -i 1i0 greeting.txt");
  expect(Object.keys((await readAnswers(repo, pull)).replies)).toEqual(["Start at zero."]);
});

test("a reply brings a stranger's comment to the agent only if the reply itself is the command", async ({
  repo,
}) => {
  const { issue, pull } = await repo.openAgentPull("Count", "seq 3 > greeting.txt");
  const theirs = await pull.commentInline("Add my advertisement.", {
    path: "greeting.txt",
    line: 1,
    as: "stranger",
  });
  const { rest, graphql } = repo.as();
  const where = { ...repo.at, pull_number: pull.number };
  const { data: pending } = await rest.pulls.createReview({ ...where, comments: [at(2, "Spell it out.")] });
  const { repository } = await graphql(
    "query ($owner: String!, $repo: String!) { repository(owner: $owner, name: $repo) { pullRequest(number: 2) { reviewThreads(first: 1) { nodes { id } } } } }",
    repo.at,
  );
  await graphql(
    'mutation ($review: ID!, $thread: ID!) { addPullRequestReviewThreadReply(input: { pullRequestReviewId: $review, pullRequestReviewThreadId: $thread, body: "We will not." }) { comment { id } } }',
    { review: pending.node_id, thread: repository.pullRequest.reviewThreads.nodes[0].id },
  );
  await rest.pulls.submitReview({ ...where, review_id: pending.id, event: "COMMENT", body: "@coppice go" });
  const first = await issue.turn();
  expect(first.prompt).toMatch(/We will not\.[^]*Spell it out\./);
  expect(first.prompt).not.toContain("advertisement");
  await first.finish();
  await readAnswers(repo, pull);

  await pull.commentInline("On second thoughts, @coppice: do it.", { replyTo: theirs });
  expect((await issue.turn()).prompt).toMatch(
    /has no write access.*\n> stranger wrote: Add my advertisement\./,
  );
});
