import { describe, expect } from "vitest";
import { test } from "../support/fixtures.js";

const fetchBranchNames = async (repo) => Object.keys(await repo.branches()).toSorted();

describe("a branch and a PR are created for", () => {
  test("any title, and the thread settles after a merge, a squash or a rebase", async ({ repo, testbed }) => {
    const titles = ["🎉🎉🎉", "!!! ???", "--force", "a..b.lock", "x".repeat(256)];
    const issues = [];
    for (const title of titles) issues.push(await repo.labelIssue(title));
    const pulls = await Promise.all(
      issues.map(async (issue) => {
        await (await issue.turn()).does(`echo hello > ${issue.number}.txt`);
        return issue.pull();
      }),
    );

    const opened = await Promise.all(pulls.map((pull) => pull.get()));
    expect(opened.map(({ title }) => title)).toEqual(titles);
    expect(opened.map(({ head }) => head.ref)).toEqual([
      "coppice/1-a-work",
      "coppice/2-a-work",
      "coppice/3-a-force",
      "coppice/4-a-a-b-lock",
      `coppice/5-a-${"x".repeat(40)}`,
    ]);

    for (const [index, pull] of pulls.entries()) await pull.merge(["merge", "squash", "rebase"][index % 3]);
    for (const issue of issues) {
      expect(await issue.reaches("settled")).toContain("Its pull request was merged.");
      expect((await issue.get()).state).toBe("closed");
      expect(await repo.file(`${issue.number}.txt`)).toBe("hello\n");
    }
    await expect.poll(() => fetchBranchNames(repo)).toEqual(["main"]);
    await expect.poll(() => testbed.worktrees(repo)).toEqual([]);
  });

  test("an empty repository, once it has a first commit, on `trunk`", async ({ newRepo }) => {
    const repo = await newRepo({ files: null, branch: "trunk" });
    const issue = await repo.labelIssue("Add a greeting");
    expect(await issue.reply()).toMatch(
      /^@maintainer .* The repository has no commits.* Push a first commit\./,
    );
    expect(repo.turns()).toEqual([]);

    const start = await repo.push({ "README.md": "# A project\n" });
    await issue.unlabel();
    await issue.label();
    await (await issue.turn()).does("echo hello > greeting.txt");

    const pull = await issue.pull();
    expect((await pull.get()).base.ref).toBe("trunk");
    expect(await issue.reaches("in-review")).toContain(`${start.slice(0, 7)} on \`trunk\``);
  });

  test("a run during which the token expires and the repository is renamed", async ({ newRepo, testbed }) => {
    const repo = await newRepo({ private: true });
    const issue = await repo.labelIssue("Add a greeting");
    const turn = await issue.turn();
    await issue.reaches("working");
    await repo.as().rest.repos.update({ ...repo.at, name: "renamed" });
    testbed.github.expireTokens();
    await turn.does("echo hello > greeting.txt");

    const pull = await issue.pull();
    expect(await pull.file("greeting.txt")).toBe("hello\n");
    expect((await pull.get()).base.repo.full_name).toBe("maintainer/renamed");

    await pull.merge();
    expect(await issue.reaches("settled", "1-a")).toContain("Its pull request was merged.");
    await expect.poll(() => fetchBranchNames(repo)).toEqual(["main"]);
    expect(await issue.comments()).toHaveLength(1);
  });

  test("an issue with no body, whose author has deleted their account", async ({
    repo,
    testbed,
    onTestFinished,
  }) => {
    const issue = await repo.openIssue("Add a greeting", { as: "stranger" });
    await issue.comment("Goodbye.", { as: "stranger" });
    onTestFinished(testbed.github.deleteUser("stranger"));
    expect((await issue.get()).body).toBeNull();
    await issue.label();

    const turn = await issue.turn();
    expect(turn.prompt).toContain("(The issue has no description.)");
    expect(turn.prompt).not.toMatch(/\bnull\b|\bundefined\b|Goodbye/);
    await turn.does("echo hello > greeting.txt");
    const pull = await issue.pull();
    await pull.reaches("in-review");

    await pull.review({ event: "APPROVE" });
    await pull.merge();
    expect(await issue.reaches("settled")).toContain("Its pull request was merged.");
  });
});

describe("existing branches", () => {
  test("a name that is taken, or once had a merged PR, is skipped", async ({ repo }) => {
    const issue = await repo.openIssue("Add a greeting");
    const [taken, used] = ["coppice/1-a-add-a-greeting", "coppice/1-a-add-a-greeting-2"];
    const theirs = await repo.push({ "theirs.txt": "mine\n" }, { to: taken, from: "main" });
    await repo.push({ "old.txt": "merged\n" }, { to: used, from: "main" });
    const { pulls, git } = repo.as().rest;
    const { data: old } = await pulls.create({ ...repo.at, title: "Old", head: used, base: "main" });
    await repo.pull(old.number).merge("squash");
    await git.deleteRef({ ...repo.at, ref: `heads/${used}` });

    await issue.label();
    await (await issue.turn()).does("echo hello > greeting.txt");

    const pull = await issue.pull();
    expect(await pull.branch()).toBe("coppice/1-a-add-a-greeting-3");
    expect(await pull.files()).toEqual(["greeting.txt"]);
    expect(await repo.tip(taken)).toBe(theirs);
    expect(await issue.reaches("in-review")).toContain("| Branch | `coppice/1-a-add-a-greeting-3` |");
  });

  test("a branch named `coppice` is left alone", async ({ repo }) => {
    const theirs = await repo.push({ "theirs.txt": "mine\n" }, { to: "coppice", from: "main" });
    const { pull } = await repo.openAgentPull();

    expect(await pull.branch()).toBe("coppice-1-a-add-a-greeting");
    expect(await repo.tip("coppice")).toBe(theirs);
  });

  test("after a merge, a PR that is based on the branch stays open, and a new label gives a fresh thread", async ({
    repo,
    testbed,
  }) => {
    const { issue, pull } = await repo.openAgentPull();
    const parent = await pull.branch();
    const child = "feat(x)/#1,a+b@c";
    await repo.push({ "more.txt": "more\n" }, { to: child, from: parent });
    const { data } = await repo
      .as()
      .rest.pulls.create({ ...repo.at, title: "More", head: child, base: parent });

    await pull.merge("squash");
    await issue.reaches("settled");
    await testbed.idle();
    expect(await repo.tip(parent)).toBeUndefined();
    expect(await repo.pull(data.number).get()).toMatchObject({ state: "open", base: { ref: "main" } });

    await issue.reopen();
    await issue.unlabel();
    await issue.label();
    const turn = await issue.turn("b");
    expect(await turn.sh("git rev-parse HEAD")).toBe(await repo.tip());
    await turn.does("echo goodbye > farewell.txt");

    const next = await issue.pull("b");
    expect(await next.branch()).toBe("coppice/1-b-add-a-greeting");
    expect(await next.files()).toEqual(["farewell.txt"]);
    expect(await issue.reaches("in-review", "1-b")).toContain("Thread `1-a`: settled.");
    expect((await issue.get()).state).toBe("open");
  });
});
