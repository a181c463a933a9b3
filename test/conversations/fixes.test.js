import { expect, onTestFinished } from "vitest";
import { test } from "../support/fixtures.js";
import {
  finishAndPush,
  expectIdleInState,
  readAnswers,
  runJob,
  startJob,
  workflow,
} from "../support/reviewer.js";

const CHECK_FILES = { "check.sh": "test ! -e broken || { echo 'Found the file broken'; exit 3; }\n" };
const requestChanges = (pull, review) => pull.review({ event: "REQUEST_CHANGES", ...review });

test("a writer's request for changes becomes one follow-up, with every comment and its lines", async ({
  repo,
}) => {
  const { issue, pull } = await repo.openAgentPull("Count", "seq 120 > numbers.txt; seq 3 > few.txt");
  const remark = { path: "few.txt", line: 1, body: "Start at zero." };
  await requestChanges(pull, { body: "Do it my way.", comments: [remark], as: "stranger" });
  await requestChanges(pull, { body: "Do it my way.", as: "bot" });
  await pull.review({ event: "COMMENT", body: "Only a thought." });
  expect(await pull.reply()).toContain("starts no work");
  await pull.review({ event: "APPROVE" });
  await expectIdleInState(repo, pull);

  await requestChanges(pull, {
    body: "Two things.",
    comments: [
      { path: "numbers.txt", start_line: 2, line: 4, body: "Join these." },
      { path: "few.txt", line: 3, body: "Drop this." },
    ],
  });
  const turn = await issue.turn();
  expect(turn.prompt).toMatch(
    /Two things\.[^]*numbers.txt, lines 2-4[^]*Join these\.[^]*few.txt, line 3[^]*Drop this\./,
  );
  expect(turn.prompt).not.toMatch(/my way|Start at zero/);
  await turn.does("seq 2 > few.txt");
  expect((await readAnswers(repo, pull)).summary).toContain("@maintainer Run 2 pushed");
  await expectIdleInState(repo, pull);

  // No body, and more comments than fit on a page.
  const lines = Array.from({ length: 101 }, (_, index) => index + 1);
  await requestChanges(pull, {
    comments: lines.map((line) => ({ path: "numbers.txt", line, body: `Remark ${line}.` })),
  });
  const { prompt } = await issue.turn();
  expect(prompt.match(/Remark \d+\./g)).toEqual(lines.map((line) => `Remark ${line}.`));
  // The earlier review stays among people's decisions, but is not asked for again.
  expect(prompt.slice(prompt.lastIndexOf("## Your request"))).not.toContain("Join these.");
});

test("failed checks and failed CI share one budget, and a person's review needs none of it", async ({
  newRepo,
}) => {
  const repo = await newRepo({
    config: { verify: "sh check.sh", autofix: { rounds: 2 } },
    files: CHECK_FILES,
  });
  const issue = await repo.labelIssue("Add a greeting");
  await (await issue.turn()).does("echo hello > greeting.txt; touch broken");
  const pull = await issue.pull();

  const first = await issue.turn();
  expect(first.prompt).toMatch(/`sh check.sh` ended with exit code 3:[^]*Found the file broken/);
  expect((await pull.get()).draft).toBe(true);
  const fixed = await finishAndPush(repo, pull, first, "rm broken");
  expect(await pull.get()).toMatchObject({ draft: false });

  // CI that reports by commit statuses.
  const report = (status) =>
    repo.as("bot").rest.repos.createCommitStatus({ ...repo.at, sha: fixed, context: "build", ...status });
  await report({ state: "pending" });
  await expectIdleInState(repo, pull);
  await report({ state: "failure", description: "The greeting is too short" });
  const second = await issue.turn();
  expect(second.prompt).toMatch(/"build" failed:[^]*The greeting is too short/);
  await finishAndPush(repo, pull, second, "echo there >> greeting.txt");

  // What a person asks for still runs, and gives no new rounds.
  await requestChanges(pull, { body: "Say it twice." });
  const asked = await issue.turn();
  expect(asked.prompt).toContain("Say it twice.");
  await asked.does("touch broken");
  expect(await pull.reply()).toMatch(/Run 4 pushed .* Checks failed\./);
  expect(await pull.reply()).toMatch(
    /^@maintainer Thread `1-a` needs you\. The checks failed .*2 automatic fixes/,
  );
  await expectIdleInState(repo, pull, "needs-you");

  await requestChanges(pull, { body: "Take that file out." });
  expect((await issue.turn()).prompt).toContain("Take that file out.");
});

