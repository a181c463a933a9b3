import { expect } from "vitest";
import { giveCommand } from "../support/reviewer.js";
import { testWith } from "../support/fixtures.js";
import {
  addLabel,
  listTrialBranches,
  playCi,
  openBatchPull,
  openOutsiderPull,
  openPersonPull,
  listCheckRuns,
  waitForCheck,
} from "./batches.js";

const test = testWith({ config: { limits: { snapshot: "200ms" } } });

const PASSES = "Tests pass when merged";
const FAILS = "Tests fail when merged";
const WAITING = "Waiting to be tested with the other PRs";
const OUTSIDE = "Not tested with the other PRs";

async function fetchReport(repo) {
  const reports = await listCheckRuns(repo, "main", "batch report");
  expect(reports).toHaveLength(1);
  return reports[0];
}

test("a person's PR takes part once a writer adds it, and an outsider's for one commit", async ({
  newRepo,
}) => {
  const lines = (first, last) => `${first}\n2\n3\n4\n5\n6\n7\n${last}\n`;
  const repo = await newRepo({ config: { together: {} }, files: { list: lines(1, 8) } });
  const top = await openPersonPull(repo, "top", { list: lines("one", 8) });
  const bottom = await openPersonPull(repo, "bottom", { list: lines(1, "eight") });
  const triaged = await openPersonPull(repo, "triaged", { broken: "" });
  const outsider = await openOutsiderPull(repo, "gift");
  await addLabel(repo, triaged, { as: "triager" });
  for (const pull of [top, bottom, triaged, outsider]) {
    const { conclusion, output } = await waitForCheck(pull, OUTSIDE);
    expect(conclusion).toBe("neutral");
    expect(output.summary).toContain("comment `/verify` or add the label `together`");
    expect(await pull.comments()).toEqual([]);
  }

  await addLabel(repo, top);
  expect(await bottom.ask("/verify")).toContain("#2 will be tested together");
  expect(await outsider.ask("/verify")).toContain("#4 will be tested together");
  const approved = await waitForCheck(outsider, PASSES);
  expect(approved.conclusion).toBe("success");
  const { output: report } = await fetchReport(repo);
  expect(report.title).toBe("3 of 3 pull requests pass together");
  expect(report.summary).toContain(`make the tree \`${/tree `(\w+)`/.exec(approved.output.summary)[1]}`);
  expect(report.text).toContain("needs `/land --overlap`**\n\n- #1 and #2 both change `list`.");
  expect((await triaged.check("together")).output.title).toBe(OUTSIDE);

  await outsider.add("broken");
  await repo.issue(top.number).unlabel("together");
  const moved = await waitForCheck(outsider, OUTSIDE);
  expect(moved.output.summary).toContain(
    "new commits from outside this repository. `/verify` approves them.",
  );
  await waitForCheck(top, OUTSIDE);
  await expect.poll(async () => (await fetchReport(repo)).output.title).toMatch(/^1 of 1 pull request /);
});

test("a culprit is named with its log, a bystander is left alone, and a failing base blames no one", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo({ config: { verify: "! cat broken 2>/dev/null", together: {} } });
  const bystander = await openBatchPull(repo, "fine", { fine: "" });
  await bystander.shows(PASSES);
  await testbed.idle();
  const shown = async () => ({
    checks: (await listCheckRuns(repo, await bystander.head(), "together")).map(({ id, output }) => ({
      id,
      output,
    })),
    comments: await bystander.comments(),
  });
  const before = await shown();
  const first = await fetchReport(repo);

  const culprit = await openBatchPull(repo, "faulty", { broken: "the widget is upside down\n" });
  const head = await culprit.head();
  const failure = await waitForCheck(culprit, FAILS);
  expect(failure.conclusion).toBe("failure");
  expect(failure.output.text).toContain("the widget is upside down");
  expect(await culprit.shows(FAILS)).toMatch(/with no other PR[^]*the widget is upside down/);
  await testbed.idle();
  expect(await shown()).toEqual(before);
  expect((await bystander.check("together")).conclusion).toBe("success");

  const report = await fetchReport(repo);
  expect(report).toMatchObject({ id: first.id, conclusion: "neutral" });
  expect(report.output.title).toBe("1 of 2 pull requests pass together");
  expect(report.output.summary).toContain(`| #1 | ${await bystander.head()} | ${PASSES} |`);
  expect(report.output.summary).toContain(`| #2 | ${head} | ${FAILS} |`);
  expect(failure.output.summary).toContain(report.html_url);
  expect(await culprit.head()).toBe(head);

  await culprit.push({ broken: null, mended: "" });
  const base = await repo.push({ broken: "the base is on fire\n" });
  for (const pull of [bystander, culprit]) {
    const { conclusion, output } = await waitForCheck(pull, "The base fails");
    expect(conclusion).toBe("action_required");
    expect(output.summary).toContain(`\`main\` fails by itself at ${base.slice(0, 7)}`);
    expect(output.text).toContain("the base is on fire");
  }
});

