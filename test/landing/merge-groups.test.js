// Coppice's checks on the commits of GitHub's merge queue.
import { expect } from "vitest";
import { test, testWith } from "../support/fixtures.js";
import { runJob } from "../support/reviewer.js";
import { listTrialBranches } from "../together/batches.js";
import { addRuleset, isMerged, land } from "../together/landings.js";
import { openPull } from "../together/pulls.js";

const [AGENT, TOGETHER, CONFIG] = ["coppice / agent", "coppice / together", "coppice / config"];

const withTest = (command) => JSON.stringify({ scripts: { test: command } });

function addQueue(repo, ...names) {
  const required_status_checks = names.map((context) => ({ context }));
  const checks = { strict_required_status_checks_policy: false, required_status_checks };
  return addRuleset(repo, "~DEFAULT_BRANCH", ["merge_queue", ["required_status_checks", checks]]);
}

const mutate = async (repo, pull, call) =>
  repo.as().graphql(`mutation ($id: ID!) { ${call} { mergeQueueEntry { id } } }`, {
    id: (await pull.get()).node_id,
  });

/** Another App passes the named checks on the head, so that GitHub takes any PR. Returns the group's commit. */
async function enqueue(repo, pull, names = [TOGETHER]) {
  const passed = { ...repo.at, head_sha: await pull.head(), conclusion: "success" };
  for (const name of names) await repo.as("bot").rest.checks.create({ ...passed, name });
  await mutate(repo, pull, "enqueuePullRequest(input: { pullRequestId: $id })");
  const isOwn = ([name]) => name.startsWith(`gh-readonly-queue/main/pr-${pull.number}-`);
  return Object.entries(await repo.branches()).find(isOwn)[1];
}

const fetchCheck = async (repo, commit, name = TOGETHER) =>
  (await repo.as().rest.checks.listForRef({ ...repo.at, ref: commit, check_name: name })).data.check_runs[0];

const waitForAnswer = (repo, commit, name) =>
  repo.testbed.until("the answer to a group", async () => {
    const check = await fetchCheck(repo, commit, name);
    return check?.conclusion && { conclusion: check.conclusion, ...check.output };
  });

const readDocument = (repo) =>
  repo.testbed.withRedis(async (redis) =>
    JSON.parse(await redis.hget(`coppice:repository:${repo.id}/0`, "json")),
  );

