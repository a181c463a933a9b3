import { afterAll, expect } from "vitest";
import { testWith } from "../support/fixtures.js";
import { startScriptedModel, modelRequestCommand, PRICES } from "../support/model.js";
import { callRefusedTool, callTool } from "../support/agent-tools.js";

const model = await startScriptedModel(() => ({ text: "Yes." }));
afterAll(() => model.close());

const test = testWith({
  fakeAgents: { first: { api: "anthropic" } },
  config: { prices: PRICES },
  env: model.anthropic,
});

const grant = (repo, username, permission) =>
  repo.as().rest.repos.addCollaborator({ ...repo.at, username, permission });

test("a home thread sees and directs the other threads, and an ordinary thread only sees them", async ({
  testbed,
  repo,
}) => {
  const issue = await repo.labelIssue("Export CSV", { body: "Mind the semicolons." });
  const worker = await issue.turn();
  await testbed.idle();
  const homeIssue = await repo.labelIssue("Desk", { label: "agent:home" });
  const home = await homeIssue.turn();
  const thread = "1-a";

  expect(await callTool(home, "list_threads")).toBe(
    "Yours is 2-a.\n\n2-a (working, first, home): Desk\n1-a (working, first): Export CSV",
  );
  expect(await callTool(home, "search_threads", { words: "SEMICOLONS csv" })).toMatch(/^1-a .*\n.*Mind the/);
  expect(await callTool(worker, "read_thread", { thread: "2-a" })).toContain("Thread 2-a (Desk): working");
  expect(await callRefusedTool(worker, "interrupt_thread", { thread: "2-a" })).toContain(
    "you can only read it",
  );

  expect(await callTool(home, "message_thread", { thread, text: "Add a header" })).toBe(
    "Queued as message 1 of thread `1-a`.",
  );
  const edit = { thread, action: "edit", text: "Add a footer" };
  expect(await callRefusedTool(home, "edit_queue", { ...edit, position: 2 })).toBe(
    "There is no message `2`. The only message is 1.",
  );
  await callTool(home, "edit_queue", { ...edit, position: 1 });
  await callTool(home, "rename_thread", { thread, name: "Write rows as CSV" });
  await callTool(home, "message_thread", { thread, text: "Use tabs", steer: true });
  const steered = await issue.turn();
  expect(steered.prompt).toContain("the agent of thread 2-a added:\n\nUse tabs");
  await steered.sh("touch rows.csv");
  expect(await callTool(home, "interrupt_thread", { thread })).toBe("Stopped `1-a`.");
  await steered.ended;
  await testbed.idle();
  expect(await callTool(home, "read_thread", { thread })).toMatch(
    /stopped by the agent of `2-a`[^]*Its queue:\n1\. follow-up from the agent of thread 2-a: Add a footer/,
  );

  await expect.poll(() => callTool(home, "read_thread", { thread, entries: 0 })).not.toContain("running");
  expect(await callTool(home, "fork_thread", { thread, text: "Stream them", harness: "second" })).toContain(
    "Forked as `1-b` (`second`)",
  );
  await (await issue.turn("b")).does("test -e rows.csv");
  const pull = await issue.pull("b");
  expect((await pull.get()).title).toContain("Write rows as CSV");
  await callTool(home, "link_pull_request", { thread, number: pull.number });
  await issue.shows(`| Related | #${pull.number} |`);
  expect(await callTool(home, "settle_thread", { thread: "1-b" })).toBe("Ended thread `1-b`.");
  await issue.reaches("settled", "1-b");

  expect(await issue.ask("/stop")).toContain("Stopped `1-a`");
  expect(await callRefusedTool(home, "message_thread", { thread, text: "Go on" })).toBe(
    "Only a person can move thread 1-a on. It was stopped by maintainer, and its work is kept.",
  );
  expect((await home.attempt("touch mine.txt")).stderr).toContain("Read-only file system");
  await home.finish("All is in hand.");
  expect(await homeIssue.reply()).toBe("@maintainer\n\n> All is in hand.");
  expect(await repo.pulls()).toHaveLength(1);
});

test("a home thread delegates an issue and waits; a person wakes it, and then the result does", async ({
  repo,
}) => {
  const homeIssue = await repo.labelIssue("Desk", { label: "agent:home" });
  const home = await homeIssue.turn();
  expect(await callTool(home, "delegate", { task: "Add a licence\nUse MIT." })).toContain("as thread 2-a");
  await callTool(home, "wait");
  await home.finish("An agent is adding it.");
  expect(await homeIssue.reply()).toContain("An agent is adding it.");
  expect(await homeIssue.reaches("blocked")).toContain("It waits for the results of `2-a`");
  const issue = repo.issue(2);
  const child = await issue.turn();
  expect(await callRefusedTool(child, "wait", { threads: "1-a" })).toContain("a cycle of waits");

  await repo.push({ "NEWS.md": "fresh" });
  await homeIssue.comment("/agent What is new?");
  const asked = await homeIssue.turn();
  expect(asked.prompt).toMatch(/not finished yet, but maintainer says:\s+What is new\?/);
  await asked.finish(await asked.sh("cat NEWS.md"));
  expect(await homeIssue.reply()).toBe("@maintainer\n\n> fresh");

  await child.does("echo MIT > LICENSE", "Added the licence.");
  const pull = await issue.pull();
  expect((await issue.get()).title).toBe("Add a licence");
  expect((await homeIssue.turn()).prompt).toMatch(
    new RegExp(
      `Thread 2-a \\(Add a licence\\): in-review\\s+Added the licence\\.\\s+Its pull request #${pull.number} is open`,
    ),
  );
});

test("another repository takes work only by consent, within the rights, depth and budget of its source", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { budget: { issue: 1 }, delegation: { depth: 1 } } });
  const other = await newRepo({ private: true });
  for (const one of [repo, other]) await grant(one, "triager", "push");
  const issue = await repo.openIssue("Update the client");
  await issue.label("agent", { as: "triager" });
  const parent = await issue.turn();
  const request = { task: "Add the endpoint", repository: other.name };
  const refusal = async (repository) =>
    (await callRefusedTool(parent, "delegate", { ...request, repository })).replace(repository, "THERE");

  const absent = await refusal("maintainer/absent");
  expect(absent).toContain(`must list ${repo.name} under \`delegation.from\``);
  expect(await refusal(other.name)).toBe(absent);
  await other.push({
    ".github/coppice.yml": `delegation: { depth: 5, from: [${repo.name.toUpperCase()}] }`,
  });
  await grant(other, "triager", "triage");
  expect(await refusal(other.name)).toBe(absent);
  await grant(other, "triager", "push");
  const thread = `${other.name}#1-a`;
  expect(await callTool(parent, "delegate", request)).toContain(`Delegated as thread ${thread}.`);

  const there = other.issue(1);
  const child = await there.turn();
  expect(await callRefusedTool(child, "delegate", { task: "Deeper" })).toContain("may go 1 deep");
  await child.attempt(`${modelRequestCommand("expensive")}; ${modelRequestCommand("expensive")}`);
  expect(await there.reply()).toContain(
    `${repo.name}#1, which delegated this work, has used its budget of $1.00`,
  );
  expect(await callRefusedTool(parent, "message_thread", { thread, text: "Go on" })).toContain(
    "Only a person",
  );

  await grant(other, "triager", "triage");
  expect(await callRefusedTool(parent, "read_thread", { thread })).toContain("no longer has write access");
  await grant(repo, "triager", "triage");
  expect(await callRefusedTool(parent, "rename_thread", { name: "Mine" })).toContain("has no write access");
});
