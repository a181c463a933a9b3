import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import {
  giveCommand,
  expectIdleInState,
  expectRefusal,
  fetchShas,
  readTranscript,
} from "../support/reviewer.js";

const fetchState = async (pull) => (await pull.get()).state;

/** GitHub's times have whole seconds, so only events in different seconds have an order. */
const nextSecond = () => expect.poll(() => Date.now()).toBeGreaterThan(Math.ceil(Date.now() / 1000) * 1000);

test("forks leave their source untouched, are compared, report back, and one is picked", async ({
  repo,
  testbed,
}) => {
  const { issue, pull: source } = await repo.openAgentPull();
  const head = await source.head();
  await expectRefusal(source, "/pick", "no open alternative", "`/fork`");
  await expectRefusal(source, "/mergeback", "is not a fork", "on a fork's PR");
  await expectRefusal(source, "/fork codex", "no harness `codex`", "`first`, `second`");

  await giveCommand(source, "/fork first second:large Try another language");
  expect(await source.reply()).toContain("Forked as `1-b` (`first`), `1-c` (`second:large`).");
  const [french, german] = [await issue.turn("b"), await issue.turn("c")];
  expect([french.harness, german.harness, german.model]).toEqual(["first", "second", "large"]);
  expect(german.prompt).toContain("Try another language");
  expect(await readTranscript(german)).toContain("Added a greeting.");
  await expectRefusal(issue, "/mergeback 1-b", "no findings yet");
  await french.does("echo bonjour > greeting.txt", "French reads better.");
  const b = await issue.pull("b");
  expect(await german.sh("git branch --show-current; cat greeting.txt")).toBe(
    "coppice/1-c-add-a-greeting\nhello",
  );
  await german.does("echo hallo >> greeting.txt");
  const c = await issue.pull("c");
  await expectIdleInState(repo, c);

  expect(testbed.worktrees(repo).toSorted()).toEqual(["1-a", "1-b", "1-c"]);
  expect(await source.head()).toBe(head);
  expect(await fetchShas(b)).toContain(head);
  expect(await b.file("greeting.txt")).toBe("bonjour\n");
  expect((await b.get()).body).toContain("An alternative to #2.");
  for (const where of [issue, source, b, c]) {
    const rows = (await where.status()).replaceAll(/(under )?\d+ (s|min)( \d+ s)?\b/g, "TIME").split("\n");
    expect(rows.filter((row) => /^\| (Thread|`1-.`) \|/.test(row))).toEqual([
      "| Thread | Pull request | Harness | State | Checks | Diff | Time | Cost |",
      "| `1-a` | #2 | `first` | in-review | Checks pass | +1 −0 in 1 file | TIME | not reported |",
      "| `1-b` | #3 | `first` | in-review | Checks pass | +1 −0 in 1 file | TIME | not reported |",
      "| `1-c` | #4 | `second:large` | in-review | Checks pass | +2 −0 in 1 file | TIME | not reported |",
    ]);
  }

  expect(await b.ask("/mergeback Take the wording")).toContain("findings of `1-b` to `1-a`");
  const original = await issue.turn("a");
  expect(original.prompt).toMatch(/Take the wording[^]*French reads better\./);
  expect(await original.sh("git status --short; cat greeting.txt")).toBe("hello");
  expect(await original.sh(/`(git diff HEAD \w+)`/.exec(original.prompt)[1])).toContain("+bonjour");
  await original.finish("English stays.");
  expect(await source.reply()).toBe("@maintainer Run 2 changed no files.\n\n> English stays.");

  await expectRefusal(issue, "/pick", "could mean `1-a`, `1-b`, `1-c`", "`/pick 1-a`");
  expect(await b.ask("/pick")).toContain("Picked #3. Closed #2 and #4.");
  await expectIdleInState(repo, c, "settled");
  expect(await Promise.all([source, b, c, issue].map(fetchState))).toEqual([
    "closed",
    "open",
    "closed",
    "open",
  ]);
});

