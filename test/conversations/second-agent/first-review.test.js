import { expect } from "vitest";
import { test } from "../../support/fixtures.js";
import { answerComment, finishAndPush, readAnswers, runJob, startJob } from "../../support/reviewer.js";
import { agentReview, listAgentReviews, listAsked, waitUntilAsked } from "./reviews.js";

const asking = (config) => ({
  config: { review: true, "pull-requests": { reviewers: ["triager"], labels: ["bot"] }, ...config },
});

async function openPull(repo, command = "echo hello > greeting.txt") {
  const issue = await repo.labelIssue("Add a greeting");
  await (await issue.turn()).does(command);
  return { issue, pull: await issue.pull() };
}

test("a PR passes its checks, is reviewed, and is fixed with no round left, before people are asked", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo(asking({ review: { harness: "second:large" }, autofix: { rounds: 1 } }));
  const { issue, pull } = await openPull(repo, "printf 'helo\\nworld\\n' > greeting.txt; touch broken");
  const repair = await issue.turn();
  // CI starts on the next head before Coppice has finished publishing it.
  let ci;
  const restore = testbed.github.intercept(async ({ method, path, actor }, next) => {
    if (method === "POST" && actor === "coppice[bot]" && path === `/repos/${repo.name}/check-runs`) {
      restore();
      ci = await startJob(repo, await repo.tip(await pull.branch()), "test");
    }
    return next();
  });
  const head = await finishAndPush(repo, pull, repair, "rm broken");
  expect(await pull.shows("when its CI has ended")).toContain(": working.");
  expect((await pull.get()).labels).toMatchObject([{ name: "bot" }]);
  expect(repo.untakenTurns()).toEqual([]);

  await ci("success");
  const reviewer = await repo.turn();
  expect(reviewer).toMatchObject({ harness: "second", model: "large" });
  await pull.shows("Human reviewers are asked after that.");
  expect(await pull.ask("/land")).toContain("still working on #2");
  await reviewer.finish("Two faults.\n### greeting.txt:1\nA typo.\n### greeting.txt:2\nSay earth.");
  const review = await agentReview(repo, pull);
  expect(review.commit_id).toBe(head);
  expect(review.body).not.toContain("@maintainer");

  const author = await issue.turn();
  expect(author.harness).toBe("first");
  expect(author.prompt).toMatch(/A typo\.[^]*Say earth\./);
  expect(author.prompt).not.toContain("from maintainer");
  expect(await listAsked(pull)).toEqual([]);
  await answerComment(author, "A typo.", "Spelled it out.");
  await answerComment(author, "Say earth.", "World is right.", { changed: false });
  await author.does("sed -i s/helo/hello/ greeting.txt");
  expect((await readAnswers(repo, pull)).replies).toEqual({
    "A typo.": expect.stringContaining("Spelled it out."),
    "Say earth.": expect.stringContaining("World is right."),
  });
  await waitUntilAsked(pull);
  expect(await pull.file("greeting.txt")).toBe("hello\nworld\n");
  await pull.reaches("in-review");
  await testbed.idle();
  expect(await listAgentReviews(repo, pull)).toHaveLength(1);
});

test("people are asked after a clean review, after a failed one, and after an approval", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo(asking({ concurrency: 1 }));
  const clean = await openPull(repo);
  const reviewer = await repo.turn();
  // The review holds the repository's one slot.
  const next = await repo.labelIssue("Add a farewell");
  await next.reaches("queued");
  expect(repo.untakenTurns()).toEqual([]);
  await reviewer.finish("No findings.");
  await waitUntilAsked(clean.pull);

  await (await next.turn()).does("echo bye > farewell.txt");
  await (await repo.turn()).finish("Out of memory", 1);
  const failed = await next.pull();
  expect(await failed.reply()).toMatch(
    /^No agent has reviewed this pull request[^]*Out of memory[^]*`\/review`/,
  );
  await waitUntilAsked(failed);

  const { pull } = await openPull(repo);
  const late = await repo.turn();
  await pull.review({ event: "APPROVE" });
  await waitUntilAsked(pull);
  await late.finish("### greeting.txt:1\nToo curt.");
  expect((await agentReview(repo, pull)).body).toContain("`/agent fix the findings`");
  await testbed.idle();
  await pull.reaches("in-review");
});

test("with code owners and `verify: ci`, the PR is a draft until people are asked", async ({ newRepo }) => {
  const repo = await newRepo({
    ...asking({ verify: "ci", checks: ["test"] }),
    files: { ".github/CODEOWNERS": "* @triager\n" },
  });
  const { issue, pull } = await openPull(repo, "echo helo > greeting.txt");
  await pull.shows("Until then, it is a draft.");
  await runJob(repo, await pull.head(), "test", "success");
  const reviewer = await repo.turn();
  expect(await pull.ask("/land")).toContain("still working on #2");
  await reviewer.finish("It has a typo.");
  const author = await issue.turn();
  expect((await pull.get()).draft).toBe(true);

  const head = await finishAndPush(repo, pull, author, "echo hello > greeting.txt");
  await pull.reply();
  await waitUntilAsked(pull);
  expect((await pull.get()).draft).toBe(false);
  await runJob(repo, head, "test", "success");
  await pull.shows("Merging this pull request finishes it");
});
