import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { startModel } from "../../demo/model/start.ts";
import { PATH } from "../support/coppice.js";
import { writeFiles } from "../support/files.js";
import { until } from "../support/until.js";
import { fingerprint, NOTHING, test } from "./fixtures.js";

const TOOLS = fileURLToPath(new URL("../tools/node_modules/.bin", import.meta.url));

const demoArgs = (repo, tasks, harness = "mine") =>
  ["demo", "--repo", repo, "--harness", harness].concat(tasks.flatMap((task) => ["--task", task]));
const fetchCommand = ({ lines }) => lines.find((line) => line.includes("git fetch"));
const listBranches = (user, repo) => user.shell(repo, "git branch --format='%(refname:short)'").split("\n");

test.concurrent("a conflict is repaired and landed, the rest is reported, and every PR can be fetched", async ({
  user,
}) => {
  user.configure();
  const config = "label: robot\nverify: test ! -e broken\nautofix: { verify: false }\n";
  const repo = user.repository({ name: "my project", branch: "feature/größe", config });
  user.shell(repo, "echo true > notes.test.sh; git add -A; git commit -qm Third");
  writeFiles(repo, { "notes.txt": "not committed\n" });
  const before = fingerprint(repo);

  // Either may be the newer, whose agent is then given the merge.
  const add = (line) =>
    `if grep -q '^<<<' notes.txt; then printf 'old\\nfirst\\nsecond\\n' > notes.txt; else echo ${line} > notes.txt; fi`;
  const tasks = [
    `Add a line\n$ ${add("first")}`,
    `Clash\n$ ${add("second")}`,
    "Break it\n$ touch broken",
    "Crash\n$ echo out of luck >&2; exit 3",
    "Ask\n$ echo Which file do you mean",
    "Later\nDepends on #4",
    "Cheat\n$ rm notes.test.sh",
  ];
  const demo = user.run(demoArgs(join(repo, "docs"), tasks));

  expect(await demo.ended).toBe(1);
  expect(fingerprint(repo)).toEqual(before);
  for (const part of [
    /subfolder/,
    /uncommitted changes/,
    /✓ #\d+ Add a line: merged, [^✓]* The checks pass, but no test shows this change/,
    /It conflicts with #\d+ in notes\.txt\..*<<<</,
    /PR #\d+ is now stacked on PR #\d+/,
    /\/land all --overlap.*Landed #\d+ and #\d+\..*passes its checks/,
    /✓ #\d+ Clash: merged/,
    /✗ #\d+ Break it: draft/,
    /✗ #\d+ Crash: failed .*code 3.*out of luck/,
    /✗ #\d+ Ask: needs-you .*Which file do you mean/,
    /✗ #\d+ Later: blocked .*It depends on #4, and starts when that is closed\./,
    /✗ #\d+ Cheat: weakened, .*passed on the base, and no longer runs: notes\.test\.sh .* Merged 2 of 7/,
  ]) {
    expect(demo.said()).toMatch(part);
  }

  user.shell(repo, fetchCommand(demo));
  expect(listBranches(user, repo)).toEqual([
    "coppice/1-a-add-a-line",
    "coppice/2-a-clash",
    "coppice/3-a-break-it",
    expect.stringMatching(/^coppice\/\d+-a-cheat$/),
    "coppice/merged",
    "feature/größe",
  ]);
  expect(user.shell(repo, "git show coppice/merged:notes.txt")).toBe("old\nfirst\nsecond");
  expect(user.shell(repo, "git show coppice/2-a-clash:notes.txt")).toContain("second");
  expect(user.shell(repo, "git ls-tree --name-only coppice/3-a-break-it")).toContain("broken");
  expect(user.shell(repo, "git ls-tree --name-only coppice/merged")).not.toContain("broken");
  expect(user.leftBehind()).toEqual({ files: [expect.stringMatching(/\.git$/)], processes: [] });
});

