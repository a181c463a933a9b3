import { expect } from "vitest";
import { callRefusedTool, callTool } from "../../support/agent-tools.js";
import { testWith } from "../../support/fixtures.js";
import {
  answerComment,
  expectIdleInState,
  finishAndPush,
  giveCommand,
  readAnswers,
} from "../../support/reviewer.js";
import { SHORT_TIMERS } from "../../support/testbed.js";
import { openPull } from "../../together/pulls.js";

const test = testWith({ config: { timers: { retry: SHORT_TIMERS.retry } } });
const at = (line, body) => ({ path: "greeting.txt", line, body });
const requestChanges = (pull, ...bodies) =>
  pull.review({ event: "REQUEST_CHANGES", comments: bodies.map((body, index) => at(index + 1, body)) });

/** A client with the token that Coppice has for the repository. Only it sees Coppice's pending review. */
function asCoppice(repo) {
  const { github } = repo.testbed;
  github.tokens[repo.name] = github.exchanges.findLast(
    ({ requestBody }) => requestBody?.repository_ids?.includes(repo.id) && !requestBody.permissions,
  ).responseBody.token;
  return repo.as(repo.name);
}

const listOwnReviews = async (repo, { number }) =>
  (await asCoppice(repo).rest.pulls.listReviews({ ...repo.at, pull_number: number })).data.filter(
    ({ user }) => user.login === "coppice[bot]",
  );

test("each inline comment gets its own answer in one review, through a question and a deleted comment", async ({
  repo,
}) => {
  const { issue, pull } = await repo.openAgentPull("Count", "seq 4 > greeting.txt");
  await requestChanges(pull, "Start at zero.", "Spell it out.", "Is this odd?", "Drop this.");
  const first = await issue.turn();
  expect(first.prompt).toMatch(/`answer_comment` once for each of these ids: \d+, \d+, \d+, \d+\./);
  expect(await callRefusedTool(first, "answer_comment", { id: 7, answer: "Yes.", changed: true })).toMatch(
    /^You were given no comment 7\. The ids are: \d+/,
  );
  await answerComment(first, "Start at zero.", "A first thought.");
  await answerComment(first, "Drop this.", "Dropped it.");
  expect(await answerComment(first, "Start at zero.", "It does. Fixes #1, @alice.\n/stop")).toMatch(
    /^Saved\. Still to answer: \d+, \d+\.$/,
  );
  await callTool(first, "ask", { question: "Words or numbers?" });
  await first.does("seq 0 3 > greeting.txt");
  expect(await pull.reply()).toContain("Words or numbers?");
  expect(await listOwnReviews(repo, pull)).toEqual([]);

  const { pulls } = repo.as().rest;
  const { data: comments } = await pulls.listReviewComments({ ...repo.at, pull_number: pull.number });
  await pulls.deleteReviewComment({ ...repo.at, comment_id: comments[3].id });
  await pull.commentInline("@coppice numbers", { replyTo: comments[1] });
  const second = await issue.turn();
  expect(second.prompt).toContain(`each of these ids: ${comments[1].id}, ${comments[2].id}.`);
  await answerComment(second, "Spell it out.", "You chose numbers.", { changed: false });
  await second.finish("It counts from zero.");

  const { summary, replies } = await readAnswers(repo, pull);
  const head = await pull.head();
  expect(summary).toMatch(/^@maintainer [^]*> It counts from zero\./);
  expect(summary).toContain(`**To a deleted comment:** Changed in ${head}.\n\n> Dropped it.`);
  expect(replies).toEqual({
    "Start at zero.": `Changed in ${head}.\n\n> It does. F\u2060ixes #1, @\u2060alice.\n> /stop`,
    "Spell it out.": "Not changed.\n\n> You chose numbers.",
    "Is this odd?": `The agent gave no answer to this comment. See its summary, and what it pushed: ${head}.`,
  });
  await expectIdleInState(repo, pull);
  expect(await listOwnReviews(repo, pull)).toHaveLength(1);

  // The threads are still unresolved, so they come back. Only what the agent says anew is posted.
  await giveCommand(pull, "/retry");
  const third = await issue.turn();
  expect(third.prompt).toContain("You chose numbers.");
  await answerComment(third, "Is this odd?", "Made it even.");
  await third.finish();
  expect((await readAnswers(repo, pull)).replies).toEqual({
    "Is this odd?": "The agent reports a change, but nothing was pushed.\n\n> Made it even.",
  });
});

