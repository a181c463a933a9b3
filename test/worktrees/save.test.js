import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { unchanged, BOT, FINISH, inside, KINDS, REPO, shell, test } from "./fixture.js";

async function subjects(project, from, to) {
  return (await project.mirror.log(from, to)).map(({ subject }) => subject);
}

describe.for(KINDS)("with the sandbox %s", (kind) => {
  test("commits come out as ours, with clean messages, and the branch follows", async ({ start }) => {
    const project = await start({ kind });
    const base = await project.commit({ a: "1" });
    const worktree = await project.open(base);
    await inside(
      worktree,
      `echo 2 > a; git commit -qam "Fixes #9" --author "other <other@example.com>"
      git commit -q --allow-empty -m Nothing; echo 3 > a; git stash -q; echo new > b`,
    );
    const { work } = await worktree.save({
      message: "Closes #8",
      clean: (text) => text.replace("#", "issue "),
    });

    expect(await project.mirror.log(base, work.head)).toMatchObject([
      { author: BOT, subject: "Fixes issue 9" },
      { author: BOT, subject: "Closes issue 8" },
    ]);
    expect(work.files).toBe(work.head);
    expect(await inside(worktree, "git status -sb; git rev-parse HEAD; git stash list | wc -l")).toBe(
      `## coppice/12-a\n${work.head}\n1`,
    );
    expect((await worktree.save(FINISH)).work).toEqual(work);
  });
});

test.for([
  ["a lock", `touch /coppice/git/worktrees/workspace/index.lock /coppice/git/config.lock`],
  ["no .git", "rm .git"],
  ["a .git of its own", "rm .git; git init -q"],
  ["an empty git directory", "rm -rf /coppice/git/*"],
  ["a broken config", "echo '[' > /coppice/git/config"],
  ["a broken index", "echo junk > /coppice/git/worktrees/workspace/index"],
  [
    "lost objects",
    "git add b; git commit -qm B; rm -rf /coppice/git/objects/$(git rev-parse HEAD:b | cut -c1-2)",
  ],
  ["another branch", "git checkout -qb other; git add b; git commit -qm B"],
  ["a detached head", "git checkout -q --detach"],
  ["an unrelated history", "git checkout -q --orphan other; git add b; git commit -qm B"],
  ["an amended base", "git add b; git commit -q --amend -m B"],
  ["a sparse checkout", "git sparse-checkout set elsewhere"],
  [
    "a commit that fsck refuses",
    `git update-ref HEAD $(git cat-file commit $(git commit-tree -p HEAD -m X HEAD^{tree}) |
      sed 's/^author .*/author nobody/' | git hash-object -w -t commit --literally --stdin)`,
  ],
])("the files are saved when the agent leaves %s", async ([, script], { project }) => {
  const base = await project.commit({ "src/a": "1" });
  const worktree = await project.open(base);
  await inside(worktree, `echo new > b\n${script}`);
  const { work, unfinished } = await worktree.save(FINISH);

  expect(unfinished).toBeUndefined();
  expect(await project.changed(base, work.head)).toEqual(["added b"]);
  expect(project.inMirror(`git log -1 --format=%P ${work.head}`)).toBe(base);
  expect(await inside(worktree, "git status -sb; git rev-parse HEAD")).toBe(`## coppice/12-a\n${work.head}`);
});

test("nested repositories become plain files, and submodules stay gitlinks", async ({ project }) => {
  const link = "1".repeat(40);
  const base = await project.commit(
    { a: "1" },
    `mkdir sub; git update-index --add --cacheinfo 160000,${link},sub`,
  );
  const worktree = await project.open(base);
  await inside(
    worktree,
    `for folder in sub added plain plain/inner; do
      git init -q $folder; echo x > $folder/file
      git -C $folder add file; git -C $folder -c user.name=a -c user.email=a@example.com commit -qm X
    done
    git init -q unborn; echo x > unborn/file; git add added; git commit -qm Embed`,
  );
  const { work } = await worktree.save(FINISH);
  expect(await project.changed(base, work.head)).toEqual(
    ["added", "plain", "plain/inner", "unborn"].map((folder) => `added ${folder}/file`),
  );
  expect(project.inMirror(`git rev-parse ${work.head}:sub`)).toBe(link);
});

test("odd names, modes and ignored files are saved as git would", async ({ project }) => {
  const base = await project.commit({ ".gitignore": "*.log\n", run: "1", hidden: "1" });
  const worktree = await project.open(base);
  await inside(
    worktree,
    `touch skipped.log forced.log ./-rf "$(printf 'x\\377\\ny')"; git add -f forced.log; chmod +x run
    git update-index --assume-unchanged hidden; echo 2 > hidden`,
  );
  const { work } = await worktree.save(FINISH);
  expect(project.inMirror(`git diff-tree --name-only ${base} ${work.head}`).split("\n")).toEqual([
    "-rf",
    "forced.log",
    "hidden",
    "run",
    '"x\\377\\ny"',
  ]);
});