test("of forks the oldest that passes takes part, and a draft that is added is left out with no search", async ({
  newRepo,
}) => {
  const verify = "! cat broken 2>/dev/null";
  const repo = await newRepo({ config: { verify, together: {}, autofix: { rounds: 0 } } });
  const issue = await repo.labelIssue("Add a greeting");
  await (await issue.turn()).does("echo no greeting yet > broken");
  const draft = await issue.pull();
  await draft.reaches("in-review");
  expect((await draft.get()).draft).toBe(true);

  await giveCommand(draft, "/fork first second");
  expect(await draft.reply()).toContain("Forked as `1-b` (`first`), `1-c` (`second`).");
  // The younger fork has the older PR.
  await (await issue.turn("c")).does("rm broken; echo hallo > greeting");
  const younger = await issue.pull("c");
  await (await issue.turn("b")).does("rm broken; echo bonjour > greeting");
  const older = await issue.pull("b");
  await waitForCheck(older, PASSES);
  expect((await fetchReport(repo)).output.title).toMatch(/^1 of 1 pull request /);
  await younger.shows(`Its alternative #${older.number} is tested instead.`);
  expect((await younger.check("together")).conclusion).toBe("neutral");
  expect((await waitForCheck(draft, OUTSIDE)).output.summary).toContain("It is a draft.");

  await draft.ask("/verify");
  const { output } = await waitForCheck(draft, FAILS);
  expect(output.summary).toContain("It fails its own checks, so it was not tested with the other PRs.");
  expect(output.text).toContain("no greeting yet");
  expect((await fetchReport(repo)).output.summary).toContain("after 0 runs");
  await older.shows(`Its alternative #${draft.number} is tested instead.`);
});

test("with verify: ci, a search finishes on the heads that it started with, one more follows, and Re-run repeats a failure", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo({ config: { verify: "ci", checks: ["unit", "lint"], together: {} } });
  const ci = playCi(repo);
  const pass = (trial) => Promise.all([trial.report("unit", "success"), trial.report("lint", "success")]);
  const one = await openBatchPull(repo, "one", { one: "" });
  const first = await ci.next();
  expect(first.added).toEqual(["one"]);
  await first.report("unit", "success");
  await first.report("unnamed", "failure");

  const two = await openBatchPull(repo, "two", { two: "" });
  const old = await waitForCheck(two, WAITING);
  await two.push({ more: "" });
  await testbed.idle();
  // A PR that was seen before it had its label got a neutral check first.
  const listRuns = async (head) =>
    (await listCheckRuns(repo, head, "together")).filter(({ conclusion }) => conclusion !== "neutral");
  expect(await listRuns(old.head_sha)).toMatchObject([{ conclusion: "cancelled" }]);
  expect((await listTrialBranches(repo)).map(({ commit }) => commit.sha)).toEqual([first.commit]);
  for (const pull of [one, two])
    expect(await listRuns(await pull.head())).toMatchObject([{ status: "in_progress" }]);
  await first.report("lint", "success");
  await waitForCheck(one, PASSES);
  expect((await fetchReport(repo)).output.title).toMatch(/^1 of 1 pull request /);

  // From here on, CI fails whatever has the second PR in it.
  const tried = [];
  let judging = true;
  const judged = waitForCheck(two, FAILS).finally(() => (judging = false));
  await expect
    .poll(
      async () => {
        if ((await listTrialBranches(repo)).every(({ commit }) => ci.seen.includes(commit.sha)))
          return judging;
        const trial = await ci.next();
        tried.push(trial.added);
        await (trial.added.includes("two")
          ? trial.report("unit", "failure", "The runner is full")
          : pass(trial));
        return true;
      },
      { interval: 400 },
    )
    .toBe(false);
  const failure = await judged;
  expect(tried[0]).toEqual(["more", "one", "two"]);
  expect(failure.output.text).toContain("unit:\nThe runner is full");
  expect(await listTrialBranches(repo)).toEqual([]);

  testbed.github.rerunCheck({ repo: repo.name, login: "maintainer", checkRunId: failure.id });
  const again = await ci.next();
  expect(again.added).toEqual(["more", "one", "two"]);
  await pass(again);
  await waitForCheck(two, PASSES);
  expect(Object.keys(await repo.branches())).toEqual(["main", "one", "two"]);
});

