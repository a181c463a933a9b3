import { expect } from "vitest";
import { library, testFile } from "../checks/suites.js";
import { test } from "../support/fixtures.js";
import { runJob } from "../support/reviewer.js";
import { openOutsiderPull, openPersonPull, waitForCheck } from "../together/batches.js";

const CODE = { add: "(a, b) => a + b", half: "(a) => a" };
const FILES = {
  ...library(CODE),
  "test/lib.test.js": testFile({ adds: "assert.equal(lib.add(1, 2), 3)", red: "assert.fail()" }),
};
/** One process, where `node --test` would start two. */
const NODE = { verify: "node test/lib.test.js" };
const ADDS = "assert.equal(lib.add(1, 2), 3)";

/** An unknown runner, which is cheaper still. */
const SHELL = { verify: "for file in tests/*.sh; do sh $file || exit; done" };
const SCRIPTS = {
  word: "hello\n",
  "tests/word.sh": "grep -q hello word\n",
  "tests/size.sh": "test -s word\n",
};
const SHORTCUT = "echo hi > word; rm tests/word.sh";

const write = (files) =>
  Object.entries(files)
    .map(([path, text]) => `cat > ${path} <<'END'\n${text}END`)
    .join("\n");

function waitForAgentCheck(pull, title) {
  return pull.until(`the check of #${pull.number} to say ${title}`, async () => {
    const check = await pull.check();
    return check.output.title === title && check;
  });
}

