import { expect } from "vitest";
import { COMMANDS } from "../../src/commands/shared/list.ts";
import { testWith } from "../support/fixtures.js";
import { giveCommand, expectIdleInState, expectRefusal, readTranscript } from "../support/reviewer.js";

const test = testWith({ config: { limits: { idle: "1s" } } });

/** Waits until Coppice is idle, and checks that it has neither reacted nor replied. */
async function expectIgnored(repo, where, comments) {
  await repo.testbed.idle();
  for (const { body, reactions } of comments) expect(await reactions(), `For ${body}`).toEqual([]);
  expect(await where.unread()).toEqual([]);
}

test("/help lists every command and the harnesses, and its own text fires none", async ({ repo }) => {
  const issue = await repo.openIssue("Add a greeting");
  await giveCommand(issue, "/help");
  const help = await issue.reply();
  expect(help.match(/(?<=^\| `\/)\w+/gm)).toEqual(COMMANDS.map(({ name }) => name));
  expect(help).toContain("| `/snooze <time>` | Stop for a time");
  expect(help).toContain("`first`, `second`");
  expect(await issue.ask("/coppice")).toBe(help);
});

test("a command is found as people type it, and counts once", async ({ repo, testbed }) => {
  const issue = await repo.openIssue("Add a greeting");
  for (const body of [
    "/Status",
    "  /status  ",
    "/status\r\n\r\n",
    "Thanks for this.\r\n/status",
    "/coppice status",
    "/status\r\n\r\nOn Mon, 5 Jan 2026 at 10:00, coppice[bot] ***@***.***> wrote:\r\n\r\n> /help\r\n",
  ]) {
    await giveCommand(issue, body);
    expect(await issue.reply(), `For ${body}`).toContain("No agent has worked here yet");
  }
  await testbed.github.redeliver(
    testbed.github.deliveries.findLast(
      ({ event, payload }) => event === "issue_comment" && payload.sender.type === "User",
    ),
  );
  await expectIgnored(repo, issue, []);
});

test("bots, quotes, code, paths, edits and other bots' commands start nothing", async ({ repo }) => {
  const issue = await repo.labelIssue("Add a greeting");
  await (await issue.turn()).does("echo hello > greeting.txt", "Done.\n\n/retry");
  const pull = await issue.pull();
  await pull.reaches("in-review");
  await giveCommand(pull, "/ask What next?");
  await (await issue.turn()).finish("/retry");
  expect(await pull.reply()).toContain("/retry");

  const comments = [
    await pull.comment("/retry", { as: "bot" }),
    await pull.comment("/retry", { as: "actions" }),
  ];
  for (const body of [
    "> /retry",
    "```\n/retry\n```",
    "    /retry",
    "You could /retry this.",
    "/usr/bin/env",
    "/lgtm",
    "Looks good.",
  ]) {
    comments.push(await pull.comment(body));
  }
  await repo.as().rest.issues.updateComment({ ...repo.at, comment_id: comments.at(-1).id, body: "/retry" });
  await pull.commentInline("/retry", { path: "greeting.txt", line: 1, as: "bot" });
  await pull.review({ event: "COMMENT", body: "/retry", as: "bot" });
  await expectIgnored(repo, pull, comments);
  await expectIdleInState(repo, pull);

  await expectRefusal(pull, "/coppice retyr", "Did you mean `/coppice retry`?");
  await expectRefusal(pull, "/coppice xylophone", "`/coppice help`");
});

test("`bare-commands: false` leaves only the /coppice form, in advice too", async ({ newRepo }) => {
  const repo = await newRepo({ config: { "bare-commands": false } });
  const issue = await repo.openIssue("Add a greeting");
  await expectIgnored(repo, issue, [await issue.comment("/agent Go"), await issue.comment("/help")]);
  expect(await issue.ask("/coppice status")).toContain("`/coppice agent <text>`");
  expect(await issue.ask("/coppice help")).not.toMatch(/`\/(?!coppice )/);
});

test("someone without write access gets one refusal for each thread, and starts nothing", async ({
  repo,
}) => {
  const { issue, pull } = await repo.openAgentPull();
  const refusal = "Only people with write access to this repository can give Coppice commands.";
  const stranger = { as: "stranger" };
  expect(await pull.ask("/retry", stranger)).toBe(`@stranger ${refusal}`);
  await expectIgnored(repo, pull, [await pull.comment("/fork", stranger)]);
  await expectIgnored(repo, issue, [await issue.comment("/settle", stranger)]);
  expect(await pull.ask("/agent Go", { as: "triager" })).toBe(`@triager ${refusal}`);
  await expectIdleInState(repo, pull);

  const other = await repo.openIssue("Add a farewell", stranger);
  expect(await other.ask("/agent Go", stranger)).toBe(`@stranger ${refusal}`);
  await expectIgnored(repo, other, [await other.comment("/agent Please", stranger)]);
  expect(await other.status()).toBeUndefined();
});

test("an idle thread gives up its worktree, and a command brings it back", async ({ repo, testbed }) => {
  const { issue, pull } = await repo.openAgentPull();
  await expect.poll(() => testbed.worktrees(repo)).toEqual([]);

  await giveCommand(pull, "/agent Say more");
  const turn = await issue.turn();
  expect(testbed.worktrees(repo)).toEqual(["1-a"]);
  expect(await turn.sh("git branch --show-current; git rev-parse HEAD; cat greeting.txt")).toBe(
    `${await pull.branch()}\n${await pull.head()}\nhello`,
  );
  expect(await readTranscript(turn)).toContain("Added a greeting.");
  await turn.sh("echo there >> greeting.txt");

  // Work that was never pushed comes back as well.
  expect(await pull.ask("/stop")).toContain("Stopped");
  await expect.poll(() => testbed.worktrees(repo)).toEqual([]);
  expect(await pull.ask("/resume")).toContain("Resumed");
  expect(await (await issue.turn()).sh("cat greeting.txt")).toBe("hello\nthere");
});