test("with verify: ci, no result from CI means not run, and an outsider's commits need the repository's consent", async ({
  newRepo,
}) => {
  const config = (together) => ({ verify: "ci", checks: ["unit"], together });
  const repo = await newRepo({ config: config({ deadline: "3s" }) });
  const ci = playCi(repo);
  const outsider = await openOutsiderPull(repo, "gift");
  await outsider.ask("/verify");
  const own = await openBatchPull(repo, "own", { own: "" });
  expect((await ci.next()).added).toEqual(["own"]);
  const refused = await waitForCheck(outsider, OUTSIDE);
  expect(refused.output.summary).toContain("`together.outsiders: true` allows that.");

  const { conclusion, output } = await waitForCheck(own, "Not verified");
  expect(conclusion).toBe("action_required");
  expect(output.summary).toContain("counts as not run. `unit` never started.");
  expect(output.summary).toContain('on: { push: { branches: ["coppice/batch/**"] } }');
  expect(await listTrialBranches(repo)).toEqual([]);

  await repo.push({ ".github/coppice.yml": JSON.stringify(config({ outsiders: true })) });
  const trial = await ci.next();
  expect(trial.added).toEqual(["gift", "own"]);
  await trial.report("unit", "success");
  for (const pull of [outsider, own]) await waitForCheck(pull, PASSES);
});

test("agents that change the same lines are warned once while they work, and their statuses say so", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { together: {} }, files: { colour: "grey\n", shape: "dot\n" } });
  const issues = [];
  for (const title of ["Be red", "Be blue", "Be square"]) issues.push(await repo.labelIssue(title));
  const [red, blue, square] = await Promise.all(issues.map((issue) => issue.turn()));
  const readNotes = (turn) => turn.sh(`cat ${/are put in (\S+)\. Read it/.exec(turn.prompt)[1]}`);
  expect(await readNotes(red)).toBe("");

  await square.sh("echo square > shape");
  await red.sh("echo red > colour");
  await blue.sh("echo blue > colour");
  await issues[0].shows("| Changes the same lines | `colour`, with `2-a` of #2.");
  await issues[1].shows("| Changes the same lines | `colour`, with `1-a` of #1.");
  await expect.poll(() => readNotes(red), { interval: 300 }).toMatch(/at work on #2, .*: colour\./);
  await expect.poll(() => readNotes(blue), { interval: 300 }).toMatch(/at work on #1, .*: colour\./);
  expect(await readNotes(square)).toBe("");

  // The new warning shows that a later snapshot was compared, in which the first two still collide.
  await red.sh("echo crimson > colour; echo circle > shape");
  await issues[0].shows("`colour` and `shape`, with `2-a` of #2 and `3-a` of #3.");
  await issues[2].shows("`shape`, with `1-a` of #1.");
  await expect.poll(() => readNotes(red), { interval: 300 }).toContain("at work on #3");
  expect((await readNotes(red)).match(/#\d/g)).toEqual(["#2", "#3"]);
  expect((await readNotes(blue)).match(/#\d/g)).toEqual(["#1"]);
  expect(await repo.pulls()).toEqual([]);
});