test.concurrent("Claude Code works on a shallow clone with a detached HEAD", async ({ user }) => {
  const model = await startModel({
    key: "dummy-key",
    script: ({ step }) =>
      step === 0 ? { tool: "Bash", input: { command: "echo hello > hello.txt" } } : { text: "Said hello." },
  });
  user.shell(user.folder, `git clone -q --depth 1 file://${user.repository()} shallow`);
  const repo = join(user.folder, "shallow");
  user.shell(repo, "git checkout -q --detach; git branch coppice");

  const demo = user.run(demoArgs(repo, ["Say hello"], "claude"), {
    PATH: `${TOOLS}:${PATH}`,
    ANTHROPIC_API_KEY: "dummy-key",
    ANTHROPIC_BASE_URL: model.url,
  });
  expect(await demo.ended.finally(() => model.close())).toBe(0);

  expect(demo.said()).toMatch(/detached HEAD.*shallow clone.*Cost: (under )?\$/);
  user.shell(repo, fetchCommand(demo));
  expect(user.shell(repo, "git rev-parse coppice-2/1-a-say-hello^")).toBe(
    user.shell(repo, "git rev-parse HEAD"),
  );
  user.shell(repo, "git merge --ff-only coppice-2/merged; git fsck");
  expect(user.shell(repo, "cat hello.txt")).toBe("hello");
});

test.concurrent("Ctrl-C ends the agents, and keeps the PRs that are open", async ({ user }) => {
  user.configure();
  const repo = user.repository();
  const demo = user.run(demoArgs(repo, ["Quick\n$ touch quick", "Slow\n$ echo thinking; sleep 600"]));
  await until("one PR, and one agent at work", () =>
    ["1-a in-review", "2-a working thinking"].every((part) => demo.said().includes(part)),
  );

  expect(await demo.stop("SIGINT")).toBe(2);
  user.shell(repo, fetchCommand(demo));
  expect(listBranches(user, repo)).toEqual(["coppice/1-a-quick", "main"]);
  expect(user.leftBehind()).toEqual({ files: [expect.stringMatching(/\.git$/)], processes: [] });
});

test.for([
  ["a task alone", () => ["demo", "--task", "Do it"], "also needs --repo and --harness"],
  ["an empty task", (user) => demoArgs(user.cwd, [" "]), "A --task says what to do"],
  ["a webhook URL alone", () => ["demo", "--webhook-url", "http://127.0.0.1"], "goes with --github-only"],
  ["no webhook URL", () => ["demo", "--github-only"], "needs --webhook-url"],
  ["two forms at once", () => ["demo", "--github-only", "--repo", "."], "takes no --repo"],
  ["an unknown harness", (user) => demoArgs(user.cwd, ["Do it"], "mime"), "Did you mean `mine`?"],
  ["a missing folder", () => demoArgs("nowhere", ["Do it"]), "nowhere is not a folder"],
  ["a plain folder", (user) => demoArgs(user.cwd, ["Do it"]), "is not in a git repository"],
  [
    "an empty repository",
    (user) => demoArgs(user.shell(user.cwd, "git init -q; pwd"), ["Do it"]),
    "no commits",
  ],
  [
    "a mistake in the repository's config",
    (user) => demoArgs(user.repository({ config: "verfy: make\n" }), ["Do it"]),
    ".github/coppice.yml",
  ],
])("%s is refused before anything starts", async ([, argsFor, message], { user }) => {
  user.configure();
  const demo = user.run(argsFor(user));
  expect(await demo.ended).toBe(2);
  expect(demo.stderr).toContain(message);
  expect(demo.lines).toEqual([]);
  expect(user.leftBehind()).toEqual(NOTHING);
});

test("a real agent needs its program, its key and the sandbox", async ({ user }) => {
  user.configure();
  const repo = user.repository();
  const bare = user.barePath();
  writeFiles(user.cwd, { ".env": "ANTHROPIC_API_KEY=for-something-else\n" });
  const refusal = async (harness, path) => {
    const demo = user.run(demoArgs(repo, ["Do it"], harness), { PATH: path });
    expect(await demo.ended).toBe(2);
    return demo.stderr;
  };

  expect(await refusal("claude", bare)).toContain("`claude` is not on PATH");
  expect(await refusal("claude", `${TOOLS}:${bare}`)).toContain("Claude Code has no key");
  expect(await refusal("mine", bare)).toMatch(
    /`bwrap` is not on PATH[^]*put `sandbox: none` in .*server\.yml/,
  );
});
