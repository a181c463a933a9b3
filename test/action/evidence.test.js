import { expect } from "vitest";
import { openApprovals } from "../../action/approvals.ts";
import { createOctokit } from "../../src/github/client/requests.ts";
import { buildSuite } from "../cli/fixtures.js";
import { test } from "./fixtures.js";

const on = (pull, event = "pull_request") => [event, { pull_request: pull }];
const inputs = { run: "node --test # a secret" };
const HAS_LIST = { "has a list": 'fs.existsSync("list.txt")' };
const IS_CLEAN = { "is clean": '!fs.existsSync("dirt")' };
const approve = (client, { number, head }) =>
  client(`POST pulls/${number}/reviews`, { event: "APPROVE", commit_id: head.sha });

test("a single PR gets its evidence, and only a push fails for a test that failed before", async ({
  shop,
  action,
  comments,
}) => {
  const after = await shop.push(buildSuite({ ...HAS_LIST, ...IS_CLEAN, "was broken": "false" }));
  const pull = await shop.propose("dirty", { dirt: "" });

  const { evidence, stdout, summary, ...rest } = await action(...on(pull), inputs);
  expect(rest).toMatchObject({ code: 1, passing: "[]", failing: "[[1]]", baseFails: "false", runs: "1" });
  expect(JSON.parse(evidence)).toEqual({
    verdict: "fails",
    total: 3,
    proving: [],
    changed: [],
    dropped: [],
    failing: [{ name: "is clean", file: "shop.test.js" }],
    alreadyFailing: [{ name: "was broken", file: "shop.test.js" }],
    flaky: [],
    checksChanged: [],
  });
  expect(stdout.match(/^Checking .*/gm)).toEqual(["Checking the change", "Checking the base"]);
  expect(stdout.match(/^::error file.*?\.%0A/gm)).toEqual([
    "::error file=shop.test.js,line=3::is clean fails with this change.%0A",
  ]);
  const lines =
    "- **1 test fails with this change**: `is clean`\n- 1 test already fails on the base: `was broken`";
  const [{ body }] = await comments(pull);
  expect(summary).toContain(lines);
  expect(body).toContain("- **1 test fails with this change**.\n- 1 test already fails on the base.");
  expect(summary + body).not.toContain("secret");

  expect(await action("push", { ref: "refs/heads/trunk", after }, inputs)).toMatchObject({
    code: 1,
    baseFails: "true",
    evidence: "",
    summary: expect.stringContaining("shop.test.js: was broken"),
  });
});

test("a comment has no secret that the commands put in a name, and the summary has no part of one", async ({
  shop,
  action,
  comments,
}) => {
  const name = '`${"logs in ".repeat(6)} ${process.env.API_KEY} ${"again ".repeat(5)} as ${process.env.PIN}`';
  await shop.push(buildSuite(HAS_LIST));
  const pull = await shop.propose("leaky", {
    "leak.test.js": `require("node:test")(${name}, () => { throw 1; });`,
  });
  // Nothing shows that PIN is a secret. Only the runner knows, and it would mask it in the summary.
  const env = { API_KEY: `key_${"a1".repeat(30)}`, PIN: "opensesame" };
  const { summary } = await action(...on(pull), inputs, env);
  expect(summary).toMatch(/fails with this change\*\*: `logs in .* as opensesame`/);
  expect(summary).not.toContain("a1a1");
  expect((await comments(pull))[0].body).toContain("1 test fails");
  expect((await comments(pull))[0].body).not.toMatch(/a1a1|opensesame/);

  const missing = await action(...on(pull), { run: '"$PIN"' }, env);
  expect(missing.summary).toContain("the program `opensesame` was not found");
  expect((await comments(pull))[0].body).toMatch(/^(?![^]*opensesame)[^]*The commands cannot run/);
});

