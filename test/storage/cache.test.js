// The cache is emptied at random moments of real flows. `CACHE_SEED=text` picks other moments.
import { createHash } from "node:crypto";
import { expect } from "vitest";

import { test } from "../support/fixtures.js";
import { runJob } from "../support/reviewer.js";
import {
  addLabel,
  listCheckRuns,
  listTrialBranches,
  openBatchPull,
  openPersonPull,
  playCi,
  waitForCheck,
} from "../together/batches.js";
import { land, listMergeRequests, protect } from "../together/landings.js";

const SEED = process.env.CACHE_SEED ?? "coppice";
const PASSES = "Tests pass when merged";
const EMPTY_CACHE = `
local keys = redis.call('KEYS', 'coppice:cache:*')
for _, key in ipairs(keys) do redis.call('DEL', key) end
return #keys`;

/** Runs `flow`, and empties the cache before or after about half of all requests to GitHub. */
function whileEmptyingCache(testbed, flow) {
  return testbed.withRedis(async (redis) => {
    let [draws, deleted, isOver] = [0, 0, false];
    async function maybeEmpty() {
      const [byte] = createHash("sha256").update(`${SEED} ${draws++}`).digest();
      if (isOver || byte >= 80) return;
      // A request that is still under way may outlast the connection.
      const count = await redis.eval(EMPTY_CACHE, 0).catch(() => 0);
      deleted += count;
    }
    testbed.github.intercept(async (_request, next) => {
      await maybeEmpty();
      const reply = await next();
      await maybeEmpty();
      return reply;
    });
    await flow().finally(() => (isOver = true));
    expect(deleted, "entries that were deleted").toBeGreaterThan(5);
  });
}

/** Nothing was posted twice, no check run is unfinished, and only `branches` are left. */
async function expectTidy(repo, { conversations, heads, branches }) {
  await expect.poll(async () => Object.keys(await repo.branches()), { interval: 250 }).toEqual(branches);
  await repo.testbed.idle();
  for (const conversation of conversations) {
    const bodies = (await conversation.comments()).map(({ body }) => body);
    const markers = bodies.flatMap((body) => /^<!-- coppice:.*? -->/.exec(body) ?? []);
    const { body } = await conversation.get();
    expect([body, ...bodies].join().match(/<!-- coppice:status -->/g)).toHaveLength(1);
    expect(markers).toEqual([...new Set(markers)]);
  }
  // A second comment that was deleted again is a second comment too.
  const requests = repo.testbed.github.exchanges.filter(({ path }) =>
    path.startsWith(`/repos/${repo.name}/issues/comments/`),
  );
  expect(requests.filter(({ method }) => method === "DELETE")).toEqual([]);
  for (const head of heads) {
    const runs = await listCheckRuns(repo, head, "together");
    expect(runs.filter(({ status }) => status !== "completed")).toEqual([]);
    // A run that was pending may end with the verdict that came before it.
    const wasPending = ({ id }) =>
      repo.testbed.github.exchanges.some(
        ({ method, path }) => method === "PATCH" && path.endsWith(`/check-runs/${id}`),
      );
    expect(
      runs.filter((run, index) => run.external_id === runs[index + 1]?.external_id && !wasPending(run)),
      "the same verdict twice in a row",
    ).toEqual([]);
  }
}

test("a label becomes a PR that lands, and a warning is posted once", async ({ newRepo, testbed }) => {
  const repo = await newRepo({ config: { together: {} }, files: { ".worktreeinclude": "local.json\n" } });
  await whileEmptyingCache(testbed, async () => {
    const { issue, pull } = await repo.openAgentPull();
    expect(await issue.reply()).toContain("`.worktreeinclude` names `local.json`");
    await waitForCheck(pull, PASSES);
    const first = await pull.head();

    // The warning would now go to the PR, where no earlier comment shows that it was posted.
    await pull.comment("/agent Be warmer.");
    await (await issue.turn()).does("echo dear >> greeting.txt", "It is warmer.");
    expect(await pull.reply()).toContain("It is warmer.");
    await waitForCheck(pull, PASSES);
    const heads = [first, await pull.head()];

    expect(await land(pull)).toContain("Landed #2.");
    await issue.reaches("settled");
    expect(await repo.file("greeting.txt")).toBe("hello\ndear\n");
    await expectTidy(repo, { conversations: [issue, pull], heads, branches: ["main"] });
  });
});

test("a search by CI finds its culprit without starting again, and the rest lands", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo({ config: { verify: "ci", checks: ["unit"], together: {} } });
  await protect(repo, { checks: ["coppice / together"] });
  const ci = playCi(repo);
  /** Fails every trial that has the file `bad`, until `pull` shows `title`. Returns the files of each trial. */
  async function runCiUntil(pull, title) {
    const tried = [];
    await testbed.until(title, async () => {
      if ((await pull.check("together")).output.title === title) return true;
      if ((await listTrialBranches(repo)).every(({ commit }) => ci.seen.includes(commit.sha))) return false;
      const { added, report } = await ci.next();
      tried.push(added.join());
      await report("unit", added.includes("bad") ? "failure" : "success", "It is bad");
      return false;
    });
    return tried;
  }

  await whileEmptyingCache(testbed, async () => {
    const good = await openBatchPull(repo, "good", { good: "" });
    await (await ci.next()).report("unit", "success");
    await waitForCheck(good, PASSES);

    const bad = await openPersonPull(repo, "bad", { bad: "" });
    await waitForCheck(bad, "Not tested with the other PRs");
    await addLabel(repo, bad);
    await bad.until(
      "the neutral check to go",
      async () => (await bad.check("together")).status === "in_progress",
    );
    const tried = await runCiUntil(bad, "Tests fail when merged");
    // A set fails six times before anyone is blamed.
    for (const files of tried) expect(tried.filter((other) => other === files).length).toBeLessThanOrEqual(6);
    expect((await bad.check("together")).output.text).toContain("It is bad");
    await bad.close();

    await repo.push({ news: "" });
    await waitForCheck(good, "Being verified again");
    await runCiUntil(good, PASSES);

    const heads = [await good.head(), await bad.head()];
    expect(await good.ask("/land")).toContain("Landing #1");
    // Its tree has passed, so it asks CI again only if that result has left the cache.
    await testbed.until("the merge", async () => {
      for (const { commit } of await listTrialBranches(repo))
        if (!ci.seen.includes(commit.sha) && ci.seen.push(commit.sha))
          await runJob(repo, commit.sha, "unit", "success");
      return (await good.unread()).length > 0;
    });
    expect(await good.reply()).toContain("Landed #1.");
    expect(listMergeRequests(repo)).toEqual(["1 merge 202"]);
    await expectTidy(repo, { conversations: [good, bad], heads, branches: ["bad", "good", "main"] });
  });
});
