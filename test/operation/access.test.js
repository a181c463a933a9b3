import { expect } from "vitest";
import { DashboardIndex } from "../../src/engine/records/dashboard-index.ts";
import { testWith } from "../support/fixtures.js";
import { until } from "../support/until.js";

const test = testWith();

/** Reads what the dashboard and `coppice status` show, since nothing can be posted to GitHub. */
const waitForNeedsYou = (repo, reason) =>
  until(`a thread that needs you: ${reason}`, async () => {
    const { summaries } = await repo.testbed.withRedis((redis) =>
      new DashboardIndex(redis).section([repo.id], "needs-you", { count: 1 }),
    );
    return summaries[0]?.threads[0].reason.includes(reason);
  });

test("a repository that is archived, suspended, uninstalled or taken away stops its agent, which goes on when it is back", async ({
  testbed,
  repo,
}) => {
  const { github } = testbed;
  const update = (change) => testbed.as().rest.repos.update({ ...repo.at, ...change });
  const issue = await repo.labelIssue("Write files");
  const losses = [
    ["archived", () => update({ archived: true }), () => update({ archived: false })],
    [
      "suspended",
      () => github.suspendInstallation("maintainer"),
      () => github.unsuspendInstallation("maintainer"),
    ],
    ["uninstalled", () => github.uninstall("maintainer"), () => github.install("maintainer")],
    ["taken out", () => github.removeFromInstallation(repo.name), () => github.addToInstallation(repo.name)],
  ];
  for (const [reason, lose, regain] of losses) {
    const turn = await issue.turn();
    await turn.sh(`touch '${String(reason)}'`);
    await lose();
    await turn.ended;
    await waitForNeedsYou(repo, reason);
    await regain();
  }
  await (await issue.turn()).finish();
  expect(await (await issue.pull()).files()).toEqual(["archived", "suspended", "taken out", "uninstalled"]);
});

test("work goes on through a transfer whose webhook never came, and a deleted repository says so", async ({
  testbed,
  repo,
}) => {
  testbed.github.install("acme");
  const issue = await repo.labelIssue("Write a file");
  const turn = await issue.turn();
  await testbed.idle();
  const release = testbed.github.holdWebhooks();
  await testbed.as().rest.repos.transfer({ ...repo.at, new_owner: "acme", new_name: "moved" });
  release({ drop: true });
  Object.assign(repo.at, { owner: "acme", repo: "moved" });
  await turn.does("touch file");
  const moved = repo.issue(issue.number);
  expect(await (await moved.pull()).files()).toEqual(["file"]);
  await moved.reaches("in-review");

  await testbed.as().rest.repos.delete(repo.at);
  repo.numbers.clear();
  await waitForNeedsYou(repo, "The repository was deleted");
});

test.for(["primary", "secondary"])(
  "under a %s rate limit no request is sent before the limit ends, and nothing is lost",
  async (kind, { testbed, repo }) => {
    const issue = await repo.openIssue("Nothing yet");
    await testbed.idle();
    const { stop, counts } = testbed.github.limitRate({
      seconds: 2,
      kind,
      status: kind === "primary" ? 403 : 429,
      grace: 1500,
    });
    expect(await issue.ask("/help")).toContain("/retry");
    stop();
    expect(counts.refused).toBeGreaterThan(0);
    expect(counts.early).toBe(0);
  },
);
