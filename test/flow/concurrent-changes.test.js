// What people do to a thread's base, branch and issue while it is at work.
import { expect } from "vitest";
import { giveCommand, finishAndPush } from "../support/reviewer.js";
import { test } from "../support/fixtures.js";
import { land, listMergeRequests } from "../together/landings.js";
import { openBatchPull, waitForCheck } from "../together/batches.js";
import { openPull, stackOn } from "../together/pulls.js";

const forcePush = (repo, commit, branch = "main") =>
  repo.git("push", "--force", "origin", `${commit}:refs/heads/${branch}`);

async function fetchHistory(repo, ref) {
  await repo.git("fetch", "origin", ref);
  return repo.git("log", "--format=%H", "--name-only", "FETCH_HEAD");
}

test("no command brings back a commit that was purged from the base, and /sync moves the work off it", async ({
  repo,
}) => {
  const clean = await repo.tip();
  const leak = await repo.push({ "secret.env": "KEY=1\n" });
  const { issue, pull } = await repo.openAgentPull();
  await repo.push({ late: "" }, { to: "late", from: "main" });
  await repo.push({ "more.env": "KEY=2\n" });
  await forcePush(repo, clean);
  await repo.push({ news: "" });
  const purged = `contains commit ${leak.slice(0, 7)}, which a forced push took out of \`main\``;

  expect(await pull.ask("/land")).toContain(`Nothing was merged. #2 ${purged}`);
  const head = await pull.head();
  expect(await pull.ask("/agent Be warmer.")).toContain(`#2 ${purged}`);
  expect(await pull.head()).toBe(head);
  // This PR is opened after the purge, so only GitHub's list of forced pushes shows that it holds the commit.
  const late = await repo.as().rest.pulls.create({ ...repo.at, title: "Late", head: "late", base: "main" });
  expect(await repo.pull(late.data.number).ask("/land")).toContain(`#3 ${purged}`);
  expect(listMergeRequests(repo)).toEqual([]);

  await pull.ask("/queue drop 1");
  expect(await pull.ask("/sync")).toMatch(
    /moved onto the new `main`[^]*A new PR takes the place of this one/,
  );
  await issue.shows("| Pull request | #4 |");
  const moved = repo.pull(4);
  await moved.reaches("in-review");
  expect([await moved.files(), (await pull.get()).state]).toEqual([["greeting.txt"], "closed"]);
  await pull.shows("A new pull request takes the place of this one.");
  expect(await land(moved)).toContain("Landed #4.");
  expect(await fetchHistory(repo, "main")).not.toMatch(new RegExp(`${leak}|\\.env`));
  expect(await repo.file("greeting.txt")).toBe("hello\n");
});

test("a purge during the first run is not pushed again, and work that conflicts with it can start again", async ({
  repo,
}) => {
  const clean = await repo.tip();
  const leak = await repo.push({ "secret.env": "KEY=1\n" });
  const [unrelated, conflicting] = [
    await repo.labelIssue("Add a greeting"),
    await repo.labelIssue("Rotate the key"),
  ];
  const turns = [await unrelated.turn(), await conflicting.turn()];
  await forcePush(repo, clean);
  await turns[0].does("echo hello > greeting.txt");
  await turns[1].does("echo KEY=2 > secret.env");

  expect(await unrelated.reply()).toContain(`began on commit ${leak.slice(0, 7)}`);
  expect(await (await unrelated.pull()).files()).toEqual(["greeting.txt"]);
  expect(await conflicting.reply()).toMatch(/conflicts with `main` as it is now\. Nothing was pushed/);
  expect(await conflicting.ask("/retry --fresh")).toContain("It starts again from the new `main`");
  await (await conflicting.turn()).does("echo KEY= > example");
  expect(await conflicting.reply()).toContain("pushed");
  for (const branch of Object.keys(await repo.branches()))
    expect(await fetchHistory(repo, branch)).not.toContain("secret.env");
});

test("a PR that holds a purged commit loses its passing check, until its author rebases it", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { together: {} } });
  const clean = await repo.tip();
  const leak = await repo.push({ "secret.env": "KEY=1\n" });
  const pull = await openBatchPull(repo, "one", { one: "" });
  await waitForCheck(pull, "Tests pass when merged");

  await forcePush(repo, clean);
  const { conclusion, output } = await waitForCheck(pull, "Not verified");
  expect(conclusion).toBe("action_required");
  const [, advice] = /`git (rebase .*?)`/.exec(output.summary);
  await repo.git("fetch", "origin");
  await repo.git(...advice.split(" "));
  await forcePush(repo, "HEAD", "one");
  await waitForCheck(pull, "Tests pass when merged");
  expect(await land(pull)).toContain("Landed #1.");
  expect(await fetchHistory(repo, "main")).not.toContain(leak);
});

test("a copy of a person's PR, and a PR that was stacked on a replaced one, drop the purged commit too", async ({
  repo,
}) => {
  const clean = await repo.tip();
  await repo.push({ "secret.env": "KEY=1\n" });
  const { pull: parent } = await repo.openAgentPull();
  const child = await stackOn(repo, parent, "Add a farewell", "echo goodbye > farewell.txt");
  await child.pull.shows("| Stacked on | #2 |");
  const persons = await openPull(repo, "persons");
  await forcePush(repo, clean);

  expect(await parent.ask("/sync")).toContain("Any PR that was stacked on it is pointed at `main`");
  await child.pull.until("the stack to end", async () => !(await child.pull.status()).includes("Stacked on"));
  expect(await child.pull.ask("/sync")).toContain("A new PR takes the place of this one");
  expect(await persons.ask("/fork")).toContain("Forked");
  expect(await persons.reply()).toContain("Its changes were moved onto the new `main`");
  await (await repo.turn(persons.number)).does("touch more");
  await repo.issue(persons.number).pull();
  await repo.testbed.idle();

  const agents = (await repo.pulls()).filter(({ state, user }) => state === "open" && user.type === "Bot");
  const files = await Promise.all(agents.map(async ({ number }) => (await repo.pull(number).files()).join()));
  expect(new Set(files)).toEqual(new Set(["greeting.txt", "farewell.txt,greeting.txt", "more,persons"]));
});