test("a command that ends at a test which already fails is not named", async ({ shop, action }) => {
  const xml = '<testsuite><testcase name="good"/><testcase name="red"><failure/></testcase></testsuite>';
  await shop.push({ xml, ".github/coppice.yml": "test-reports: [out.xml]\n" });
  const pull = await shop.propose("harmless", { note: "" });
  const { summary } = await action(...on(pull), { run: "KEY=secret cp xml out.xml; false" });
  expect(summary).toContain("was not checked: `run`");
  expect(summary).not.toContain("secret");
});

test("a PR that drops a test fails its job until a writer has approved that commit", async ({
  shop,
  as,
  action,
  comments,
}) => {
  await shop.push(buildSuite({ ...HAS_LIST, ...IS_CLEAN }));
  const pull = await shop.propose("drops", buildSuite(HAS_LIST));
  await approve(as.stranger, pull);

  const waiting = await action(...on(pull), inputs);
  expect(waiting).toMatchObject({ code: 1, failing: "[]", weakened: "[1]", unverified: "[1]", commit: "" });
  expect(JSON.parse(waiting.evidence)).toMatchObject({
    verdict: "weakened",
    dropped: [{ name: "is clean" }],
  });
  expect((await comments(pull))[0].body).toMatch(/no longer runs\*\*\.[^]*approve the newest commit of #1/);

  await approve(as.maintainer, pull);
  const accepted = await action(...on(pull, "pull_request_review"), inputs);
  expect(accepted).toMatchObject({ code: 0, passing: "[1]", weakened: "[]" });
  expect(JSON.parse(accepted.evidence)).toMatchObject({ verdict: "passes", dropped: [{ name: "is clean" }] });
  expect((await comments(pull))[0].body).toContain("`maintainer` has approved this commit");
});

test("in a batch and in a merge queue, each PR that changes the checks needs its own approval", async ({
  shop,
  as,
  action,
}) => {
  await shop.push({ "one.sh": "true\n", "two.sh": "true\n" });
  const one = await shop.propose("one", { "one.sh": "exit 0\n" });
  const two = await shop.propose("two", { "two.sh": "exit 0\n" });
  await approve(as.maintainer, two);
  const run = "sh one.sh\nsh two.sh";

  expect(await action("workflow_dispatch", {}, { run, "pull-requests": "1 2" })).toMatchObject({
    code: 1,
    passing: "[2]",
    weakened: "[1]",
    evidence: "",
    summary: expect.stringMatching(/approve the newest commit of #1 in[^]*one\.sh/),
  });

  // The queue has #1 and then #2, each squashed on a branch of its own.
  const first = `gh-readonly-queue/trunk/pr-1-${one.base.sha}`;
  await shop.git("checkout", "-b", first, "trunk");
  const parent = await shop.push({ "one.sh": "exit 0\n" }, "Squash #1");
  const second = `gh-readonly-queue/trunk/pr-2-${parent}`;
  await shop.git("checkout", "-b", second);
  const head = await shop.push({ "two.sh": "exit 0\n" }, "Squash #2");
  const group = {
    head_sha: head,
    head_ref: `refs/heads/${second}`,
    base_sha: parent,
    base_ref: "refs/heads/trunk",
  };

  const { code, summary } = await action("merge_group", { merge_group: group }, { run });
  expect(code).toBe(1);
  expect(summary).toMatch(/The merged result weakens the checks[^]*one\.sh/);
  expect(summary).not.toContain("two.sh");
  await approve(as.maintainer, one);
  expect(await action("merge_group", { merge_group: group }, { run })).toMatchObject({
    code: 0,
    commit: head,
  });
});

test("an approval that the token may not read accepts nothing, and says so", async ({ github, shop, as }) => {
  const pull = await shop.propose("a", { a: "" });
  await approve(as.maintainer, pull);
  // Only a writer may ask who else is one.
  const octokit = createOctokit(github.apiUrl, as.stranger.token, 60_000);
  const notes = [];
  const findApprover = openApprovals({ octokit, repoParams: { owner: "maintainer", repo: "shop" } }, notes);

  expect(await findApprover({ number: 1, commit: pull.head.sha })).toBeUndefined();
  expect(notes).toEqual([expect.stringContaining("could not be read (status 403), so none counts")]);
});
