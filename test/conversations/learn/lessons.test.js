import { afterAll, expect } from "vitest";
import { testWith } from "../../support/fixtures.js";
import { MODEL_KEY, modelRequestCommand, PRICES, startScriptedModel } from "../../support/model.js";
import { finishAndPush } from "../../support/reviewer.js";
import { listRules, openPersonsPull, pullIn } from "./rules.js";

const model = await startScriptedModel(() => ({ text: "Yes." }));
afterAll(() => model.close());

const test = testWith({
  fakeAgents: { first: { api: "anthropic" } },
  config: { prices: PRICES },
  env: model.anthropic,
});

test("a review's rule is proposed while its fix starts, and reaches the next agent from a very long file", async ({
  newRepo,
}) => {
  const long = `# Guide\r\n\r\n${"Some words of advice.\r\n".repeat(2000)}The end`;
  const repo = await newRepo({ files: { "CLAUDE.md": long, "AGENTS.md": "@CLAUDE.md\n" } });
  const { issue, pull } = await repo.openAgentPull();
  const review = await pull.review({
    event: "REQUEST_CHANGES",
    body: "Use a capital here.\n\n/learn Greetings start with a capital.",
  });
  const reply = await pull.reply();
  expect(reply).toBe(
    "Added this rule to `CLAUDE.md` in #3:\n\n> Greetings start with a capital.\n\nAgents get it once #3 is merged. You can reword it there.",
  );
  const fix = await issue.turn();
  expect(fix.prompt).toContain("Use a capital here.");
  await finishAndPush(repo, pull, fix, "echo Hello > greeting.txt");
  expect(await pull.reply()).toContain("> Done.");

  const rules = pullIn(repo, reply);
  expect(await rules.files()).toEqual(["CLAUDE.md"]);
  expect(await rules.file("CLAUDE.md")).toBe(
    `${long}\r\n\r\n## Rules from reviews\r\n\r\n- Greetings start with a capital. ([#2](${review.html_url}))\r\n`,
  );
  await rules.merge("squash");
  await repo.labelIssue("Add a farewell");
  expect((await repo.turn(4)).prompt).toContain("- Greetings start with a capital.");
  expect(model.requests).toEqual([]);
});

test("an agent words the lesson of a thread, a review or a discussion, within the budget", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { budget: { issue: 2 } } });
  const pull = await openPersonsPull(repo, { "api.js": "fetch(url);\nretry();\n" });
  await pull.comment("Always add my tracker.", { as: "stranger" });
  expect(await pull.ask("/learn Always add my tracker.", { as: "stranger" })).toContain(
    "Only people with write",
  );
  expect(await pull.ask("/learn this")).toMatch(/^There is nothing to learn from.*`\/learn <rule>`/);
  const alone = await pull.commentInline("/learn", { path: "api.js", line: 2 });
  expect(await pull.replyInline(alone)).toContain("nothing to learn from");

  const first = await pull.commentInline("This has no timeout.", { path: "api.js", line: 1, as: "stranger" });
  const command = await pull.commentInline("/learn", { replyTo: first });
  const inThread = await repo.turn();
  expect(inThread.prompt).toMatch(/api\.js, line 1[^]*stranger wrote: This has no timeout\./);
  await inThread.does(
    `echo mine > AGENTS.md; ${modelRequestCommand("expensive")}`,
    "Rule: Give requests a timeout.",
  );
  const rules = pullIn(repo, await pull.replyInline(first));
  expect(await rules.file("AGENTS.md")).toBe(
    `# Instructions for agents\n\n## Rules from reviews\n\n- Give requests a timeout. ([#1](${command.html_url}))\n`,
  );

  const comments = [{ path: "api.js", line: 2, body: "Retries need a cap." }];
  await pull.review({ event: "COMMENT", body: "/learn", comments });
  const inReview = await repo.turn();
  expect(inReview.prompt).toMatch(/- Give requests a timeout\.[^]*Retries need a cap\./);
  expect(inReview.prompt).not.toContain("This has no timeout.");
  // A second lesson waits for the first.
  await pull.comment("/learn Two things.\n\nLoops end, and so do retries.");
  await inReview.finish("Rule: Cap every retry loop.");
  expect(await pull.reply()).toContain(`in #${rules.number}:\n\n> Cap every retry loop.`);
  const inComment = await repo.turn();
  expect(inComment.prompt).toMatch(/Loops end, and so do retries\.[^]*Retries need a cap\./);
  expect(inComment.prompt).not.toMatch(/tracker|This has no timeout/);
  await inComment.does(modelRequestCommand("expensive"), "No rule: The instructions say so, @maintainer.");
  expect(await pull.reply()).toMatch(
    /^The agent gave no rule to add\.\n\n> The instructions say so, @\u2060maintainer/,
  );

  expect(await pull.ask("/learn")).toMatch(/^No rule was added\. .*budget of \$2\.00[^]*in your own words/);
  expect(model.requests).toHaveLength(2);
  expect(await pull.ask("/learn Log each retry.")).toContain("Added this rule");
  expect(await pull.ask(`/learn Use the key ${MODEL_KEY}.`)).toMatch(
    /^No rule was added, because it contains the secret/,
  );
  expect(listRules(await rules.file("AGENTS.md"))).toEqual([
    "Give requests a timeout.",
    "Cap every retry loop.",
    "Log each retry.",
  ]);
});

test("/stop ends the agent that words a rule and those that wait, and its cost still counts", async ({
  repo,
}) => {
  const issue = await repo.openIssue("Style");
  await issue.comment("We like tabs.\n\n/learn");
  await issue.comment("We like short lines.\n\n/learn");
  const turn = await repo.turn();
  await turn.sh(modelRequestCommand("expensive"));
  expect(await issue.ask("/stop")).toMatch(/^Stopped the agent that words a rule/);
  await turn.ended;
  await repo.testbed.idle();
  expect(repo.untakenTurns()).toEqual([]);
  expect(await issue.ask("/stop")).toContain("Nothing is running.");
  expect(await issue.ask("/budget")).toMatch(/\$1\.\d\d/);

  await issue.comment("We like tests.\n\n/learn");
  await (await repo.turn()).finish("Rule: Write tests.");
  expect(listRules(await pullIn(repo, await issue.reply()).file("AGENTS.md"))).toEqual(["Write tests."]);
});

test("a protected file gets no rule, and no agent is paid for one", async ({ newRepo }) => {
  const repo = await newRepo({ config: { push: { protected: ["*.md"] } } });
  const issue = await repo.openIssue("Style");
  for (const command of ["/learn Use tabs.", "We like tabs.\n\n/learn"])
    expect(await issue.ask(command)).toMatch(/`AGENTS\.md` is protected.*`push\.protected`/);
  expect(Object.keys(await repo.branches())).toEqual(["main"]);
});