test("failed CI is one follow-up for a head, once it has finished, with the logs that matter", async ({
  repo,
}) => {
  await runJob(repo, await repo.tip(), "audit", "failure");
  const { issue, pull } = await repo.openAgentPull();
  const head = await pull.head();
  await runJob(repo, head, "audit", "failure");
  await runJob(repo, head, "deploy", "cancelled");
  await expectIdleInState(repo, pull);

  const [unit, browser] = [await startJob(repo, head, "unit"), await startJob(repo, head, "browser")];
  const setUp = `${"Downloading a package\n".repeat(20_000)}##[group]Run npm test`;
  await unit("failure", `${setUp}\nExpected hi, got hello\n##[error]Exit code 1\nCleaning up`);
  await expectIdleInState(repo, pull);
  await browser("timed_out", "The page never loaded");

  const turn = await issue.turn();
  expect(turn.prompt).toContain("##[group]Run npm test\nExpected hi, got hello\n##[error]Exit code 1");
  expect(turn.prompt).toContain("The page never loaded");
  expect(turn.prompt).not.toMatch(/audit|deploy|Cleaning up/);
  expect(turn.prompt.length).toBeLessThan(50_000);
  await turn.finish("I cannot make it fail.");
  expect(await pull.reply()).toMatch(/needs you[^]*I cannot make it fail\./);
  expect(await pull.ask("/resume")).toContain("Resumed");
  await runJob(repo, head, "unit", "failure");
  await expectIdleInState(repo, pull);

  // A result for the commit before a push is stale.
  const older = await pull.push({ "greeting.txt": "hey\n" });
  const late = await startJob(repo, older, "unit");
  await expectIdleInState(repo, pull);
  const newer = await pull.push({ "greeting.txt": "hi\n" });
  await late("failure");
  await expectIdleInState(repo, pull);
  await runJob(repo, newer, "unit", "failure", "Expected Hi, got hi");
  expect((await issue.turn()).prompt).toContain("Expected Hi, got hi");
});

test("only a workflow's newest run counts, and a job of the same name in another workflow hides nothing", async ({
  newRepo,
  testbed: { github },
}) => {
  const on = { pull_request: { types: ["opened", "labeled"] } };
  const repo = await newRepo({
    files: { ...workflow("api", on, ["test"]), ...workflow("web", ["push"], ["test"]) },
  });
  const { issue, pull } = await repo.openAgentPull();
  const listRuns = (name) => github.listRuns(repo.name).filter((run) => run.workflow === name);
  await repo.as().rest.issues.addLabels({ ...repo.at, issue_number: pull.number, labels: ["again"] });
  const [older, newer] = listRuns("api").slice(-2);
  older.end("failure", { log: "An outage" });
  await expectIdleInState(repo, pull);
  newer.end("success");
  await expectIdleInState(repo, pull);
  expect(await pull.status()).not.toContain("CI fails");

  // `web` fails on the base too, which is no excuse for `api`.
  for (const run of listRuns("web")) run.end("failure", { log: "An old fault" });
  // The log is late for longer than a new token's requests are repeated.
  let refusals = 3;
  onTestFinished(
    github.intercept(async ({ path }, next) => {
      const reply = await next();
      const isLate = path.startsWith(`/repos/${repo.name}/actions/jobs/`) && refusals-- > 0;
      return isLate ? Response.json({ message: "Not Found" }, { status: 404 }) : reply;
    }),
  );
  newer.rerun();
  newer.end("failure", { log: "Expected 200, got 500" });
  const { prompt } = await issue.turn();
  expect(prompt).toContain("Expected 200, got 500");
  expect(prompt).not.toMatch(/An outage|An old fault/);
});

test("where checks are required, no other counts or is waited for", async ({ repo }) => {
  await repo.as().rest.repos.updateBranchProtection({
    ...repo.at,
    branch: "main",
    required_status_checks: { strict: false, contexts: ["unit", "coppice / agent"] },
    enforce_admins: null,
    required_pull_request_reviews: null,
    restrictions: null,
  });
  const { issue, pull } = await repo.openAgentPull();
  const head = await pull.head();
  await runJob(repo, head, "spelling", "failure");
  await expectIdleInState(repo, pull);
  await startJob(repo, head, "nightly");
  await runJob(repo, head, "unit", "failure");
  const { prompt } = await issue.turn();
  expect(prompt).toContain("The log of unit");
  expect(prompt).not.toContain("spelling");
});

test("fixes of checks and of reviews can be turned off, and those of CI go on", async ({ newRepo }) => {
  const repo = await newRepo({ config: { autofix: { verify: false, review: false } } });
  const { issue, pull } = await repo.openAgentPull("Add a greeting", "touch broken");
  expect((await pull.check()).conclusion).toBe("failure");
  await requestChanges(pull, { body: "Say it twice." });
  await expectIdleInState(repo, pull);
  await runJob(repo, await pull.head(), "unit", "failure");
  expect((await issue.turn()).prompt).toContain("The log of unit");
});

test("fixes of CI can be turned off, and those of reviews go on", async ({ newRepo }) => {
  const repo = await newRepo({ config: { autofix: { ci: false } } });
  const { issue, pull } = await repo.openAgentPull();
  await runJob(repo, await pull.head(), "unit", "failure");
  await expectIdleInState(repo, pull);
  await requestChanges(pull, { body: "Say it twice." });
  expect((await issue.turn()).prompt).toContain("Say it twice.");
});