test("answers are posted once though every write's reply is lost, and as a comment if GitHub refuses the review", async ({
  repo,
  testbed,
}) => {
  const { issue, pull } = await repo.openAgentPull("Count", "seq 3 > greeting.txt");
  await asCoppice(repo).rest.pulls.createReview({ ...repo.at, pull_number: pull.number, body: "Left over." });
  await requestChanges(pull, "Start at zero.", "Spell it out.");
  const first = await issue.turn();
  await answerComment(first, "Start at zero.", "It does.");
  await answerComment(first, "Spell it out.", "It is.");
  let lost = 0;
  const restore = testbed.github.intercept(async ({ method, path, actor }, next) => {
    const reply = await next();
    if (actor !== "coppice[bot]" || method === "GET") return reply;
    const isReply = path === "/graphql" && (await reply.clone().json()).data?.addPullRequestReviewThreadReply;
    if (!isReply && !path.includes("/reviews")) return reply;
    lost++;
    return Response.json({ message: "Server Error" }, { status: 502 });
  });
  await finishAndPush(repo, pull, first, "seq 0 3 > greeting.txt");
  expect(Object.keys((await readAnswers(repo, pull)).replies)).toEqual(["Start at zero.", "Spell it out."]);
  await expectIdleInState(repo, pull);
  restore();
  expect(lost, "the deletion, the start, two replies and the submission").toBe(5);
  expect(await listOwnReviews(repo, pull)).toMatchObject([{ state: "COMMENTED" }]);

  await requestChanges(pull, "Start at one.");
  const second = await issue.turn();
  await answerComment(second, "Start at one.", "You asked for zero.", { changed: false });
  testbed.github.intercept(async ({ method, path }, next) =>
    method === "POST" && path.endsWith("/events")
      ? Response.json({ message: "Unprocessable Entity", documentation_url: "" }, { status: 422 })
      : next(),
  );
  await second.finish();
  expect(await pull.reply()).toMatch(
    /\*\*To \[a comment\]\(\S+#discussion_r\d+\):\*\* Not changed\.\n\n> You asked for zero\./,
  );
  expect(await listOwnReviews(repo, pull)).toMatchObject([{ state: "COMMENTED" }]);
});

test("a bot's findings are answered too, and an agent that declines them with reasons is not stuck", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { "review-bots": ["other"] } });
  const { issue, pull } = await repo.openAgentPull("Count", "seq 3 > greeting.txt");
  await pull.review({ as: "bot", event: "COMMENT", comments: [at(1, "This may overflow.")] });
  const turn = await issue.turn();
  await answerComment(turn, "This may overflow.", "One cannot overflow.", { changed: false });
  await turn.finish();
  expect((await readAnswers(repo, pull)).replies).toEqual({
    "This may overflow.": "Not changed.\n\n> One cannot overflow.",
  });
  await expectIdleInState(repo, pull);
});

test("on a person's PR, the answers go to that PR, even if it is closed by then", async ({
  repo,
  testbed,
}) => {
  const theirs = await openPull(repo, "notes", { files: { "greeting.txt": "1\n2\n" } });
  const comments = [at(1, "Start at zero."), at(2, "Spell it out.")];
  await theirs.review({ event: "COMMENT", body: "@coppice fix these", comments });
  const turn = await repo.turn();
  await answerComment(turn, "Start at zero.", "It does.");
  await answerComment(turn, "Spell it out.", "Numbers are clearer.", { changed: false });
  let closed;
  testbed.github.intercept(async ({ method, path }, next) => {
    if (method === "POST" && path.endsWith("/reviews")) await (closed ??= theirs.close());
    return next();
  });
  await turn.does("seq 0 2 > greeting.txt");
  const pull = await repo.issue(theirs.number).pull();
  const { summary, replies } = await readAnswers(repo, theirs);
  expect((await theirs.get()).state).toBe("closed");
  expect(summary).toContain(`#${pull.number}`);
  expect(replies).toEqual({
    "Start at zero.": `Changed in ${await pull.head()}.\n\n> It does.`,
    "Spell it out.": "Not changed.\n\n> Numbers are clearer.",
  });
});
