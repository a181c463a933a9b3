// What agents do with git, from the label to the pull request.
import { expect } from "vitest";
import { giveCommand } from "../support/reviewer.js";
import { test, standaloneTest } from "../support/fixtures.js";
import { SHORT_TIMERS } from "../support/testbed.js";
import { waitForCheckpoint, startRemoteWorker } from "../support/workers.js";

async function fetchParents(repo, commit) {
  await repo.git("fetch", "origin", commit);
  return (await repo.git("rev-parse", `${commit}^@`)).split("\n");
}

test("an agent and its check have the refs and hooks of a clone, and an old checkout is no change", async ({
  newRepo,
}) => {
  const repo = await newRepo({
    branch: "master",
    files: { code: "broken\n", "hooks/commit-msg": '#!/bin/sh\necho "Hooked: yes" >> "$1"\n' },
    config: {
      setup: "cp -r hooks .hooks; chmod +x .hooks/*; git config core.hooksPath .hooks",
      verify: "git describe --tags | grep ^v1- && git diff --name-only origin/master...HEAD | grep code",
    },
  });
  await repo.git("push", "origin", "HEAD:refs/tags/v1");
  for (const name of ["one", "two"]) await repo.push({ [name]: "" });
  const issue = await repo.labelIssue("Fix it");
  const turn = await issue.turn();
  expect(await turn.sh("echo fixed > code; git diff --name-only master")).toBe("code");
  await turn.does("git commit -qam Fix && git bisect start HEAD v1");

  const pull = await issue.pull();
  expect((await pull.check()).conclusion).toBe("success");
  expect(await pull.files()).toEqual(["code"]);
  expect((await pull.commits()).map(({ commit }) => commit.message.trim())).toEqual(["Fix\nHooked: yes"]);
});

test("a stash goes back to the agent once, and the PR names it until the agent applies it", async ({
  repo,
}) => {
  const issue = await repo.labelIssue("Fix it");
  await (await issue.turn()).does("echo fix > code; git stash -qu -m 'for @maintainer'; echo test > test");
  const reminded = await issue.turn();
  expect(reminded.prompt).toMatch(/The stash `On .*: for @maintainer`, which changes `code`/);
  expect(await repo.pulls()).toEqual([]);
  await reminded.finish("All done.");

  const pull = await issue.pull();
  await pull.reaches("in-review");
  expect(await pull.files()).toEqual(["test"]);
  expect((await pull.get()).body).toMatch(
    /All done[^]*### Set aside[^]*for @maintainer`, which changes `code`/,
  );

  // A person's push gives the worktree a new git directory.
  await pull.push({ theirs: "" });
  await pull.check();
  await repo.testbed.idle();
  await giveCommand(pull, "/agent Bring it in");
  await (await issue.turn()).does("git stash pop");
  expect(await pull.reply()).toContain("pushed");
  expect(await pull.files()).toEqual(["code", "test", "theirs"]);
  expect((await pull.get()).body).not.toContain("Set aside");
});

standaloneTest(
  "a fix that is in a stash when its worker dies is in a stash on the next worker",
  async ({ newTestbed }) => {
    const testbed = await newTestbed({ config: { timers: SHORT_TIMERS } });
    await testbed.start(["start", "--no-worker"]);
    const firstWorker = await startRemoteWorker(testbed, "first", { limits: { snapshot: "1s" } });
    const repo = await testbed.repository();
    const issue = await repo.labelIssue("Fix it");
    const turn = await issue.turn();
    await turn.sh("echo fix > code; (sleep 986 >/dev/null 2>&1 &)");
    await waitForCheckpoint(testbed, repo, issue, "sleep 986");
    await turn.sh("git stash -qu; (sleep 987 >/dev/null 2>&1 &)");
    await waitForCheckpoint(testbed, repo, issue, "sleep 987");
    await firstWorker.stop("SIGKILL");
    await turn.ended;

    await startRemoteWorker(testbed, "second");
    const again = await issue.turn();
    expect(await again.sh("git status --short; git stash pop -q >/dev/null; cat code")).toBe("fix");
    await again.finish();
    expect(await (await issue.pull()).files()).toEqual(["code"]);
  },
);

test("a repair is a real merge, which can be aborted, and the PR says which lines it removed", async ({
  newRepo,
}) => {
  const repo = await newRepo({ files: { colour: "grey\n", shape: "dot\n", old: "1\n" } });
  const { issue, pull } = await repo.openAgentPull(
    "Be red",
    "echo red > colour; echo star > shape; echo 2 > old",
  );
  const head = await pull.head();
  const base = await repo.push({ colour: "blue\n", shape: "square\n", old: null, news: "new\n" });
  const status = "UU colour\nA  news\nUD old\nUU shape";

  await giveCommand(pull, "/sync");
  const first = await issue.turn();
  expect(await first.sh("git status -s | sort -bk2; git rev-parse MERGE_HEAD")).toBe(`${status}\n${base}`);
  await first.does("git merge --abort && test ! -e news && grep -qx red colour", "It is too hard.");
  expect(await pull.reply()).toMatch(/It aborted the merge[^]*It is too hard/);
  expect(await pull.head()).toBe(head);

  await giveCommand(pull, "/retry");
  const second = await issue.turn();
  expect(await second.sh("git status -s | sort -bk2")).toBe(status);
  await second.does("git checkout --theirs colour && git checkout --ours shape && git rm -q old");
  expect(await pull.reply()).toContain("pushed");
  expect(await fetchParents(repo, await pull.head())).toEqual([head, base]);
  expect(await pull.files()).toEqual(["shape"]);
  const { body } = await pull.get();
  expect(body).toMatch(/`shape` loses 1 line that `main` added:\s+`+\nsquare\n/);
  expect(body).not.toContain("`colour` loses");
});

test.for([
  ["loses track of it", "git reset -q; echo purple > colour"],
  [
    "rebases instead",
    "git merge --abort; git rebase origin/main; echo purple > colour; git add -A; GIT_EDITOR=true git rebase --continue",
  ],
])("a repair ends in a merge when the agent %s", async ([, script], { newRepo }) => {
  const repo = await newRepo({ files: { colour: "grey\n" } });
  const { issue, pull } = await repo.openAgentPull("Be red", "echo red > colour");
  const head = await pull.head();
  const base = await repo.push({ colour: "blue\n", news: "1\n" });
  await giveCommand(pull, "/sync");
  await (await issue.turn()).does(script);
  expect(await pull.reply()).toContain("pushed");
  const merged = await pull.head();
  expect(await fetchParents(repo, merged)).toEqual([expect.any(String), base]);
  await repo.git("merge-base", "--is-ancestor", head, merged);
  expect([await pull.files(), await pull.file("colour")]).toEqual([["colour"], "purple\n"]);
});