test("nothing is committed when nothing changed", async ({ project }) => {
  await project.commit({ "run.bat": "a\r\nb\r\n" }, "touch -t 200001010000 run.bat");
  const base = await project.commit({ ".gitattributes": "*.bat text eol=crlf\n" });
  expect(await project.mirror.read(base, "run.bat")).toBe("a\r\nb\r\n");
  const worktree = await project.open(base);
  await inside(worktree, "touch b; git add b; git commit -qm B; git rm -q b; git commit -qm Undo");
  expect((await worktree.save(FINISH)).work).toEqual({ head: base, files: base });
});

test("more than 100 commits become one", async ({ project }) => {
  const base = await project.commit({ a: "0" });
  const worktree = await project.open(base);
  await inside(worktree, "for i in $(seq 101); do echo $i > a; git commit -qam $i; done");
  const { work } = await worktree.save(FINISH);
  expect(await subjects(project, base, work.head)).toEqual(["Finish"]);
  expect(await project.mirror.read(work.head, "a")).toBe("101\n");
});

test("the repository's hooks and filters do not run in a save", async ({ project }) => {
  const base = await project.commit({ a: "1" });
  const worktree = await project.open(base);
  await inside(
    worktree,
    `printf '#!/bin/sh\\ntouch ~/ran; cat' > ~/hook; chmod +x ~/hook
    for hook in reference-transaction post-index-change; do cp ~/hook /coppice/git/hooks/$hook; done
    git config core.fsmonitor ~/hook; git config --global filter.x.clean ~/hook; echo '* filter=x' > .gitattributes`,
  );
  await worktree.save(FINISH);
  expect(existsSync(`${worktree.mounts.home.source}/ran`)).toBe(false);
  await inside(worktree, "git status < /dev/null; test -e ~/ran");
});

describe("when the base has moved on", () => {
  async function diverge(project, theirs) {
    const base = await project.commit({ a: "1\n" });
    const worktree = await project.open(base);
    await inside(worktree, "echo ours > a");
    const { head } = (await worktree.save({ message: "Ours", clean: unchanged })).work;
    return { worktree, head, trunk: await project.commit(theirs) };
  }

  test.for(["merge --no-edit", "rebase"])(
    "git %s keeps the base's own commits",
    async (command, { project }) => {
      const { worktree, head, trunk } = await diverge(project, { b: "theirs\n" });
      await inside(worktree, `git ${command} ${trunk}`);
      const { work } = await worktree.save(FINISH);
      expect(project.inMirror(`git log -1 --format=%P ${work.head}`)).toBe(`${head} ${trunk}`);
      expect(await project.changed(trunk, work.head)).toEqual(["modified a"]);
    },
  );

  test.for([
    ["merge", "A merge is half done. Conflict markers are left in a.", /^<{7} .*\nours\n/],
    // In the middle of a rebase, the files lack the commits that are still to come.
    ["rebase", "A rebase is half done.", /^ours\n$/],
  ])("half a %s is kept, and can be finished later", async ([command, why, text], { project }) => {
    const { worktree, head, trunk } = await diverge(project, { a: "theirs\n" });
    await inside(worktree, `git ${command} ${trunk} || true`);
    const half = await worktree.save(FINISH);
    expect(half).toMatchObject({ unfinished: why, work: { head } });
    expect(await project.mirror.read(half.work.files, "a")).toMatch(text);
    expect(await project.mirror.isAncestor(trunk, half.work.files)).toBe(command === "merge");

    const again = await project.open(half.work, { token: half.token });
    await inside(again, `echo both > a; git add a; GIT_EDITOR=true git ${command} --continue`);
    const done = await again.save(FINISH);
    expect(done.unfinished).toBeUndefined();
    expect(project.inMirror(`git log -1 --format=%P ${done.work.head}`)).toBe(`${head} ${trunk}`);
  });

  test("markers that the agent committed do not advance the branch", async ({ project }) => {
    const { worktree, head, trunk } = await diverge(project, { a: "theirs\n" });
    await inside(worktree, `git merge ${trunk} || git commit -qam Merge`);
    expect(await worktree.save(FINISH)).toMatchObject({
      work: { head },
      unfinished: "Conflict markers are left in a.",
    });

    shell(worktree.mounts.cwd.source, "echo 'a conflict-marker-size=32' > .gitattributes");
    expect((await worktree.save(FINISH)).work.head).not.toBe(head);
  });
});

test("a save sees edits that keep a file's size and time, with or without the first index", async ({
  project,
}) => {
  const base = await project.commit({ a: "1", b: "1", c: "1" });
  const worktree = await project.open(base);
  const file = join(project.directory, "threads", String(REPO), "12-a", "first-index");
  const edit = (name) =>
    `git update-index --assume-unchanged ${name}; cp -p ${name} ~/old; printf 2 > ${name}; touch -r ~/old ${name}`;
  const changes = async () => project.changed(base, await worktree.snapshot());

  await inside(worktree, edit("a"));
  expect(await changes()).toEqual(["modified a"]);
  writeFileSync(file, "damaged");
  await inside(worktree, edit("b"));
  expect(await changes()).toEqual(["modified a", "modified b"]);
  rmSync(file);
  await inside(worktree, "git rm -q c");
  expect(await changes()).toEqual(["modified a", "modified b", "deleted c"]);
});