test("/fork --from starts at a failed or an interrupted run, and merging one closes the other", async ({
  repo,
}) => {
  const issue = await repo.labelIssue("Add a greeting");
  const failing = await issue.turn();
  await failing.sh("echo one > notes.txt");
  await failing.finish("Out of ideas", 1);
  expect(await issue.reply()).toContain("failed");
  await giveCommand(issue, "/retry");
  const stopped = await issue.turn();
  await stopped.sh("echo two >> notes.txt");
  await stopped.print("A later idea");
  await expectRefusal(issue, "/fork --from 2", "no finished run `2`", "`--from 1`");
  expect(await issue.ask("/stop")).toContain("Stopped");
  await stopped.ended;
  await expect
    .poll(() => issue.ask("/status"))
    .toMatch(/\| 1 \| task \| `first` \| failed \|.*\n\| 2 \|.*\| interrupted \|/);

  expect(await issue.ask("/fork --from 1")).toContain("Forked as `1-b`");
  expect(await issue.ask("/fork 1-a --from 2")).toContain("Forked as `1-c`");
  const [early, late] = [await issue.turn("b"), await issue.turn("c")];
  expect([await early.sh("cat notes.txt"), await late.sh("cat notes.txt")]).toEqual(["one", "one\ntwo"]);
  expect(await readTranscript(early)).not.toContain("A later idea");
  expect(await readTranscript(late)).toContain("A later idea");
  await Promise.all([early.does("echo hello > greeting.txt"), late.does("echo hi > greeting.txt")]);
  const [b, c] = [await issue.pull("b"), await issue.pull("c")];
  await c.reaches("in-review");

  await b.merge();
  await expect.poll(() => fetchState(c)).toBe("closed");
  await issue.reaches("settled", "1-a");
  await c.shows("An alternative was picked.");
  await expectRefusal(b, "/fork", "is merged", "`/fork --separate <text>`");
});

test("/fork and /agent work on a person's PR, with any branch name that git takes", async ({ repo }) => {
  const branch = "feat(x)/#1,a+b@c";
  const head = await repo.push({ "export.txt": "rows\n" }, { from: "main", to: branch });
  await repo.as().rest.pulls.create({ ...repo.at, title: "Export rows", head: branch, base: "main" });
  const theirs = repo.pull(1);

  await giveCommand(theirs, "/agent Add a test");
  await (await repo.turn("1-a")).does("echo rows > export.test.txt");
  const addition = await repo.issue(1).pull("a");
  expect((await addition.get()).base.ref).toBe(branch);
  expect(await addition.files()).toEqual(["export.test.txt"]);

  expect(await theirs.ask("/fork Stream the rows")).toContain("Forked as `1-b`");
  const turn = await repo.turn("1-b");
  expect(turn.prompt).toMatch(/Export rows[^]*Stream the rows/);
  await turn.does("echo streamed >> export.txt");
  const fork = await repo.issue(1).pull("b");
  expect(await fork.get()).toMatchObject({
    base: { ref: "main" },
    body: expect.stringContaining("Based on #1."),
  });
  expect(await fetchShas(fork)).toContain(head);
  expect(await fork.file("export.txt")).toBe("rows\nstreamed\n");
  await theirs.shows(`| Pull request | #${fork.number} |`);
  expect(await repo.tip(branch)).toBe(head);
});

test("/fork on an outsider's PR takes the commit that the writer saw, and pushes nothing to theirs", async ({
  repo,
  testbed,
}) => {
  const { repos, pulls } = repo.as("stranger").rest;
  const theirs = { ...repo.at, owner: "stranger" };
  const commit = async (path) =>
    (await repos.createOrUpdateFileContents({ ...theirs, path, message: "Add", content: btoa("rows\n") }))
      .data.commit.sha;
  await repos.createFork(repo.at);
  await commit("export.txt");
  await pulls.create({ ...repo.at, title: "Export rows", head: "stranger:main", base: "main" });
  const pull = repo.pull(1);

  const release = testbed.github.holdWebhooks();
  await pull.comment("/fork");
  await nextSecond();
  const head = await commit("unseen.txt");
  release();
  expect(await pull.reply()).toContain("a command approves one commit");

  await nextSecond();
  expect(await pull.ask("/fork Stream the rows")).toContain("Forked as `1-a`");
  await (await repo.turn("1-a")).does("echo streamed >> export.txt");
  const fork = await repo.issue(1).pull();
  expect((await fork.get()).head.repo.full_name).toBe(repo.name);
  expect(await fetchShas(fork)).toContain(head);
  const { data: branches } = await repos.listBranches(theirs);
  expect(branches.map(({ name, commit: { sha } }) => [name, sha])).toEqual([["main", head]]);
});

test("/fork --separate opens a linked issue with the context, which is no alternative", async ({ repo }) => {
  const { pull } = await repo.openAgentPull();
  await expectRefusal(pull, "/fork --separate", "`/fork --separate <text>`");
  expect(await pull.ask("/fork --separate The README is stale\nIt names no licence.")).toContain("Opened #3");
  const issue = repo.issue(3);
  expect(await issue.get()).toMatchObject({
    title: "The README is stale",
    body: expect.stringContaining("from #2"),
  });

  const turn = await issue.turn();
  expect(turn.prompt).toMatch(/It names no licence\.[^]*Added a greeting\./);
  await turn.does("echo MIT >> README.md");
  const separate = await issue.pull();
  expect(await separate.files()).toEqual(["README.md"]);
  await separate.merge();
  await issue.reaches("settled");
  await expectIdleInState(repo, pull);
  expect(await pull.status()).not.toContain("Alternatives");
  expect(await fetchState(pull)).toBe("open");
});