test("/land gets through a merge queue that requires Coppice's checks, and a known tree is not run again", async ({
  repo,
  testbed,
}) => {
  await addQueue(repo, AGENT, TOGETHER);
  const { pull } = await repo.openAgentPull();

  let reply = await land(pull);
  if (reply.includes("waits for the merge queue")) reply = await pull.reply();
  expect(reply).toMatch(/Landed #2\. .* passes its checks\./);
  const commit = await repo.tip();
  for (const name of [AGENT, TOGETHER])
    expect((await waitForAnswer(repo, commit, name)).summary).toBe(
      "`main` with #2 passes `verify`. The same files passed before, so nothing was run again.",
    );
  const written = testbed.github.exchanges.filter(
    ({ status, requestBody }) => status === 201 && requestBody?.head_sha === commit,
  );
  expect(written.map(({ requestBody }) => requestBody.conclusion)).toEqual(["success", "success"]);
});

test("a new tree is verified against the base, and a group that ends takes its run along", async ({
  newRepo,
  testbed,
}) => {
  const verify = "if test -e slow; then sleep 600; fi; ! test -e one -a -e two";
  const repo = await newRepo({ config: { verify } });
  // `ci` holds the first group, so that the second is built on it.
  await addQueue(repo, TOGETHER, "ci");
  const [one, two, slow] = [
    await openPull(repo, "one"),
    await openPull(repo, "two"),
    await openPull(repo, "slow"),
  ];
  const [first, second] = [
    await enqueue(repo, one, [TOGETHER, "ci"]),
    await enqueue(repo, two, [TOGETHER, "ci"]),
  ];

  expect(await waitForAnswer(repo, first)).toMatchObject({ summary: "`main` with #1 passes `verify`." });
  expect(await waitForAnswer(repo, second)).toMatchObject({
    conclusion: "failure",
    summary: expect.stringContaining("`main` with #1 and #2 fails `verify`."),
    text: expect.stringContaining(verify),
  });
  expect(await fetchCheck(repo, first, AGENT)).toBeUndefined();
  await runJob(repo, first, "ci", "success");
  await expect.poll(() => isMerged(one)).toBe(true);
  expect(await isMerged(two)).toBe(false);

  const third = await enqueue(repo, slow, [TOGETHER, "ci"]);
  await expect.poll(async () => (await readDocument(repo)).trials.some(({ request }) => request)).toBe(true);
  expect(await fetchCheck(repo, third)).toMatchObject({ status: "in_progress" });
  await mutate(repo, slow, "dequeuePullRequest(input: { id: $id })");
  expect(await waitForAnswer(repo, third)).toMatchObject({ conclusion: "cancelled" });
  await testbed.idle();
  expect(await readDocument(repo)).toMatchObject({ trials: [], mergeGroups: [] });
});

test("a tree that weakens the checks passes only while its own PR is accepted", async ({ newRepo }) => {
  const repo = await newRepo({ config: { verify: "npm test" }, files: { "package.json": withTest("true") } });
  await repo.as().rest.repos.addCollaborator({ ...repo.at, username: "triager", permission: "push" });
  await addQueue(repo, TOGETHER, "ci");
  const files = { "package.json": withTest("exit 0") };
  const [accepted, copy] = [await openPull(repo, "a", { files }), await openPull(repo, "b", { files })];
  await accepted.review({ event: "APPROVE", as: "triager" });

  const commit = await enqueue(repo, accepted, [TOGETHER, "ci"]);
  expect(await waitForAnswer(repo, commit)).toMatchObject({ conclusion: "success" });
  await mutate(repo, accepted, "dequeuePullRequest(input: { id: $id })");
  expect(await waitForAnswer(repo, await enqueue(repo, copy, [TOGETHER, "ci"]))).toMatchObject({
    conclusion: "action_required",
    title: "Weakens the checks",
    text: expect.stringContaining("package.json"),
  });
});

test("what cannot be verified gets an answer that says why, and never a pass", async ({ newRepo }) => {
  const repo = await newRepo({ config: { verify: "test ! -e bad || test -e cure" } });
  const [bad, plain] = [await openPull(repo, "bad"), await openPull(repo, "plain")];
  await bad.ask("/verify");
  expect((await bad.check()).conclusion).toBe("failure");

  const [verify, mistake] = ["verify: test ! -e bad || test -e cure", "verfy: exit 0"];
  for (const [pull, config, name, conclusion, says] of [
    [bad, verify, TOGETHER, "failure", "#1 fails its own checks"],
    [plain, "verify: none", TOGETHER, "action_required", "has `verify: none`"],
    [plain, "verify: exit 1", AGENT, "action_required", "`main` fails `verify` by itself"],
    [plain, mistake, TOGETHER, "action_required", "The repository's config has mistakes"],
    [plain, `${mistake} `, CONFIG, "failure", "Push a fix."],
  ]) {
    await repo.push({ ".github/coppice.yml": `${config}\n`, cure: "" });
    const removeQueue = await addQueue(repo, name);
    const answer = await waitForAnswer(repo, await enqueue(repo, pull, [name]), name);
    expect(answer).toMatchObject({ conclusion, summary: expect.stringContaining(says) });
    await removeQueue();
  }
  expect([await isMerged(bad), await isMerged(plain)]).toEqual([false, false]);
});

testWith({ poll: "300ms" })(
  "with no webhook a group is seen too, and with `verify: ci` its own CI decides",
  async ({ newRepo }) => {
    const repo = await newRepo({ config: { verify: "ci", checks: ["unit"] } });
    await addQueue(repo, TOGETHER);
    const pulls = [await openPull(repo, "one"), await openPull(repo, "two")];
    for (const [index, conclusion] of ["failure", "success"].entries()) {
      const commit = await enqueue(repo, pulls[index]);
      await expect.poll(() => fetchCheck(repo, commit)).toMatchObject({ status: "in_progress" });
      await runJob(repo, commit, "unit", conclusion);
      expect(await waitForAnswer(repo, commit)).toMatchObject({ conclusion });
    }
    expect([await isMerged(pulls[0]), await isMerged(pulls[1])]).toEqual([false, true]);
    expect(await listTrialBranches(repo)).toEqual([]);
  },
);
