import { expect } from "vitest";
import { callTool } from "../support/agent-tools.js";
import { test } from "../support/fixtures.js";
import { expectRefusal } from "../support/reviewer.js";
import { openPersonPull } from "../together/batches.js";

/** The first command that a message advises, as a person would type it. */
const typeAdvice = (message, name, text = "") =>
  new RegExp(`\`(/${name}\\b[^\`]*)\``).exec(message)[1].replace("<text>", text);

test("on an issue with two threads, what a message says to type reaches the thread that it is about", async ({
  repo,
}) => {
  const issue = await repo.labelIssue("Add a greeting");
  const first = await issue.turn("a");
  expect(await issue.ask("/fork")).toContain("Forked as `1-b`");
  const second = await issue.turn("b");

  await callTool(second, "ask", { question: "Which language?" });
  await second.finish();
  const question = await issue.reply();
  expect(question).toContain("> Which language?");
  expect(typeAdvice(question, "agent", "French")).toBe("/agent 1-b French");
  // Only one thread has asked, so the id may also be left out.
  await issue.comment("/agent French, please.");
  const answered = await issue.turn("b");
  expect(answered.prompt).toContain("French, please.");
  await expectRefusal(issue, "/agent Hurry", "could mean `1-a`, `1-b`");

  await answered.finish("Out of ideas.", 1);
  await issue.comment(typeAdvice(await issue.reply(), "retry"));
  const retried = await issue.turn("b");

  const stopped = await issue.ask("/stop");
  await Promise.all([first.ended, retried.ended]);
  expect(await issue.ask(typeAdvice(stopped, "resume"))).toBe("Resumed `1-a`.");
  await issue.turn("a");
  expect(await issue.ask("/resume")).toBe("Resumed `1-b`.");
  await issue.turn("b");
  expect(await issue.ask("/stop")).toContain("Stopped `1-a`, `1-b`.");
});

test("a sentence after /retry names no harness, and a stacked PR's advice merges both PRs into the base", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { together: {}, verify: "true" } });
  const { pull: parent } = await repo.openAgentPull("Add a greeting", "echo hello > greeting.txt");
  const { issue, pull } = await repo.openAgentPull("Add a farewell", "echo bye > farewell.txt");

  await pull.comment("/retry Claude missed the null case");
  const retry = await issue.turn();
  expect(retry.prompt).toContain("Claude missed the null case");
  await retry.finish("There is no null here.");
  expect(await pull.reply()).toContain("There is no null here.");

  expect(await pull.ask(`/stack #${parent.number}`)).toContain(`Merged #${parent.number} into this branch`);
  const status = await pull.shows(`is stacked on #${parent.number}`);
  expect(status).not.toMatch(/to finish|finishes it/);
  expect(await pull.ask(typeAdvice(status, "land"))).toContain(
    `Landing #${parent.number} and #${pull.number}`,
  );
  expect(await pull.reply()).toContain("Landed");
  expect([await repo.file("greeting.txt"), await repo.file("farewell.txt")]).toEqual(["hello\n", "bye\n"]);
});

test("/sync, which a conflict advises, repairs a copy of a person's PR, and makes none if there is nothing to merge", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { together: {} }, files: { colour: "red\n" } });
  const pull = await openPersonPull(repo, "blue", { colour: "blue\n" });
  const head = await pull.head();
  expect(await pull.ask("/sync")).toContain("on top of `main`, in a PR of its own");
  expect(await pull.reply()).toBe("This branch contains all of `main` already.");
  await pull.shows("There was nothing to merge");
  expect(await repo.pulls()).toHaveLength(1);

  await repo.push({ colour: "green\n" });
  await pull.ask("/verify");
  await pull.comment(typeAdvice(await pull.shows("It conflicts with `main`"), "sync"));
  expect(await pull.reply()).toContain("Thread `1-b` puts these commits on top of `main`");
  const repair = await repo.turn("1-b");
  expect(repair.prompt).toMatch(/What it changed in those files:[^]*-red\n\+green/);
  await repair.does("echo turquoise > colour", "Mixed them.");
  expect(await pull.reply()).toContain("Mixed them.");
  expect(await (await repo.issue(pull.number).pull("b")).file("colour")).toBe("turquoise\n");
  expect(await pull.head()).toBe(head);
});

test("after a /sync with nothing to merge, /agent starts from the latest commit of a person's PR", async ({
  repo,
}) => {
  const pull = await openPersonPull(repo, "blue", { colour: "blue\n" });
  await pull.ask("/sync");
  expect(await pull.reply()).toContain("contains all of `main` already");
  await pull.reaches("settled");
  const head = await pull.push({ colour: "navy\n" });
  await repo.testbed.idle();
  await pull.comment("/agent Add a shape.");
  const turn = await repo.turn("1-b");
  expect(turn.prompt).toContain(`at commit ${head}`);
});
