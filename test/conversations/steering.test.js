import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import { processesWith } from "../sandbox/fixtures.js";
import { test } from "../support/fixtures.js";
import { giveCommand, readAnswers, expectIdleInState, expectRefusal } from "../support/reviewer.js";

const getRequest = ({ prompt }) =>
  prompt.slice(prompt.indexOf("## Your request"), prompt.indexOf("## What to hand back"));
const parseQueue = (list) => [...list.matchAll(/^\d+\. .*?: (.*)$/gm)].map(([, text]) => text);

const isRunning = (name) => processesWith(name).length > 0;

test("/agent starts a thread on any base, and #123 brings in another as context", async ({ repo }) => {
  const release = await repo.push({ "version.txt": "1\n" }, { from: "main", to: "release/1" });
  const issue = await repo.openIssue("Add a greeting");
  await expectRefusal(issue, "/agent --base", "`--base <branch>`");
  await giveCommand(issue, "/agent --base release/1 Greet in Welsh");
  const turn = await issue.turn();
  expect(getRequest(turn)).toContain("Greet in Welsh");
  expect(await turn.sh("git rev-parse HEAD")).toBe(release);
  await turn.does("echo helo > greeting.txt", "Welsh has one l.");
  const pull = await issue.pull();
  expect((await pull.get()).base.ref).toBe("release/1");
  await expectRefusal(pull, "/agent", "`/agent <text>`");
  await expectRefusal(pull, "/agent --base main Move it", "has started already");

  const other = await repo.openIssue("Add a farewell");
  await giveCommand(other, "/agent Do it as in #1");
  const informed = await other.turn();
  expect(informed.prompt).toMatch(/For context: #1[^]*Add a greeting[^]*Welsh has one l\./);
  expect(await informed.sh("ls")).toBe("README.md");
});

test("a mistyped base is corrected as the reply advises, and the request runs once", async ({ repo }) => {
  const issue = await repo.openIssue("Add a greeting");
  expect(await issue.ask("/agent --base mian Greet")).toMatch(/`mian` does not exist\. `\/agent --base/);
  await giveCommand(issue, "/agent --base main Greet");
  expect(getRequest(await issue.turn())).toContain("Greet");
  expect(await issue.ask("/queue")).toContain("No message is waiting");
});

test("/agent works inline, with a bot's text, and in a review's body", async ({ repo, testbed }) => {
  const { issue, pull } = await repo.openAgentPull("Add a greeting", "seq 3 > greeting.txt");
  const finding = await pull.commentInline("This number may overflow.", {
    path: "greeting.txt",
    line: 2,
    as: "bot",
  });
  const { id } = await pull.commentInline("/agent Fix this", { replyTo: finding });
  const inline = await issue.turn();
  expect(getRequest(inline)).toMatch(
    /Fix this[^]*greeting.txt, line 2[^]*other\[bot\] wrote: This number may overflow\./,
  );
  await inline.does("sed -i s/2/two/ greeting.txt", "It is a word now.");
  const answer = await pull.replyInline(finding);
  expect(answer).toContain(`pushed ${await pull.head()}`);
  expect(answer).toContain("> It is a word now.");
  const reactions = await repo
    .as()
    .rest.reactions.listForPullRequestReviewComment({ ...repo.at, comment_id: id });
  expect(reactions.data.map(({ content }) => content)).toEqual(["eyes"]);

  await pull.commentInline("/steer Faster", { replyTo: finding });
  expect(await pull.replyInline(finding)).toContain("The agent is not running");

  // The command replaces the review's automatic fix, so there is one run and not two.
  const review = await pull.review({
    event: "REQUEST_CHANGES",
    body: "Nearly there.\n\n/agent Use words throughout",
    comments: [{ path: "greeting.txt", line: 3, body: "This one too." }],
  });
  const reviewed = await issue.turn();
  expect(getRequest(reviewed)).toMatch(/Use words throughout[^]*greeting.txt, line 3[^]*This one too\./);
  await reviewed.does("sed -i s/3/three/ greeting.txt");
  expect((await readAnswers(repo, pull)).summary).toContain("Run 3 pushed");
  await expectIdleInState(repo, pull);
  const reacted = testbed.github.exchanges.filter(
    ({ requestBody, responseBody }) =>
      responseBody?.data?.addReaction && JSON.stringify(requestBody).includes(review.node_id),
  );
  expect(reacted).toHaveLength(1);
});

test("messages wait for a busy agent, /queue changes them, and /steer reaches the turn", async ({ repo }) => {
  const issue = await repo.labelIssue("Add a greeting");
  const first = await issue.turn();
  await first.sh("echo hel > greeting.txt");
  expect(await issue.ask("/queue")).toContain("No message is waiting");
  for (const [index, text] of ["Add Dutch", "Add Latin", "Add Greek", "Use capitals"].entries()) {
    expect(await issue.ask(`/agent ${text}`)).toContain(`Queued as message ${index + 1} of thread \`1-a\``);
  }
  const queue = async (words) => parseQueue(await issue.ask(`/queue ${words}`));
  expect(await queue("edit 1 Add Danish")).toEqual(["Add Danish", "Add Latin", "Add Greek", "Use capitals"]);
  expect(await queue("move 3 1")).toEqual(["Add Greek", "Add Danish", "Add Latin", "Use capitals"]);
  expect(await queue("drop 3")).toEqual(["Add Greek", "Add Danish", "Use capitals"]);
  await expectRefusal(issue, "/queue drop 9", "The messages are 1 to 3");
  await expectRefusal(issue, "/queue mvoe 1 2", "Did you mean `/queue move`?");
  await expectRefusal(issue, "/queue edit 1", "`/queue edit 1 <text>`");
  await expectRefusal(issue, "/steer", "`/steer <text>`");
  expect(first.running).toBe(true);

  // A command harness takes no text while it runs, so it is interrupted and resumed.
  await giveCommand(issue, "/steer Be polite");
  await first.ended;
  const steered = await issue.turn();
  expect(getRequest(steered)).toMatch(/Be polite[^]*go on from there/);
  expect(await steered.sh("cat greeting.txt")).toBe("hel");

  expect(await queue("steer 3")).toEqual(["Add Greek", "Add Danish"]);
  const again = await issue.turn();
  expect(getRequest(again)).toMatch(/Be polite[^]*Use capitals/);
  await again.does("echo HELLO > greeting.txt");
  expect(await issue.reply()).toContain("Run 3 pushed");

  for (const [run, language] of [
    [4, "Greek"],
    [5, "Danish"],
  ]) {
    const turn = await issue.turn();
    expect(getRequest(turn).match(/Add \w+/g)).toEqual([`Add ${language}`]);
    await turn.does(`echo ${language} >> greeting.txt`);
    expect(await issue.reply()).toContain(`Run ${run} pushed`);
  }
  expect(await (await issue.pull()).file("greeting.txt")).toBe("HELLO\nGreek\nDanish\n");
  await expectRefusal(issue, "/steer Hurry", "The agent is not running", "`/agent <text>`");
});

