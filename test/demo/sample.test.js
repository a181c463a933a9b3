import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { MAIN, PATH } from "../support/coppice.js";
import { writeFiles } from "../support/files.js";
import { withBrowser } from "../web/browser.js";
import { NOTHING, test } from "./fixtures.js";
import { clearMorning } from "./morning.js";

withBrowser(test).concurrent(
  "the demo proves a fix, catches a shortcut, repairs two PRs that fail together, carries out a plan, settles a changelog, serves a morning's work until Ctrl-C, and leaves nothing",
  { timeout: 700_000 },
  async ({ user, page, expect }) => {
    writeFiles(user.cwd, { ".env": "PORT=nonsense\n" });
    const demo = user.run(["demo", "--serve"], { REDIS_URL: "nonsense" });
    const links = () => demo.lines.flatMap((line) => /http:\S+\/sign-in\/link\S+/.exec(line) ?? []);
    await expect.poll(() => demo.code !== undefined || links().length === 2, { timeout: 620_000 }).toBe(true);
    expect(demo.code).toBeUndefined();
    expect(demo.said()).toContain("Every check held");

    const findCommand = () => demo.lines.find((line) => line.includes("COPPICE_HOME="));
    await expect.poll(findCommand).toBeDefined();
    await clearMorning(page, user.shell(user.cwd, findCommand()));

    expect(await demo.stop("SIGINT")).toBe(0);
    for (const part of [
      "Stand-ins: GitHub is a local imitation",
      "✓ Three agents worked at once",
      '- 1 test fails without this change and passes with it: shorten("Pruning hazel in winter", 12) ✓',
      '+test.skip(`shorten("Hazelnut", 5)`',
      "PR #7 `coppice / agent`: action_required Weakens the checks at",
      '- 1 test passed on the base, and no longer runs: shorten("Hazelnut", 5)',
      "PR #7 `coppice / agent`: success Proved by tests at",
      "✓ The agent was sent back once",
      "✓ PR #7 passes the new test of PR",
      "pass alone, and fail together.",
      "does not provide an export named 'words'",
      "✓ PR #6 is the newer of the two",
      "has no part in it, and stays green",
      "✓ PR #6 is stacked on PR",
      '+import { plainWords } from "./words.js";',
      "PR #7 /pick",
      "PR #7 /land all",
      "✓ /retry added to PR",
      "✓ /fork opened PR #7",
      "Checks Proved by tests Proved by tests Others' tests passed 1 of 2 of 2-b 1 of 1 of 2-a",
      "Closes #1",
      "slug() keeps letters with accents, and spells ß as ss.",
      "contract Add address(title). Its test passes. src/address.js, test/address.test.js",
      "[contract] ─┬─> [html]",
      "✓ The plan is posted.",
      "#8 /plan go",
      "8-c blocked html: It comes after contract",
      "└─> [markdown: in-review]",
      "✓ Two tasks were blocked while the contract was written, and then worked at once",
      "✓ PRs #10 and #11 start from the contract's commit, and are stacked on its PR #9.",
      "Conflicts settled with no agent: CHANGELOG.md (both additions kept).",
      "which is a conflict for git. Coppice kept both lines, and no agent ran.",
      "✓ The issues of the three fixes are closed.",
      "✓ #8 was open until the landing.",
      "is closed unmerged, and PR #7 stays open.",
      "13 of 13 tests, 9 of them new",
    ]) {
      expect(demo.said()).toContain(part);
    }
    expect(demo.said()).toMatch(
      /Landed #[45], #6, #7, #9, #10 and #11\. main is at \w{40}, and passes its checks/,
    );
    expect(demo.said()).not.toContain("No sandbox");
    expect(demo.said()).not.toContain("\x1b");
    expect(demo.stderr).toBe("");
    expect(user.leftBehind()).toEqual(NOTHING);
    expect(readdirSync(user.home)).toEqual([]);
  },
);

test.concurrent(
  "with no webhook the tour passes too, and without --serve it ends by itself and leaves nothing",
  { timeout: 700_000 },
  async ({ user, expect }) => {
    const demo = user.run(["demo", "--poll"]);
    expect(await demo.ended).toBe(0);
    expect(demo.said()).toContain("polling with no webhook");
    expect(demo.said()).toContain("Every check held");
    expect(user.leftBehind()).toEqual(NOTHING);
  },
);

test.concurrent(
  "with no sandbox it says so, and runs until SIGTERM ends it",
  { timeout: 700_000 },
  async ({ user, expect }) => {
    const demo = user.run(["demo"], { PATH: user.barePath() });
    // It shares the cores with two whole demos, so it gets their time. A demo that hangs ends itself, and says where.
    const hasProof = () => demo.code !== undefined || demo.said().includes("Proved by tests");
    await expect.poll(hasProof, { timeout: 620_000, interval: 250 }).toBe(true);

    expect(await demo.stop("SIGTERM")).toBe(2);
    expect(demo.stderr.trim()).toBe("Stopped by SIGTERM.");
    expect(demo.said()).toMatch(/No sandbox: `bwrap` is not on PATH\..* goes on with `sandbox: none`/);
    expect(user.leftBehind()).toEqual(NOTHING);
  },
);

test("when nobody reads its output, it ends the app and Redis, and removes its folder", async ({ user }) => {
  const demo = spawn(process.execPath, [MAIN, "demo"], { cwd: user.cwd, env: { PATH, ...user.env } });
  onTestFinished(() => void demo.kill());
  let output = "";
  demo.stdout.on("data", (text) => (output += text));
  await expect.poll(() => output).toContain("#1");
  expect(user.leftBehind().processes.join()).toMatch(/(redis|valkey)-server/);

  demo.stdout.destroy();
  expect(await once(demo, "exit")).toEqual([2, null]);
  expect(user.leftBehind()).toEqual(NOTHING);
});
