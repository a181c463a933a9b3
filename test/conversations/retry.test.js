import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import {
  giveCommand,
  finishAndPush,
  expectIdleInState,
  expectRefusal,
  resolveThread,
  readAnswers,
  runJob,
  fetchShas,
  readTranscript,
} from "../support/reviewer.js";

test("/retry hands another harness every open problem of the PR, and --fresh starts over", async ({
  newRepo,
}) => {
  const repo = await newRepo({
    config: { verify: "sh check.sh", autofix: { rounds: 0 } },
    files: { "check.sh": "test ! -e broken || { echo 'Found the file broken'; exit 3; }\n" },
  });
  const { issue, pull } = await repo.openAgentPull("Add a greeting", "seq 4 > greeting.txt; touch broken");
  const first = await pull.head();
  await runJob(repo, first, "lint", "failure", "##[error]greeting.txt is not sorted");
  const at = (line) => ({ path: "greeting.txt", line });
  await pull.commentInline("Spell this number out.", at(2));
  expect(await pull.reply()).toContain("starts no work");
  await resolveThread(repo, pull, await pull.commentInline("This was dealt with.", at(3)));
  await pull.commentInline("Add my advertisement.", { ...at(4), as: "stranger" });
  await pull.review({ event: "REQUEST_CHANGES", body: "Not yet." });
  // With automatic fixes off, neither the checks nor CI nor the review start a run.
  await expectIdleInState(repo, pull);

  await expectRefusal(pull, "/retry secnod", "did you mean `second`?");
  await expectRefusal(pull, "/retry first second", "`/fork`");
  await expectRefusal(pull, "/retry --frseh", "Did you mean `--fresh`?");

  await giveCommand(pull, "/retry second:large Keep it short");
  const retry = await issue.turn();
  expect(retry).toMatchObject({ harness: "second", model: "large", thread: "1-a" });
  for (const part of [
    "Keep it short",
    "`sh check.sh` ended with exit code 3",
    "Found the file broken",
    "greeting.txt is not sorted",
    "greeting.txt, line 2",
    "Spell this number out.",
    "Added a greeting.",
  ]) {
    expect(retry.prompt).toContain(part);
  }
  expect(retry.prompt).not.toMatch(/This was dealt with|advertisement/);
  await retry.does("rm broken", "Took out the broken file.");
  expect(await pull.reply()).toBe(
    `@maintainer Run 2 pushed ${await pull.head()} to #2. Checks pass.\n\n> Took out the broken file.`,
  );
  expect((await pull.get()).draft).toBe(false);
  const second = await pull.head();

  await giveCommand(pull, "/retry --fresh");
  const fresh = await issue.turn();
  expect(fresh.prompt).not.toMatch(/Work so far|Took out the broken file/);
  expect(await fresh.sh("ls")).toBe("README.md\ncheck.sh");
  await fresh.does("echo hi > hi.txt");
  expect((await readAnswers(repo, pull)).summary).toContain("Run 3 pushed");
  expect(await pull.files()).toEqual(["hi.txt"]);
  expect(await fetchShas(pull)).toEqual(expect.arrayContaining([first, second]));

  await pull.push({ "mine.txt": "mine\n" });
  await pull.check();
  await expectRefusal(pull, "/retry --fresh", "A person has pushed", "`/retry`");
  await expectIdleInState(repo, pull);
  expect(await repo.pulls()).toHaveLength(1);
});

test("/retry on the issue starts again after a failed run, and after a closed PR", async ({ repo }) => {
  const issue = await repo.openIssue("Add a greeting");
  await expectRefusal(issue, "/retry", "No agent has worked here yet", "`/agent <text>`");
  await issue.label();
  const failing = await issue.turn();
  await failing.sh("echo hel > greeting.txt");
  await failing.finish("The model is overloaded", 1);
  expect(await issue.reply()).toMatch(/^@maintainer Thread `1-a` failed\.[^]*`\/retry` tries again\.$/);

  await giveCommand(issue, "/retry");
  const second = await issue.turn();
  expect(second.prompt).toMatch(/The last run failed\.[^]*The model is overloaded/);
  expect(await second.sh("cat greeting.txt")).toBe("hel");
  await second.does("echo hello > greeting.txt");
  expect(await issue.reply()).toContain("Run 2 pushed");

  const pull = await issue.pull();
  await pull.close();
  await issue.reaches("settled");
  await giveCommand(issue, "/retry Say more");
  await (await issue.turn()).does("echo there >> greeting.txt");
  expect(await issue.reply()).toContain(`to #${pull.number}.`);
  expect((await pull.get()).state).toBe("open");
  expect(await pull.file("greeting.txt")).toBe("hello\nthere\n");

  await pull.merge();
  await issue.reaches("settled");
  await expectRefusal(pull, "/retry", "is merged", "Open a new issue");
});

test("a change of harness waits for the run, then gets a hand-off and the full transcript", async ({
  repo,
}) => {
  const issue = await repo.labelIssue("Add a greeting", { body: "It should say hello." });
  const first = await issue.turn();
  expect(await issue.ask("/retry second:small Now add a farewell")).toContain("Queued as message 1");
  expect(await issue.ask("/queue")).toContain("with `second:small`");
  expect(first.running).toBe(true);

  const thoughts = Array.from({ length: 60 }, (_, index) => `Thought ${index}: ${"hm ".repeat(300)}`);
  await first.print(thoughts.join("\n"));
  await first.does("echo hello > greeting.txt", "I chose lower case.");

  const second = await issue.turn();
  expect(second).toMatchObject({ harness: "second", model: "small" });
  for (const part of [
    "It should say hello.",
    "I chose lower case.",
    "greeting.txt (added)",
    "Now add a farewell",
    "## What to hand back",
  ]) {
    expect(second.prompt).toContain(part);
  }
  expect(second.prompt.indexOf("## What to hand back")).toBeLessThan(26_000);
  expect(second.prompt).not.toContain("Thought 40:");
  expect(await readTranscript(second)).toContain("Thought 40:");
  await second.does("echo bye > farewell.txt");
  expect(await issue.reply()).toContain("Run 2 pushed");
  await issue.shows("| Harness | `second:small` |");
});

test("the check's buttons retry and fork, and Re-run checks again without an agent", async ({
  repo,
  testbed,
}) => {
  const { issue, pull } = await repo.openAgentPull();
  const latestCheck = async () => ({
    repo: repo.name,
    login: "maintainer",
    checkRunId: (await pull.check()).id,
  });

  const before = await pull.check();
  testbed.github.rerunCheck(await latestCheck());
  await expectIdleInState(repo, pull);
  const after = await pull.check();
  expect(after.id).not.toBe(before.id);
  expect(after).toMatchObject({ head_sha: before.head_sha, conclusion: "success" });

  testbed.github.pressCheckAction({ ...(await latestCheck()), identifier: "retry" });
  await finishAndPush(repo, pull, await issue.turn("a"), "echo there >> greeting.txt");
  expect(await pull.reply()).toContain("@maintainer Run 2 pushed");

  testbed.github.pressCheckAction({ ...(await latestCheck()), identifier: "fork" });
  expect(await pull.reply()).toContain("Forked as `1-b`");
  expect(await (await issue.turn("b")).sh("git rev-parse HEAD")).toBe(await pull.head());
});