test("/ask is answered beside a running turn, and cannot change the thread's files", async ({ repo }) => {
  const { issue, pull } = await repo.openAgentPull();
  const head = await pull.head();
  await expectRefusal(pull, "/ask", "`/ask <text>`");
  await giveCommand(pull, "/agent Check the spelling");
  const working = await issue.turn();

  await giveCommand(pull, "/ask Why lower case?");
  const asked = await issue.turn();
  expect(asked.prompt).toMatch(/Added a greeting\.[^]*Why lower case\?/);
  expect(await asked.sh("cat greeting.txt")).toBe("hello");
  await asked.does("echo HELLO > greeting.txt; git commit -qam Shout; touch stray", "It is calmer.");
  expect(await pull.reply()).toBe("@maintainer\n\n> It is calmer.");

  expect(await working.sh("git status --short; git rev-parse HEAD; cat greeting.txt")).toBe(`${head}\nhello`);
  await working.finish("It is right.");
  expect(await pull.reply()).toContain("Run 2 changed no files.");
  expect(await pull.head()).toBe(head);
});

test("/stop, /snooze and /settle end the turn and keep its work, and the thread goes on", async ({
  repo,
}) => {
  const issue = await repo.labelIssue("Add a greeting");
  const first = await issue.turn();
  const server = `server-${randomUUID()}`;
  await first.sh(
    `echo one > notes.txt; setsid sh -c 'trap "" TERM HUP; sleep 600; true' ${server} >/dev/null 2>&1 &`,
  );
  await expect.poll(() => isRunning(server)).toBe(true);
  await expectRefusal(issue, "/resume", "is working", "`/retry`");
  expect(await issue.ask("/status")).toMatch(
    /Thread `1-a`: working\.[^]*\| 1 \| task \| `first` \| running \|/,
  );

  expect(await issue.ask("/stop")).toContain("Stopped `1-a`");
  await first.ended;
  await expect.poll(() => isRunning(server)).toBe(false);
  expect(await issue.reaches("needs-you")).toMatch(/stopped by maintainer.*`\/resume`/);
  await expectRefusal(issue, "/stop", "Nothing is running", "`/retry`");

  expect(await issue.ask("/resume")).toBe("Resumed `1-a`.");
  const resumed = await issue.turn();
  await resumed.sh("echo two >> notes.txt");
  await expectRefusal(issue, "/snooze a while", "`/snooze 2h`");
  expect(await issue.ask("/snooze 2h")).toContain("Snoozed `1-a` until");
  await resumed.ended;
  await expectIdleInState(repo, issue, "snoozed");
  expect(await issue.ask("/snooze 1s")).toContain("Snoozed `1-a` until");
  const woken = await issue.turn();
  await woken.sh("echo three >> notes.txt");

  expect(await issue.ask("/agent Add more")).toContain("Queued");
  expect(await issue.ask("/settle")).toContain("Ended thread `1-a`");
  await woken.ended;
  await expectRefusal(issue, "/settle", "ended already");
  await expectRefusal(issue, "/snooze 2h", "has ended", "`/resume`");
  await expectIdleInState(repo, issue, "settled");

  expect(await issue.ask("/resume")).toBe("Resumed `1-a`.");
  expect(await (await issue.turn()).sh("cat notes.txt")).toBe("one\ntwo\nthree");
});
