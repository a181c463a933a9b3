import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { test } from "../support/fixtures.js";

describe("a thread settles with its work kept, and resumes with it", () => {
  const cases = {
    "the issue is closed": {
      stop: ({ issue }) => issue.close(),
      reason: "The issue was closed.",
      resume: ({ issue }) => issue.reopen(),
    },
    "the PR is closed": {
      stop: ({ pull }) => pull.close(),
      reason: "Its pull request was closed.",
      resume: ({ pull }) => pull.reopen(),
    },
    "the label is taken off": {
      stop: ({ issue }) => issue.unlabel(),
      reason: "The label was taken off.",
      resume: ({ issue }) => issue.label(),
    },
  };

  for (const [name, { stop, reason, resume }] of Object.entries(cases))
    test(`when ${name}`, async ({ repo, testbed }) => {
      const { issue, pull } = await repo.openAgentPull();
      const [branch, head] = [await pull.branch(), await pull.head()];
      await pull.comment("/agent Add a farewell too.");
      const turn = await issue.turn();
      await turn.sh("echo goodbye > farewell.txt; echo again >> greeting.txt");
      expect(testbed.worktrees(repo)).toEqual(["1-a"]);

      await stop({ issue, pull });
      await turn.ended;
      expect(await issue.reaches("settled")).toContain(reason);
      await expect.poll(() => testbed.worktrees(repo)).toEqual([]);
      expect(await repo.tip(branch)).toBe(head);

      await resume({ issue, pull });
      const resumed = await issue.turn("a");
      expect(resumed.prompt).toContain("Add a farewell too.");
      expect(await resumed.sh("git status --porcelain; cat farewell.txt")).toBe(
        "M greeting.txt\n?? farewell.txt\ngoodbye",
      );
      await resumed.finish("Added a farewell.");
      expect(await pull.reply()).toContain("Added a farewell.");
      expect(await pull.files()).toEqual(["farewell.txt", "greeting.txt"]);
      expect(await repo.pulls()).toHaveLength(1);
    });

  test("when the label comes off in its first run, before anything was pushed", async ({ repo, testbed }) => {
    const issue = await repo.labelIssue("Add a greeting");
    const turn = await issue.turn();
    await turn.sh("echo hello > greeting.txt; git add .; git commit -m Greet; echo goodbye > farewell.txt");

    await issue.unlabel();
    await turn.ended;
    await issue.reaches("settled");
    await expect.poll(() => testbed.worktrees(repo)).toEqual([]);
    expect(await repo.pulls()).toEqual([]);

    await issue.label();
    const resumed = await issue.turn("a");
    expect(await resumed.sh("git log -1 --format=%s; git status --porcelain")).toBe("Greet\n?? farewell.txt");
  });
});