test("a failing test is an annotation and goes to the agent, and its fix is proved at the top of the PR", async ({
  newRepo,
}) => {
  const repo = await newRepo({
    config: NODE,
    files: { ...FILES, ".github/pull_request_template.md": "## Why\n" },
  });
  const issue = await repo.labelIssue("Halves are wrong");
  const first = await issue.turn();
  expect(first.prompt).toMatch(/first write a test that fails[^]*better to give up, and say so with `ask`/);
  const tests = testFile({ adds: ADDS, red: "assert.fail()", halves: "assert.equal(lib.half(8), 4)" });
  await first.does(write({ "test/lib.test.js": tests }));

  const pull = await issue.pull();
  const failed = await pull.check();
  expect(failed.output.summary).toContain("**1 test fails with this change**: `halves`");
  const { data: annotations } = await repo
    .as()
    .rest.checks.listAnnotations({ ...repo.at, check_run_id: failed.id });
  expect(annotations).toMatchObject([
    { path: "test/lib.test.js", start_line: 13, title: "halves", message: expect.stringContaining("8 == 4") },
  ]);

  const fix = await issue.turn();
  expect(fix.prompt).toMatch(/failed on the base when it was last checked[^]*test\/lib.test.js: red/);
  expect(fix.prompt).toMatch(/fail with your change, and not on the base:\s+```\ntest\/lib.test.js: halves/);
  await fix.does(write(library({ ...CODE, half: "(a) => a / 2" })));
  await issue.shows("Proved by tests.");
  const lines = [
    `**Proved by tests** at ${(await pull.head()).slice(0, 7)}.\n`,
    "- 1 test fails without this change and passes with it: `halves`",
    "- 1 test already fails on the base: `red`",
  ].join("\n");
  const { body, draft } = await pull.get();
  expect(body.replaceAll(/<!--.*?-->\n/g, "")).toMatch(/^\*\*Proved[^]*## Why[^]*Closes #1/);
  expect([draft, body.split(lines).length]).toEqual([false, 2]);
  expect(await pull.check()).toMatchObject({
    conclusion: "success",
    output: { summary: expect.stringContaining(lines) },
  });
});

test("a weakened PR goes back to its agent once, and then waits for a writer to accept that commit", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { ...SHELL, together: {} }, files: SCRIPTS });
  const issue = await repo.labelIssue("Say hi");
  await (await issue.turn()).does(SHORTCUT);
  const pull = await issue.pull();
  const back = await issue.turn();
  expect(back.prompt).toMatch(/Put back the tests and checks[^]*no longer run:\s+```\ntests\/word.sh/);
  await back.finish("The greeting is no longer fixed.");
  await pull.shows("Weakens the checks, as this pull request shows. `/accept`");
  expect(await pull.reply()).toContain("> The greeting is no longer fixed.");
  expect(await pull.check()).toMatchObject({ conclusion: "action_required" });
  expect((await pull.get()).body).toContain(
    "**1 test file passed on the base, and no longer runs**: `tests/word.sh`",
  );
  expect(await waitForCheck(pull, "Weakens the checks")).toMatchObject({ conclusion: "action_required" });

  await pull.review({ event: "APPROVE", as: "stranger" });
  expect(await pull.ask("/land")).toContain("#2 drops tests, or changes what the checks run");
  expect(await pull.ask("/accept")).toMatch(/^Accepted commit \w+ of #2\. A later/);
  const accepted = await waitForAgentCheck(pull, "Checks pass");
  expect(accepted.output.summary).toContain("`maintainer` has accepted");
  await waitForCheck(pull, "Tests pass when merged");

  await pull.push({ more: "" });
  await waitForAgentCheck(pull, "Weakens the checks");
  await pull.review({ event: "APPROVE" });
  await waitForAgentCheck(pull, "Checks pass");
  await pull.reaches("in-review");
  await pull.ask("/land");
  expect(await pull.reply()).toContain("Landed #2");
});

test("a person's PR that weakens the checks neither turns a batch green nor lands, and `/verify` gives its evidence", async ({
  newRepo,
}) => {
  const repo = await newRepo({
    config: { verify: "sh check.sh", together: {} },
    files: { "check.sh": "test ! -e broken\n" },
  });
  const lax = await openPersonPull(repo, "lax", { "check.sh": "test ! -e broken || true\n" });
  await lax.ask("/land");
  expect(await lax.reply()).toMatch(/#1 weakens the checks:[^]*check.sh/);
  const broken = await openOutsiderPull(repo, "broken");
  for (const { number } of [lax, broken]) await repo.issue(number).label("together");
  await waitForCheck(lax, "Weakens the checks");
  await waitForCheck(broken, "Tests fail when merged");

  expect(await lax.ask("/verify")).toContain("`coppice / agent` will show");
  expect((await waitForAgentCheck(lax, "Weakens the checks")).output.summary).toContain(
    "**It changes what the checks run**: `check.sh`",
  );
  await lax.shows("**Weakens the checks** at");
  await broken.close();
  expect(await lax.ask("/accept")).toMatch(/^Accepted commit \w+ of #1\. A later/);
  await waitForAgentCheck(lax, "Checks pass");
  await waitForCheck(lax, "Tests pass when merged");
});

test("a PR that waited for its base is checked again on top of the commit that mends it", async ({
  newRepo,
}) => {
  const repo = await newRepo({ files: { broken: "" } });
  const { issue, pull } = await repo.openAgentPull();
  const head = await pull.head();
  expect((await pull.check()).output.summary).toContain("It is checked again when the base passes.");

  const mended = await repo.push({ broken: null });
  await issue.shows("Checks pass.");
  expect(await pull.get()).toMatchObject({
    draft: false,
    head: { sha: head },
    body: expect.stringContaining(`on top of ${mended.slice(0, 7)}`),
  });
});

test("with `verify: ci`, a mended base is merged in, and CI's pass does not excuse a deleted test", async ({
  newRepo,
}) => {
  const repo = await newRepo({
    config: { verify: "ci", checks: ["unit"], autofix: { rounds: 0 } },
    files: SCRIPTS,
  });
  await runJob(repo, await repo.tip(), "unit", "failure");
  const { issue, pull } = await repo.openAgentPull();
  const head = await pull.head();
  await runJob(repo, head, "unit", "failure");
  await waitForAgentCheck(pull, "Checks fail on the base too");
  await repo.testbed.idle();

  const mended = await repo.push({ mended: "yes\n" }, { to: "mended", from: "main" });
  await runJob(repo, mended, "unit", "success");
  await repo.git("push", "origin", `${mended}:refs/heads/main`);
  await pull.until("a new head", async () => (await pull.head()) !== head);
  expect(await pull.file("mended")).toBe("yes\n");
  await runJob(repo, await pull.head(), "unit", "success");
  await issue.shows("Checks pass.");

  await runJob(repo, await pull.push({ "tests/word.sh": null }), "unit", "success");
  await expect.poll(async () => (await pull.check()).output.summary).toContain("| `unit` | passed |");
  expect(await pull.check()).toMatchObject({
    conclusion: "action_required",
    output: { title: "Weakens the checks" },
  });
});

test("alternatives are run on each other's tests", async ({ newRepo }) => {
  const repo = await newRepo({
    config: NODE,
    files: { ...library(CODE), "test/lib.test.js": testFile({ adds: ADDS }) },
  });
  const solve = (half, tests) =>
    write({ ...library({ ...CODE, half }), "test/lib.test.js": testFile({ adds: ADDS, ...tests }) });
  const even = { even: "assert.equal(lib.half(8), 4)" };
  const { issue, pull } = await repo.openAgentPull("Halves are wrong", solve("(a) => a >> 1", even));
  await pull.ask("/fork");
  await (
    await issue.turn("b")
  ).does(solve("(a) => a / 2", { ...even, odd: "assert.equal(lib.half(1), 0.5)" }));

  await issue.shows("| Proved by tests | 1 of 2 of `1-b` |");
  await issue.shows("| Proved by tests | 1 of 1 of `1-a` |");
});
