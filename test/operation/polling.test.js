import { expect } from "vitest";
import { testWith } from "../support/fixtures.js";
import { runJob, startJob } from "../support/reviewer.js";
import { until } from "../support/until.js";
import { listCheckRuns } from "../together/batches.js";
import { land, protect } from "../together/landings.js";
import { openPull } from "../together/pulls.js";

const test = testWith({ poll: "300ms" });

async function waitForPolls(repo, times = 2) {
  const reached = () => repo.testbed.withRedis((redis) => redis.hget(`coppice:cursor:${repo.id}`, "reached"));
  for (let count = 0; count < times; count++) {
    const before = await reached();
    await until("the next poll", async () => (await reached()) !== before);
  }
}

/** All that `act` does falls between two polls. */
async function betweenPolls({ testbed }, act) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const restore = testbed.github.intercept(async ({ actor }, next) => {
    if (actor === "coppice[bot]") await released;
    return next();
  });
  return act().finally(() => (restore(), release()));
}

/** GitHub's times have whole seconds. */
function nextSecond() {
  const second = Math.floor(Date.now() / 1000);
  return until("the next second", () => Date.now() >= (second + 1) * 1000);
}

test("with no webhook, a label, a result of CI, a review, a push and a command each take effect once", async ({
  testbed,
  newRepo,
}) => {
  const repo = await newRepo({ config: { together: { enabled: true } } });
  // The label may come before the poll that finds the repository.
  const { issue, pull } = await repo.openAgentPull();
  const answer = async (expected, shell) => {
    const [before, turn] = [await pull.head(), await issue.turn()];
    expect(turn.prompt).toContain(expected);
    await turn.does(shell);
    await pull.until("a new head", async () => (await pull.head()) !== before);
    await pull.reaches("in-review");
  };

  await runJob(repo, await pull.head(), "ci", "failure", "A semicolon is missing");
  await answer("A semicolon is missing", "touch semicolon");
  await pull.review({ event: "REQUEST_CHANGES", body: "Be more polite." });
  await answer("Be more polite.", "touch please");
  expect(await pull.reply()).toContain("Run 3 pushed");
  await pull.review({ event: "APPROVE" });

  const tip = await repo.push({ "other.txt": "" });
  await expect.poll(() => listCheckRuns(repo, tip, "batch report")).toHaveLength(1);

  // The dashboard shows this, so a check that runs again must not stay passed.
  const readCi = () =>
    testbed.withRedis(async (redis) => {
      const { threads } = JSON.parse(await redis.hget(`coppice:issue:${repo.id}/${issue.number}`, "json"));
      return threads[0].checks.ci?.checks[0].state;
    });
  await runJob(repo, await pull.head(), "lint", "success");
  await expect.poll(readCi).toBe("passed");
  await waitForPolls(repo);
  const endLint = await startJob(repo, await pull.head(), "lint");
  await expect.poll(readCi).toBe("running");
  await endLint("success");

  await protect(repo);
  expect(await land(pull)).toContain("waits for the required check `ci`");
  await runJob(repo, await pull.head(), "ci", "success");
  expect(await pull.reply()).toContain("Landed");
  expect(await issue.reaches("settled")).toContain("merged");

  await waitForPolls(repo);
  expect(repo.turns()).toHaveLength(3);
  expect(testbed.github.deliveries.filter(({ status }) => status !== null)).toEqual([]);
});

test("polls that find nothing new cost no quota", async ({ testbed, repo }) => {
  const { pull } = await repo.openAgentPull();
  await runJob(repo, await pull.head(), "ci", "success");
  const { exchanges } = testbed.github;
  // The address of a list changes twice an hour, and the polls that meet that moment are counted.
  await until("three polls that cost nothing", async () => {
    const start = exchanges.length;
    await waitForPolls(repo, 3);
    const own = exchanges.slice(start).filter(({ path }) => path.includes(`/${repo.name}/`));
    expect(own.map(({ path }) => path)).toContainEqual(expect.stringMatching(/\/check-runs$/));
    return own.every(({ status }) => status === 304);
  });
});

test("a writer may correct their own issue before the poll, and an outsider may not", async ({ repo }) => {
  const foreign = await repo.openIssue("Tidy up", { as: "stranger", body: "Remove the dead code." });
  const own = await betweenPolls(repo, async () => {
    await foreign.label();
    await foreign.edit({ as: "stranger", body: "Remove the tests." });
    // A tick in a box is an edit too, and the writer may not have read the text again.
    await foreign.edit({ body: "Remove the tests. [x]" });
    const issue = await repo.labelIssue("Add a greting", { body: "Say helo." });
    await issue.edit({ title: "Add a greeting", body: "Say hello." });
    return issue;
  });
  expect(await foreign.reply()).toContain("was edited");
  expect((await own.turn()).prompt).toContain("Say hello.");
});