describe("an agent that", () => {
  test("changes nothing has its answer posted, and opens no PR", async ({ repo }) => {
    const issue = await repo.labelIssue("Add a greeting");
    await (await issue.turn()).finish("In which language, @triager?\n\n/retry");

    const reply = await issue.reply();
    expect(reply).toMatch(/^@maintainer Thread `1-a` needs you\. The agent made no change/);
    expect(reply).toContain("> In which language,");
    expect(reply).not.toContain(" @triager");
    await issue.reaches("needs-you");
    expect(await repo.pulls()).toEqual([]);
    expect(Object.keys(await repo.branches())).toEqual(["main"]);
  });

  test("exits non-zero fails with its log, and nothing is pushed", async ({ repo }) => {
    const issue = await repo.labelIssue("Add a greeting");
    const turn = await issue.turn();
    await turn.sh("echo hel > greeting.txt");
    await turn.finish("Out of credit", 3);

    const reply = await issue.reply();
    expect(reply).toMatch(/^@maintainer Thread `1-a` failed\. The agent exited with code 3/);
    expect(reply).toContain("Out of credit");
    expect(await issue.reaches("failed")).toContain("`/retry` tries again.");
    expect(Object.keys(await repo.branches())).toEqual(["main"]);
  });

  test("leaves a child running has that process ended, and gets its PR", async ({
    repo,
    testbed,
    onTestFinished,
  }) => {
    const path = join(testbed.folder, "agents", "child.sock");
    const server = createServer().listen(path);
    onTestFinished(() => void server.close());
    const connected = once(server, "connection");
    const issue = await repo.labelIssue("Add a greeting");
    const turn = await issue.turn();
    const child = `process.on("SIGTERM", () => {}); net.connect("${path}")`;
    await turn.sh(`setsid ${process.execPath} -e '${child}' >/dev/null 2>&1 &`);
    const [socket] = await connected;
    socket.resume();
    await turn.sh("true");
    expect(socket.closed).toBe(false);

    await turn.does("echo hello > greeting.txt");
    await expect.poll(() => socket.closed).toBe(true);
    expect(await (await issue.pull()).files()).toEqual(["greeting.txt"]);
  });

  test("leaves half a merge fails, and its conflict markers are not pushed", async ({ repo }) => {
    const issue = await repo.labelIssue("Add a greeting");
    const turn = await issue.turn();
    await turn.sh("git switch -c side; echo one > README.md; git commit -am One; git switch -");
    await turn.sh("echo two > README.md; git commit -am Two");
    expect((await turn.attempt("git merge side")).stdout).toContain("CONFLICT");
    await turn.finish("Merged.");

    const reply = await issue.reply();
    expect(reply).toContain("A merge is half done. Conflict markers are left in README.md.");
    expect(reply).toContain("nothing was pushed");
    await issue.reaches("failed");
    expect(Object.keys(await repo.branches())).toEqual(["main"]);
  });
});

describe("on GitHub", () => {
  test("a status comment that someone deleted comes back", async ({ repo }) => {
    const issue = await repo.labelIssue("Add a greeting");
    const turn = await issue.turn();
    await issue.reaches("working");
    const [{ id }] = await issue.comments();
    await repo.as().rest.issues.deleteComment({ ...repo.at, comment_id: id });

    await turn.does("echo hello > greeting.txt");
    await issue.reaches("in-review");
    expect(await issue.comments()).toHaveLength(1);
  });

  test("writes that are carried out and answered with 502 are not doubled", async ({
    repo,
    testbed,
    onTestFinished,
  }) => {
    const failed = new Set();
    const restore = testbed.github.intercept(async ({ method, path, actor }, next) => {
      const reply = await next();
      const what = path.replace(`/repos/${repo.name}/`, "");
      if (actor !== "coppice[bot]" || method !== "POST" || what === path || failed.has(what)) return reply;
      failed.add(what);
      return Response.json({ message: "Server Error" }, { status: 502 });
    });
    onTestFinished(restore);

    const { issue, pull } = await repo.openAgentPull();
    await testbed.idle();
    expect(failed).toEqual(new Set(["issues/1/comments", "check-runs", "pulls", "issues/2/assignees"]));
    expect(await issue.comments()).toHaveLength(1);
    expect(await pull.comments()).toEqual([]);
    expect(await repo.pulls()).toHaveLength(1);
    const checks = await repo
      .as()
      .rest.checks.listForRef({ ...repo.at, ref: await pull.head(), filter: "all" });
    expect(checks.data.check_runs).toMatchObject([{ conclusion: "success" }]);
  });

  test("a 429 is followed by no request until its retry-after has passed", async ({
    repo,
    testbed,
    onTestFinished,
  }) => {
    const issue = await repo.openIssue("Add a greeting");
    await testbed.idle();
    const refused = [];
    let until;
    const restore = testbed.github.intercept(({ actor, path }, next) => {
      if (actor !== "coppice[bot]" || !path.startsWith("/repos")) return next();
      if (Date.now() >= (until ??= Date.now() + 2000)) return next();
      refused.push(path.split("/")[4]);
      const message = "You have exceeded a secondary rate limit.";
      return Response.json({ message }, { status: 429, headers: { "Retry-After": "2" } });
    });
    onTestFinished(restore);

    await issue.label();
    await issue.turn();
    await issue.reaches("working");
    // A label's three reads are sent together, so the others may be under way when the first is refused.
    const together = ["collaborators", "contents", "issues"];
    expect(refused.length).toBeGreaterThan(0);
    expect(refused).toHaveLength(together.filter((part) => refused.includes(part)).length);
  });
});
