import { expect, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { editScheduling, FAR_CRON, tick } from "../schedules/tick.js";
import { getToolsCommand } from "../support/agent-tools.js";
import { standaloneTest as test } from "../support/fixtures.js";
import { modelRequestCommand, PRICES, startScriptedModel } from "../support/model.js";
import { startJob } from "../support/reviewer.js";
import { SHORT_TIMERS } from "../support/testbed.js";
import { until } from "../support/until.js";
import { land } from "../together/landings.js";
import { openPull, stackOn } from "../together/pulls.js";

const CONFIG = ".github/coppice.yml";
const digest = { cron: FAR_CRON, timezone: "Europe/Berlin" };

async function print(testbed, ...args) {
  const command = testbed.run(args);
  expect([await command.ended, command.stderr]).toEqual([0, ""]);
  return command.lines.join("\n");
}

const readStatus = async ({ testbed, name }) =>
  JSON.parse(await print(testbed, "status", "--json")).digests.find(({ repository }) => repository === name);

async function listDigestIssues(repo) {
  await repo.testbed.idle();
  const { data } = await repo.as().rest.issues.listForRepo({ ...repo.at, state: "all", direction: "asc" });
  return data.filter(({ title }) => title === "Coppice digest");
}

/** With each link reduced to its text. */
async function listDigests(issue) {
  const bodies = (await issue.comments()).map(({ body }) => body);
  return bodies
    .filter((body) => body.startsWith("<!-- coppice:digest "))
    .map((body) => body.replace(/^.*\n/, "").replaceAll(/\[(#\d+)\]\(http\S+\/issues\/\d+\)/g, "$1"));
}

async function postDigest(repo, due) {
  await tick(repo, "_digest", undefined, due);
  await repo.testbed.idle();
}

test("the digest and `coppice status` say what needs a person, what is ready, what has landed and the cost", async ({
  newTestbed,
}) => {
  const model = await startScriptedModel(() => ({ text: "Done." }));
  onTestFinished(() => model.close());
  const testbed = await newTestbed({
    env: model.anthropic,
    config: { prices: PRICES },
    fakeAgents: { first: { api: "anthropic" } },
  });
  await testbed.start();
  const repo = await testbed.repository({ config: { digest, together: { enabled: true } } });
  const other = await testbed.repository();

  await postDigest(repo);
  expect(await listDigestIssues(repo)).toEqual([]);

  const bottom = await repo.openAgentPull("Add a for @stranger, as #3 did", "touch a");
  const top = await stackOn(repo, bottom.pull, "Add b", "touch b");
  const shed = await repo.labelIssue("Paint the shed");
  const turn = await shed.turn();
  const question = "Red or blue, @triager?\n/retry";
  await turn.does(
    `${modelRequestCommand("expensive", 2)}; ${getToolsCommand(turn)} ask --question '${question}'`,
  );
  await shed.reply();
  await other.openAgentPull("Keep a secret");
  await until("the batch", async () => (await top.pull.check("together")).conclusion === "success");

  await postDigest(repo);
  const standing = repo.issue(6);
  const [first] = await listDigests(standing);
  expect(first.replaceAll("\u2060", "·")).toMatch(
    new RegExp(
      [
        "^### Needs a person \\(1\\)\n\n- \\*\\*#5 Paint the shed\\*\\*\n  The agent asks:",
        "  > Red or blue, @·triager\\? /retry\n",
        "  On `#5`, `/agent <text>` answers, or `/resume` lets the agent decide.\n",
        "### Ready, in the order in which they would land \\(2\\)\n\nInto `main`:\n",
        "1\\. #2 Add a for @·stranger, as `#3` did: passes together with the others",
        "2\\. #4 Add b: passes together with the others, after `#2`\n",
        ".*`/land all`.*\n",
        "Cost since [\\d-]+ 0[12]:00 Europe/Berlin: \\$2.00.$",
      ].join("\n"),
    ),
  );

  // No agent starts on the digest's issue, and what the digest says to type works.
  expect(await standing.ask("/agent blue")).toContain("this issue only holds the digest");
  expect(await standing.ask("@coppice paint it blue")).toContain("this issue only holds the digest");
  await standing.label();
  expect(await standing.reply()).toContain("this issue only holds the digest");
  await shed.comment("/agent blue");
  await (await shed.turn()).does(`${modelRequestCommand("expensive")}; touch blue`);
  const painted = await shed.pull();
  await painted.reaches("in-review");
  expect(await land(top.pull)).toContain("Landed #2 and #4");
  await top.issue.reaches("settled");

  // Two people's PRs conflict, so the second leaves the landing queue.
  const mine = await openPull(repo, "mine", { files: { "README.md": "Mine\n" } });
  const yours = await openPull(repo, "yours", { files: { "README.md": "Yours\n" } });
  expect(await land(mine)).toContain("Landed #8");
  expect(await land(yours)).toContain("#9 conflicts with `main`");
  await until("the batch", async () => (await readStatus(repo)).ready.length > 0);

  const text = await print(testbed, "status");
  expect(text).toMatch(
    /It has left the landing queue\. #9 conflicts with main[^]*Cost since .*: \$1\.00\.\n {2}The next digest is at .* 09:00 Europe\/Berlin, on #6\./,
  );
  expect(text).toContain(
    `${other.name}\n  Ready, in the order in which they would land: 1\n    #2 Keep a secret`,
  );
  expect(await readStatus(repo)).toMatchObject({
    needs: [{ on: 9, title: "Add yours", kind: "landing", actions: [{ command: "/land" }] }],
    ready: [{ pull: 7, thread: "5-a", base: "main", status: "batch" }],
    landed: [{ pull: 2 }, { pull: 4 }, { pull: 8, title: "Add mine" }],
    cost: { dollars: 1 },
    issue: 6,
  });
  expect(await readStatus(other)).toMatchObject({
    ready: [{ pull: 2, status: "alone" }],
    cost: null,
    next: null,
  });

  await postDigest(repo);
  await yours.close();
  await postDigest(repo);
  const [, second, third, ...more] = await listDigests(standing);
  expect(second).toMatch(
    /#9 Add yours\*\*\n {2}It has left[^]*1\. #7 Paint[^]*Landed \(3\)\n\n- #2 .*\n- #4 Add b\n- #8[^]*\$1\.00\.$/,
  );
  expect(third).toMatch(/^### Ready[^#]*1\. #7 Paint[^#]*nothing metered\.$/);
  expect([more, repo.untakenTurns()]).toEqual([[], []]);
  expect(first + second + third).not.toContain("secret");
  expect(await land(standing, "/land all")).toContain("Landed #7");
});

test("each time gets one comment on the standing issue, through a crash, a restore and what people do to that issue", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed({ config: { timers: SHORT_TIMERS }, poll: "300ms" });
  const { github } = testbed;
  const server = await testbed.start();
  const worker = await testbed.start(["worker"]);
  const repo = await testbed.repository();
  const elsewhere = await testbed.repository();
  const configure = (more) =>
    repo.push({ [CONFIG]: stringify({ verify: "true", together: { enabled: false }, ...more }) });
  const readTimer = async () =>
    JSON.parse(await testbed.withRedis((redis) => redis.hget(`coppice:repository:${repo.id}/0`, "json")))
      ?.scheduling?.digest;
  const count = async () =>
    Promise.all(
      (await listDigestIssues(repo)).map(
        async ({ number, state }) => `#${number} ${state} ${(await listDigests(repo.issue(number))).length}`,
      ),
    );
  const { pull } = await repo.openAgentPull();
  await configure({ digest, "bare-commands": false });
  await until("the poll to find the key", readTimer);

  // The server is paused while the worker takes the tick, and the worker dies once its comment is on GitHub.
  const due = Date.now() - 3600_000;
  const undo = github.intercept(async ({ method, path }, next) => {
    const response = await next();
    if (method === "POST" && path.endsWith("/issues/3/comments")) await worker.stop("SIGKILL");
    return response;
  });
  await tick(repo, "_digest", () => server.signal("SIGSTOP"), due);
  await worker.ended;
  undo();
  server.signal("SIGCONT");
  expect(await count()).toEqual(["#3 open 1"]);
  expect((await listDigests(repo.issue(3)))[0]).toContain("`/coppice land` lands it");

  // As after the restore of an older backup: neither the issue nor the comment is known.
  const forget = () =>
    editScheduling(repo, (stored) => Object.assign(stored.digest, { issue: undefined, last: undefined }));
  await forget();
  await postDigest(repo, due);
  expect(await count()).toEqual(["#3 open 1"]);

  await repo.issue(3).close();
  await forget();
  await postDigest(repo);
  expect(await count()).toEqual(["#3 closed 2"]);

  // While its CI runs, the PR is not ready, so there is no news.
  const endCi = await startJob(repo, await pull.head(), "test");
  await postDigest(repo);
  expect(await count()).toEqual(["#3 closed 2"]);
  expect(await print(testbed, "status")).toContain("Their CI may not have passed yet");
  await endCi("success");

  await repo.as().rest.issues.update({ ...repo.at, issue_number: 3, state: "open" });
  await repo.as().rest.issues.lock({ ...repo.at, issue_number: 3 });
  await postDigest(repo);
  expect(await count()).toEqual(["#3 closed 2", "#4 open 1"]);

  github.deleteIssue({ repo: repo.name, login: "maintainer", number: 4 });
  await postDigest(repo);
  const input = {
    issueId: (await repo.issue(5).get()).node_id,
    repositoryId: (await repo.as().rest.repos.get(elsewhere.at)).data.node_id,
  };
  await repo
    .as()
    .graphql("mutation ($input: TransferIssueInput!) { transferIssue(input: $input) { clientMutationId } }", {
      input,
    });
  await postDigest(repo);
  expect(await count()).toEqual(["#3 closed 2", "#6 open 1"]);
  expect(await listDigests(elsewhere.issue(1))).toHaveLength(1);

  await repo.as().rest.repos.update({ ...repo.at, has_issues: false });
  await postDigest(repo);
  expect(await print(testbed, "status")).toContain("The digest is not being posted. Issues are turned off");
  await repo.as().rest.repos.update({ ...repo.at, has_issues: true });
  await postDigest(repo);
  expect(await count()).toEqual(["#3 closed 2", "#6 open 2"]);
  expect(await readStatus(repo)).toMatchObject({ issue: 6, problem: null });

  await configure({});
  await until("the poll to find the key gone", async () => (await readTimer()) === undefined);
  expect(repo.untakenTurns()).toEqual([]);
});
