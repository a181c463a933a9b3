import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test as plainTest } from "vitest";
import { parseText } from "../../src/cli/commands/init/file.ts";
import { buildConfigText, toStableCommand } from "../../src/cli/commands/init/text.ts";
import { writeFiles } from "../support/files.js";
import { buildSuite, test } from "./fixtures.js";
import { execFileSync } from "node:child_process";

const CONFIG = ".github/coppice.yml";
const NOTHING = { tools: {}, services: {}, verify: ["true"], notes: [] };
const readBack = (working, existing) =>
  parseText(CONFIG, buildConfigText({ ...NOTHING, ...working }, existing));

const buildWorkflow = (...commands) => ({
  ".github/workflows/ci.yml": JSON.stringify({
    on: "pull_request",
    jobs: {
      test: { "runs-on": "ubuntu-latest", env: { WORD: "good" }, steps: commands.map((run) => ({ run })) },
    },
  }),
});
const buildPackage = (scripts) => ({ "package.json": JSON.stringify({ scripts }) });

test("it adds what passes to the user's file, notes what does not, and the result proves a change", async ({
  repo,
  coppice,
}) => {
  const suite = { "has the variable": 'process.env.WORD === "good"' };
  repo.commit({
    ...buildSuite(suite),
    ...buildPackage({ lint: "no-such-linter", test: "node --test" }),
    ...buildWorkflow("npm run lint", "npm test", "npm publish"),
  });
  const mine = "# Mine\nlabel:   robot # for now";
  writeFiles(repo.folder, { [CONFIG]: mine });

  const { code, stdout, stderr } = await coppice(["init", "--sandbox"]);
  expect(stderr).toMatch(/verify: npm test[^]*Running npm run lint\n {2}failed[^]*\n {2}1 test passed after/);
  expect(stdout).toContain(`Added to ${CONFIG}. It takes effect once it is committed to trunk.`);
  expect(code).toBe(0);
  const text = readFileSync(join(repo.folder, CONFIG), "utf8");
  expect(text.startsWith(`${mine}\n`)).toBe(true);
  expect(text).toContain("# Left out: `npm run lint`, because it needs no-such-linter");
  expect(text).toMatch(/^# Left to CI: `.*npm publish`, because /m);
  expect(parseText(CONFIG, text).config).toMatchObject({
    label: "robot",
    verify: ["npm test"],
    env: { WORD: "good" },
  });

  expect(await coppice(["init"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("already sets `verify`"),
  });
  expect(readFileSync(join(repo.folder, CONFIG), "utf8")).toBe(text);

  repo.commit({ notes: "" });
  repo.branch("fix", { milk: "", ...buildSuite({ ...suite, "has milk": 'fs.existsSync("milk")' }) });
  expect((await coppice(["evidence", "--json", "fix"])).json).toMatchObject({ verdict: "proved", total: 2 });
});

test("where no test passes it writes nothing, and names the cause and what to do", async ({
  repo,
  coppice,
}) => {
  const undetected = await coppice(["init"]);
  repo.commit({
    ...buildSuite({ "is prepared": 'fs.existsSync("made")' }),
    ...buildPackage({ lint: "true", test: "node --test" }),
    ...buildWorkflow("npm run lint", "npm test"),
  });
  const runs = [[], ["--setup", "exit 3"], ["--run", "no-such-runner"]].map((flags) =>
    coppice(["init", ...flags]),
  );
  const causes = [
    /no tests were detected in trunk.\n.*--run.*\n.*`\/init`/,
    /is prepared[^]*the tests do not pass in a clean checkout of trunk.\n.*--setup/,
    /\(exit code 3\)[^]*`setup` failed on trunk/,
    /the program `no-such-runner` was not found/,
  ];
  expect([undetected, ...(await Promise.all(runs))]).toMatchObject(
    causes.map((cause) => ({ code: 1, stdout: expect.stringMatching(cause) })),
  );
  expect(existsSync(join(repo.folder, CONFIG))).toBe(false);

  expect(await coppice(["init", "--setup", "touch made", "--run", "node --test"])).toMatchObject({ code: 0 });
  expect(readFileSync(join(repo.folder, CONFIG), "utf8")).toMatch(
    /^setup: touch made\n[^]*^verify:\n {2}- node --test\n/m,
  );
});

test("it writes through no symbolic link, and hides no config of the base", async ({
  directory,
  repo,
  coppice,
}) => {
  const elsewhere = join(directory, "elsewhere");
  mkdirSync(elsewhere);
  repo.git("branch", "old");
  repo.commit({ [CONFIG]: "label: robot\n" });
  repo.git("checkout", "old");
  const init = () => coppice(["init", "--run", "true"]);
  expect(await init()).toMatchObject({ code: 2, stderr: expect.stringContaining("this checkout lacks it") });
  symlinkSync(elsewhere, join(repo.folder, ".github"));
  expect(await init()).toMatchObject({ code: 2, stderr: expect.stringContaining("is a symbolic link") });
  expect(readdirSync(elsewhere)).toEqual([]);
});

plainTest("the file gives back any command, value and service as it was", () => {
  const verify = [
    "ci",
    "true",
    "a: b # c",
    "- [x] {y} &z *w !t %p @q `r`",
    `echo "it's" '\\n'`,
    "if true; then\n  echo a\n\n\tcat <<E\n---\n```\nE\nfi",
    "one\n  two  \n# three",
    "echo '“é” \u00A0\u200B\u2028\u0085\uFFFD\u001B😀\r'",
  ];
  const working = {
    setup: "x\ny",
    verify,
    env: { EMPTY: "", NO: "no", VERSION: "3.10", LINES: " a\n b\n", CURLY: "“a”" },
    tools: { node: ">=18", python: "3.10", make: "*" },
    services: {
      mysql: { version: "8", user: "007", password: "", rootPassword: "#1" },
      redis: { version: "7" },
    },
  };
  expect(verify.map(toStableCommand)).toEqual(verify);
  expect(readBack({ ...working, notes: ["a\nlabel: taken\u2028b: c"] }).config).toMatchObject({
    ...working,
    label: "agent",
  });
});

plainTest("a command that the config's reader would repair still prints the same", () => {
  const command = "echo “a\u00A0b” 'it'\\''s'";
  const print = (text) => execFileSync("sh", ["-c", text], { encoding: "utf8" });
  expect(print(readBack({ verify: [toStableCommand(command)] }).config.verify[0])).toBe(print(command));
});

plainTest.each(["env:\n    # Mine\n    A: own\n", "env: { A: own }"])(
  "variables are added to those of %j",
  (mine) => {
    expect(readBack({ env: { A: "own", B: "new" } }, mine).config.env).toEqual({ A: "own", B: "new" });
  },
);