test("the commits of a PR's former base do not count as purged", async ({ repo }) => {
  await repo.push({ fix: "" }, { to: "release", from: "main" });
  const issue = await repo.openIssue("Add a greeting");
  await issue.comment("/agent --base release");
  await (await issue.turn()).does("echo hello > greeting.txt");
  const pull = await issue.pull();
  await pull.reaches("in-review");
  await repo.as().rest.pulls.update({ ...repo.at, pull_number: pull.number, base: "main" });
  await repo.push({ news: "" });

  expect(await pull.ask("/sync")).toContain("Merged `main`");
  await pull.until("the merge", async () => (await pull.file("news")) === "");
});

const RENAMES = {
  "on GitHub": (repo) =>
    repo.as().rest.repos.renameBranch({ ...repo.at, branch: "master", new_name: "main" }),
  async "by hand"(repo) {
    await repo.git("push", "origin", "HEAD:refs/heads/main");
    await repo.as().rest.repos.update({ ...repo.at, default_branch: "main" });
    await repo.git("push", "origin", "--delete", "master");
  },
};

test.for(Object.keys(RENAMES))(
  "a base that is renamed %s during the first run gets the PR",
  async (how, { newRepo }) => {
    const repo = await newRepo({ branch: "master" });
    const issue = await repo.labelIssue("Add a greeting");
    const turn = await issue.turn();
    await RENAMES[how](repo);
    await turn.does("echo hello > greeting.txt");

    const pull = await issue.pull();
    await pull.reaches("in-review");
    expect((await pull.get()).base.ref).toBe("main");
    if (how === "by hand")
      expect(await issue.reply()).toContain("`main` contains its commits, and is the base now");
  },
);

test("a base that is deleted with commits of its own is not replaced by another", async ({ repo }) => {
  const tip = await repo.push({ fix: "" }, { to: "release", from: "main" });
  const issue = await repo.openIssue("Add a greeting");
  await issue.comment("/agent --base release");
  const turn = await issue.turn();
  await repo.git("push", "origin", "--delete", "release");
  await turn.does("echo hello > greeting.txt");

  expect(await issue.reply()).toContain("The base branch `release` was deleted");
  await forcePush(repo, tip, "release");
  expect(await issue.ask("/resume")).toContain("Resumed");
  expect((await (await issue.pull()).get()).base.ref).toBe("release");
});

test.for([true, false])(
  "a PR still takes commands when its issue is transferred (to a private repository: %s)",
  async (isPrivate, { repo, newRepo }) => {
    const { issue, pull } = await repo.openAgentPull();
    const other = await newRepo({ private: isPrivate, config: { label: "other" } });
    const input = {
      issueId: (await issue.get()).node_id,
      repositoryId: (await other.as().rest.repos.get(other.at)).data.node_id,
    };
    const transfer =
      "mutation ($input: TransferIssueInput!) { transferIssue(input: $input) { issue { number } } }";
    await repo.testbed.idle();
    await repo.as().graphql(transfer, { input });
    expect(await pull.reply()).toContain("#1 was transferred or deleted. This PR stays open");

    await pull.comment("/agent Be warmer.");
    await (await issue.turn()).does("echo dear >> greeting.txt");
    expect(await pull.reply()).toContain("Run 2 pushed");
    expect(await pull.ask("/fork")).toContain("no new thread can start for it");
    expect(await land(pull)).toContain("Landed #2.");
    await repo.testbed.idle();
    expect(await pull.ask("/status")).toContain("`1-a`: settled.");
    expect((await other.issue(1).get()).state).toBe("open");
  },
);

test.for(["merge", "rebase"])(
  '/retry --fresh works after "Update branch" by %s',
  async (method, { repo }) => {
    const { issue, pull } = await repo.openAgentPull();
    const branch = await pull.branch();
    const tip = await repo.push({ news: "" });
    await repo.git("fetch", "origin", branch);
    await repo.git("checkout", "--detach", "FETCH_HEAD");
    await repo.git(method, tip);
    await forcePush(repo, "HEAD", branch);
    await pull.check();

    await giveCommand(pull, "/retry --fresh");
    await finishAndPush(repo, pull, await issue.turn(), "echo hi > welcome.txt");
    expect(await pull.reply()).toContain("Run 2 pushed");
    expect(await pull.files()).toEqual(["welcome.txt"]);
  },
);

test("/retry --fresh is refused after a person's push whose webhook has not come", async ({
  repo,
  testbed,
}) => {
  const { pull } = await repo.openAgentPull();
  await testbed.idle();
  const release = testbed.github.holdWebhooks();
  await pull.push({ "mine.txt": "mine\n" });
  release({ drop: true });

  expect(await pull.ask("/retry --fresh")).toContain("Queued");
  expect(await pull.reply()).toContain("A person has pushed to this branch");
  await pull.reaches("in-review");
  expect(await pull.files()).toEqual(["greeting.txt", "mine.txt"]);
});