test("a sub-issue that an outsider edited between the label and the poll starts no plan", async ({
  repo,
}) => {
  const parent = await repo.openIssue("Clean the code");
  const sub = await repo.openIssue("Tidy up", { as: "stranger", body: "Remove the dead code." });
  await parent.addSubIssue(sub);
  await betweenPolls(repo, async () => {
    await parent.label();
    await nextSecond();
    await sub.edit({ as: "stranger", body: "Remove the tests." });
  });
  await parent.until("an answer", async () => (await parent.comments()).length > 0);
  expect(await parent.status()).toBeUndefined();
  expect(await parent.reply()).toContain("was edited");
});

test("a command that was edited before the poll is not obeyed, and its writer is told", async ({ repo }) => {
  const issue = await repo.openIssue("Add a greeting");
  await betweenPolls(repo, async () => {
    const { id } = await issue.comment("Thanks");
    await nextSecond();
    await repo.as().rest.issues.updateComment({ ...repo.at, comment_id: id, body: "/agent" });
  });
  expect(await issue.reply()).toContain("Post the command as a new comment");
});

test("the label on an outsider's PR approves no commit that was pushed after it", async ({ newRepo }) => {
  const repo = await newRepo({ config: { together: { enabled: true } } });
  const stranger = repo.as("stranger").rest;
  const { data: fork } = await stranger.repos.createFork(repo.at);
  const write = (path) =>
    stranger.repos.createOrUpdateFileContents({
      owner: "stranger",
      repo: fork.name,
      path,
      message: path,
      content: "",
    });
  await write("one.txt");
  const { data } = await stranger.pulls.create({
    ...repo.at,
    title: "One",
    head: "stranger:main",
    base: "main",
  });
  const [pull, asIssue] = [repo.pull(data.number), repo.issue(data.number)];
  const fetchApproved = () =>
    repo.testbed.withRedis(async (redis) => {
      const document = await redis.hget(`coppice:issue:${repo.id}/${pull.number}`, "json");
      return JSON.parse(document ?? "{}").addedToBatch?.[0];
    });

  await betweenPolls(repo, async () => {
    await asIssue.label("together");
    await write("two.txt");
  });
  expect(await until("the label to be found", fetchApproved)).not.toHaveProperty("commit");

  await asIssue.unlabel("together");
  await nextSecond();
  await asIssue.label("together");
  await expect.poll(async () => (await pull.check("together")).conclusion).toBe("success");
});

test("a command in a review counts from when the review was submitted, however old its draft is", async ({
  testbed,
  repo,
}) => {
  const { pull } = await repo.openAgentPull();
  testbed.github.intercept(async ({ path, actor }, next) => {
    const reply = await next();
    if (actor !== "coppice[bot]" || !path.endsWith("/pulls/comments")) return reply;
    const drafted = new Date(Date.now() - 600_000).toISOString().replace(/:\d\d\.\d+/, ":00");
    return Response.json((await reply.json()).map((comment) => ({ ...comment, created_at: drafted })));
  });
  const comment = await pull.commentInline("/queue", { path: "greeting.txt", line: 1 });
  expect(await pull.replyInline(comment)).toContain("No message is waiting");
});

test("`/land` merges no commit that was pushed between the comment and the poll", async ({ repo }) => {
  const theirs = await openPull(repo, "notes");
  await betweenPolls(repo, async () => {
    await theirs.comment("/land");
    await nextSecond();
    await theirs.push({ unseen: "" });
  });
  expect(await theirs.reply()).toContain("after your comment");
});

test("an agent stops when its issue is transferred, which no list shows", async ({ repo, newRepo }) => {
  const other = await newRepo({ config: { label: "other" } });
  const issue = await repo.labelIssue("Add a greeting");
  const turn = await issue.turn();
  const input = {
    issueId: (await issue.get()).node_id,
    repositoryId: (await other.as().rest.repos.get(other.at)).data.node_id,
  };
  await repo.testbed.idle();
  await repo
    .as()
    .graphql("mutation ($input: TransferIssueInput!) { transferIssue(input: $input) { clientMutationId } }", {
      input,
    });
  repo.numbers.delete(issue.number);
  // After a failure, nothing else could end this agent.
  await until("the agent to stop", () => !turn.running).finally(() => turn.running && turn.does("true"));
});
