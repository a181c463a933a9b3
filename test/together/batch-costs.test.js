import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { openBatchPull, playCi, waitForCheck } from "./batches.js";

const PASSES = "Tests pass when merged";
const changelog = (line) => ({ "CHANGELOG.md": `# Changes\n\n- Start\n${line ? `- ${line}\n` : ""}` });

test("PRs that share a changelog pass, and a push to their base costs the same requests with 2 as with 6", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo({ config: { together: {} }, files: changelog() });
  const pulls = [];
  async function waitForReport(commit) {
    await testbed.until("the search to end", () =>
      testbed.withRedis(async (redis) => {
        const { proofs } = JSON.parse(await redis.hget(`coppice:repository:${repo.id}/0`, "json"));
        const due = (await redis.zrange("coppice:due", 0, -1)).filter((id) => id === `${repo.id}/0/batches`);
        return proofs[0]?.commit === commit && proofs[0].pulls.length === pulls.length && due.length === 0;
      }),
    );
    await testbed.idle();
  }
  async function listRequestsOfPush(size) {
    while (pulls.length < size)
      pulls.push(await openBatchPull(repo, `change-${pulls.length}`, changelog(`Change ${pulls.length}`)));
    for (const pull of pulls) await waitForCheck(pull, PASSES);
    await waitForReport(await repo.tip());
    const from = testbed.github.exchanges.length;
    const tip = await repo.push({ [`news-${size}`]: "" });
    await waitForReport(tip);
    return testbed.github.exchanges
      .slice(from)
      .filter(({ path, actor }) => path.startsWith(`/repos/${repo.name}/`) && actor === "coppice[bot]")
      .map(({ method, path }) => `${method} ${path.replace(`/repos/${repo.name}`, "").replace(tip, "TIP")}`);
  }

  const [few, many] = [await listRequestsOfPush(2), await listRequestsOfPush(6)];
  // How often a job reads again depends on timing, so paths are counted. One read for each PR would add four.
  expect(new Set(many).size - new Set(few).size).toBeLessThan(4);
  for (const requests of [few, many])
    expect(requests.filter((request) => !request.startsWith("GET"))).toEqual(["POST /check-runs"]);

  const settled = "are settled when it lands: `CHANGELOG.md` (both additions kept)";
  expect((await pulls[0].check("together")).output.summary).not.toContain("settled");
  expect((await pulls[5].check("together")).output.summary).toContain(settled);
  expect(await pulls[5].status()).toContain(settled);
  expect((await pulls[5].get()).base.ref).toBe("main");
});

test("a conflict is shown while the first run is under way", async ({ newRepo }) => {
  const config = { verify: "ci", checks: ["unit"], together: {} };
  const repo = await newRepo({ config, files: { colour: "grey\n" } });
  const ci = playCi(repo);
  const red = await openBatchPull(repo, "red", { colour: "red\n" });
  await (await ci.next()).report("unit", "success");
  await waitForCheck(red, PASSES);

  await repo.push({ news: "" });
  const blue = await openBatchPull(repo, "blue", { colour: "blue\n" });
  await repo.push({ more: "" });
  let trial = await ci.next();
  // On a slow machine a search has begun without the second PR.
  while (!trial.added.includes("more")) {
    await trial.report("unit", "success");
    trial = await ci.next();
  }
  const { output } = await waitForCheck(blue, "Conflicts");
  expect(output.summary).toContain("It conflicts with #1 in `colour`.");
  expect(output.text).toMatch(/blue[^]*red/);

  await trial.report("unit", "success");
  await blue.shows("`/stack #1`");
});

test("from its label to its verdict, a plain issue asks GitHub for nothing that it knows", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo({ config: { together: {} } });
  const waitForJobs = () =>
    testbed.until("the repository's jobs to end", async () => {
      await testbed.idle();
      const due = await testbed.withRedis((redis) => redis.zrange("coppice:due", 0, -1));
      return !due.some((id) => id.startsWith(`${repo.id}/0/`));
    });
  await waitForJobs();
  const from = testbed.github.exchanges.length;
  const { issue, pull } = await repo.openAgentPull();
  await waitForCheck(pull, PASSES);
  await waitForJobs();

  const paths = testbed.github.exchanges
    .slice(from)
    .filter(({ method, actor, status }) => method === "GET" && actor === "coppice[bot]" && status < 400)
    .map(({ path }) => decodeURIComponent(path));
  const count = (end) => paths.filter((path) => path === `/repos/${repo.name}/${end}`).length;
  // Whether the branch had a PR. Then the open PRs: for the new head, and before and after its search.
  expect(count("pulls")).toBe(4);
  // For the label, and for the new head.
  expect(count("contents/.github/coppice.yml")).toBe(2);
  expect(count(`issues/${issue.number}/comments`), "for the prompt alone").toBe(1);
  expect(count("activity")).toBe(1);
  expect(count(`commits/${await repo.tip()}/check-runs`), "for an earlier report").toBe(0);
});
