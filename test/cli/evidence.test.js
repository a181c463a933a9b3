import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { buildSuite, readFilesUnder, test } from "./fixtures.js";

const evidence = (...args) => ["evidence", "--base", "trunk", ...args];
const HAS_DOCS = { "has docs": 'fs.existsSync("docs")' };
const NOTHING = {
  proving: [],
  changed: [],
  dropped: [],
  failing: [],
  alreadyFailing: [],
  flaky: [],
  checksChanged: [],
};

test("a fix is proved against its merge base with the detected command, without touching the repository", async ({
  repo,
  coppice,
}) => {
  repo.commit({ ...buildSuite(HAS_DOCS), "package.json": '{"scripts": {"test": "node --test"}}' });
  repo.branch("fix", { milk: "", ...buildSuite({ ...HAS_DOCS, "has milk": 'fs.existsSync("milk")' }) });
  // On the newest base, the test would prove nothing.
  repo.commit({ milk: "" });
  repo.git("checkout", "fix");
  writeFileSync(join(repo.folder, "shop.test.js"), "not saved, and not JavaScript");
  const before = readFilesUnder(repo.folder);

  const { code, json, stderr } = await coppice(evidence("--json", "--sandbox", "HEAD"));
  expect(json).toEqual({
    ...NOTHING,
    verdict: "proved",
    total: 2,
    proving: [{ name: "has milk", file: "shop.test.js" }],
  });
  expect(code).toBe(0);
  expect(stderr).toMatch(/uncommitted changes[^]*verify: npm test .*\n[^]*Checking the base\n/);
  expect(readFilesUnder(repo.folder)).toEqual(before);
});

test("the base's config gives the commands, and a failure is shown with its log and a printable name", async ({
  repo,
  coppice,
}) => {
  const config = { setup: "touch made", verify: 'test -f made && node "$FLAG"', env: { FLAG: "--test" } };
  repo.commit({
    ...buildSuite({ ...HAS_DOCS, "is \u001b[31mclean": '!fs.existsSync("dirt")' }),
    ".github/coppice.yml": JSON.stringify(config),
  });
  repo.branch("hides", { dirt: "", ".github/coppice.yml": "verify: none\n" });

  const { code, stdout, stderr } = await coppice(evidence("hides"));
  expect(code).toBe(1);
  expect(stderr).not.toContain("uncommitted");
  expect(stdout).toMatch(/^`test -f made && node "\$FLAG"` fails.*:\n[^]*\(exit code 1\)\n\nVerdict/);
  expect(stdout.slice(stdout.indexOf("Verdict")).split("\n")).toEqual([
    "Verdict: fails",
    "1 test fails with this change:",
    "  is clean",
    "It changes what the checks run:",
    "  .github/coppice.yml",
  ]);
});

test("with no tests to find it is unverified, and its advice works", async ({ repo, coppice }) => {
  repo.branch("a", { a: "" });
  const { code, json, stderr } = await coppice(evidence("--json", "a"));
  expect({ code, json }).toEqual({ code: 1, json: { ...NOTHING, verdict: "unverified", total: 0 } });
  expect(stderr).toContain("No tests were detected in trunk. Name the command, as in --run");

  repo.commit({ ".github/coppice.yml": "verifi: make\n" });
  expect(await coppice(evidence("a"))).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/has mistakes.*--run.\n.github\/coppice.yml:1/),
  });
  expect(await coppice(evidence("--setup", "touch made", "--run", "test -f made", "a"))).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Verdict: passes\n.*no test shows this change.\nNo known test runner ran/),
    stderr: expect.stringContaining("so none of it is used"),
  });
});

test("what has no change to compare is refused with exit code 2", async ({ repo, coppice }) => {
  repo.git("branch", "apart", repo.git("commit-tree", "-m", "Start again", "HEAD^{tree}"));
  expect(await Promise.all(["HEAD", "apart"].map((ref) => coppice(evidence(ref))))).toMatchObject([
    { code: 2, stdout: "", stderr: expect.stringContaining("`HEAD` has no commit that `trunk` lacks") },
    { code: 2, stdout: "", stderr: expect.stringMatching(/shares no history.*as the base/) },
  ]);
});
