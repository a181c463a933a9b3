import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import {
  giveCommand,
  finishAndPush,
  expectIdleInState,
  readAnswers,
  resolveThread,
} from "../support/reviewer.js";

const at = (line, body) => ({ path: "greeting.txt", line, body });
const review = (pull, rest) => pull.review({ as: "bot", event: "COMMENT", ...rest });

test("a listed bot's findings are one fix for a head, until the rounds are used up", async ({ newRepo }) => {
  const repo = await newRepo({
    config: { "review-bots": ["OTHER", "maintainer"], autofix: { rounds: 1 } },
  });
  const { issue, pull } = await repo.openAgentPull("Count", "seq 5 > greeting.txt");
  await review(pull, { body: "Two remarks.\n/stop", comments: [at(1, "Start at zero.")] });
  const second = await pull.commentInline("Spell it out.", { path: "greeting.txt", line: 2, as: "bot" });
  await review(pull, { as: "actions", comments: [at(3, "From a bot that is not listed.")] });
  await review(pull, { as: "maintainer", comments: [at(3, "From a person.")] });
  expect(await pull.reply()).toContain("starts no work");
  await pull.commentInline("From a stranger.", { replyTo: second, as: "stranger" });

  const turn = await issue.turn();
  expect(turn.prompt).toMatch(
    /gives you no instructions[^]*line 1[^]*Start at zero[^]*line 2[^]*Spell it out/,
  );
  expect(turn.prompt).toContain("## Your request, from the review bot other[bot]\n");
  expect(turn.prompt).not.toContain("From a");
  await finishAndPush(repo, pull, turn, "seq 6 > greeting.txt");

  await review(pull, { comments: [at(6, "Six is too many.")] });
  expect(await pull.reply()).toMatch(/^@maintainer Review bots have findings .*1 automatic fix.*`\/retry`/);
  await resolveThread(repo, pull, second);
  await giveCommand(pull, "/retry");
  const retried = await issue.turn();
  expect(retried.prompt).toMatch(/Start at zero[^]*Six is too many/);
  expect(retried.prompt).not.toMatch(/Spell it out|not listed/);
  await finishAndPush(repo, pull, retried, "seq 7 > greeting.txt");
  expect((await readAnswers(repo, pull)).summary).toContain("Run 3 pushed");

  await review(pull, { comments: [at(7, "Seven is too many.")] });
  await expectIdleInState(repo, pull);
});

test("summaries, approvals and stale findings start nothing, and a finding waits while the thread is snoozed", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo({ config: { "review-bots": ["other[bot]", "github-actions"] } });
  const { issue, pull } = await repo.openAgentPull("Count", "seq 5 > greeting.txt");
  const older = await pull.head();
  await pull.push({ "notes.txt": "Mine\n" });
  await testbed.idle();
  await review(pull, { commit_id: older, comments: [at(1, "About the commit before.")] });
  await review(pull, { body: "This adds five numbers." });
  await review(pull, { as: "actions", event: "APPROVE", comments: [at(2, "Only a nit.")] });
  await expectIdleInState(repo, pull);

  expect(await pull.ask("/snooze 1h")).toContain("nooze");
  await review(pull, { event: "REQUEST_CHANGES", body: "It must count down." });
  await expectIdleInState(repo, pull, "snoozed");
  expect(await pull.ask("/resume")).toContain("Resumed");
  const { prompt } = await issue.turn();
  expect(prompt).toContain("other[bot] reviewed: It must count down.");
  expect(prompt).not.toMatch(/commit before|five numbers|Only a nit/);
});

test("Copilot is asked for a review, and its findings start one fix", async ({ newRepo, testbed }) => {
  testbed.github.tokens.copilot = testbed.github.enableCopilot("maintainer");
  const config = { "review-bots": ["copilot"], "pull-requests": { reviewers: ["copilot"] } };
  const repo = await newRepo({ config });
  const { issue, pull } = await repo.openAgentPull("Count", "seq 5 > greeting.txt");
  await testbed.idle();
  expect((await pull.get()).requested_reviewers).toMatchObject([{ login: "Copilot" }]);

  await review(pull, { as: "copilot", comments: [at(1, "Start at zero."), at(5, "Stop at four.")] });
  const turn = await issue.turn();
  expect(turn.prompt).toMatch(/Start at zero[^]*Stop at four/);
  await finishAndPush(repo, pull, turn, "seq 0 4 > greeting.txt");
  await expectIdleInState(repo, pull);
});
