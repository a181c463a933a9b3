import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { PATH } from "../support/coppice.js";
import { repositoryAt, test } from "./fixtures.js";

const list = (first, last = "cheese") => ({ "list.txt": `${first}\n1\n2\n3\n4\n${last}\n` });
const conflicts = (...args) => ["conflicts", "--base", "trunk", ...args];

test("conflicts and overlaps are shown with their files, and only conflicts are a finding", async ({
  repo,
  coppice,
}) => {
  repo.branch("pears", list("pears"));
  repo.branch("plums", list("plums"));
  repo.branch("milk", list("apples", "milk"));

  const found = await coppice(conflicts("pears", "plums", "milk"));
  expect(found.code).toBe(1);
  expect(found.stdout).toMatch(
    /^Conflicts:\n +pears and plums +list.txt\n\n.*same files:\n +pears and milk +list.txt/,
  );

  const clean = await coppice(conflicts("--json", "pears", "milk", "pears"));
  expect(clean).toMatchObject({
    code: 0,
    stdout: '{"conflicts":[]}',
    stderr: "Comparing 2 branches on trunk\n",
  });
});

test("a conflict that needs no agent is marked, and is still a finding", async ({ repo, coppice }) => {
  for (const name of ["eggs", "rice"]) repo.branch(name, list("apples", `cheese\n${name}`));

  const [text, { json, code }] = await Promise.all([
    coppice(conflicts("eggs", "rice")),
    coppice(conflicts("--json", "eggs", "rice")),
  ]);
  expect(text.stdout).toMatch(
    /^Mechanical conflicts.*--resolve.*\n +eggs and rice +list.txt \(both additions kept\)$/,
  );
  expect([code, json.conflicts]).toEqual([
    1,
    [{ between: ["eggs", "rice"], files: ["list.txt"], mechanical: true }],
  ]);
});

test("refs come back as they were spelled, even one that looks like an option", async ({ repo, coppice }) => {
  repo.branch("feat(x)/#1,a+b@c", { ...list("pears"), "é.txt": "one" });
  repo.git("tag", "--annotate", "--message=Release", "v1", "feat(x)/#1,a+b@c");
  repo.git("update-ref", "refs/heads/--all", "v1^{commit}");
  repo.commit({ "é.txt": "two" });

  const refs = ["feat(x)/#1,a+b@c", "v1", "--all", "v1~0", ":/Write é", "@"];
  const { json } = await coppice(["conflicts", "--json", "--base", "HEAD@{0}", "--", ...refs]);
  expect(json).toEqual({
    conflicts: [{ between: ["HEAD@{0}", "feat(x)/#1,a+b@c"], files: ["é.txt"], mechanical: false }],
  });

  const dashed = await coppice(["conflicts", "--json", "--base=--all", "--", ":/Write é"]);
  expect(dashed.json.conflicts).toEqual([
    { between: ["--all", ":/Write é"], files: ["é.txt"], mechanical: false },
  ]);
});

test("it works from a subfolder of a linked worktree, and on a bare repository", async ({
  directory,
  repo,
  coppice,
}) => {
  repo.branch("pears", list("pears"));
  repo.commit(list("plums"));
  repo.git("worktree", "add", "../linked", "pears");
  repo.git("clone", "--bare", "--shared", ".", "../bare.git");

  const answers = await Promise.all([
    coppice(conflicts("--json", "HEAD"), { cwd: join(directory, "linked/docs") }),
    coppice(conflicts("--json", "--repo", "../bare.git", "pears"), { env: { GIT_DIR: "nowhere" } }),
  ]);
  expect(answers.map(({ json }) => json.conflicts)).toEqual(
    ["HEAD", "pears"].map((ref) => [{ between: ["trunk", ref], files: ["list.txt"], mechanical: false }]),
  );
});

test("a shallow clone gets a verdict only when it has the true merge base", async ({
  directory,
  repo,
  coppice,
}) => {
  repo.commit(list("pears"));
  repo.branch("undo", list("apples"));
  repo.commit({ "more.txt": "more" });
  const cloneAt = (depth) => {
    repo.git("clone", `--depth=${depth}`, "--no-single-branch", `file://${repo.folder}`, `../depth-${depth}`);
    return coppice(conflicts("--json", "origin/undo"), { cwd: join(directory, `depth-${depth}`) });
  };
  expect(await cloneAt(1)).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining("git fetch --unshallow"),
  });
  expect(await cloneAt(2)).toMatchObject({ code: 0, json: { conflicts: [] } });
});

test("a partial clone is told how to get the files that it lacks, and that works", async ({
  directory,
  repo,
  coppice,
}) => {
  repo.branch("pears", list("pears"));
  repo.commit(list("apples", "milk"));
  repo.git("config", "uploadpack.allowFilter", "true");
  repo.git("clone", "--filter=blob:none", "--no-checkout", `file://${repo.folder}`, "../partial");
  const partial = repositoryAt(join(directory, "partial"));

  const { code, stderr } = await coppice(conflicts("origin/pears"), { cwd: partial.folder });
  expect(code).toBe(2);
  partial.git(.../`git (.*)`/.exec(stderr)[1].split(" "));
  expect(await coppice(conflicts("origin/pears"), { cwd: partial.folder })).toMatchObject({
    code: 0,
    stdout: "No conflicts.",
  });
});

test("what keeps it from running is said in one plain message, with exit code 2", async ({
  directory,
  repo,
  coppice,
}) => {
  repo.branch("feature", list("pears"));
  const orphan = repo.git("commit-tree", "-m", "Start anew", "HEAD^{tree}");
  mkdirSync(join(directory, "old"));
  writeFileSync(join(directory, "old/git"), "#!/bin/sh\necho git version 2.30.2\n", { mode: 0o755 });

  const cases = [
    [
      conflicts("featuer", "trunk:list.txt"),
      {},
      /^`featuer` names no commit .* Did you mean `feature`\?\n`trunk:list.txt` names no/,
    ],
    [
      conflicts("feature", "a\nb", "trunk@{upstream}"),
      {},
      /^`a\nb` names no commit .*\n`trunk@\{upstream\}` names no.*\n$/,
    ],
    [conflicts("feature"), { cwd: directory }, /is not in a git repository\. .*--repo/],
    [conflicts("--repo", "missing", "feature"), {}, /missing is not a folder/],
    [conflicts(orphan), {}, /shares no history with `trunk`/],
    [
      conflicts("feature"),
      { env: { PATH: `${join(directory, "old")}:${PATH}` } },
      /needs git 2.39 .* found git version 2.30.2/,
    ],
    [["conflicts"], {}, /missing required argument/],
  ];
  for (const [args, options, message] of cases) {
    const { code, stdout, stderr } = await coppice(args, options);
    expect({ code, stdout, stderr }).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(message),
    });
    expect(stderr).not.toMatch(/^\s+at /m);
  }
});
