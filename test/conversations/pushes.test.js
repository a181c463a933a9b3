import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { giveCommand, expectIdleInState, fetchShas } from "../support/reviewer.js";

test("a person's pushes stay, between runs and during one", async ({ repo }) => {
  const { issue, pull } = await repo.openAgentPull();
  const between = await pull.push({ "between.txt": "mine\n" }, { message: "Add my own file" });
  expect(await pull.check()).toMatchObject({ head_sha: between, conclusion: "success" });
  await expectIdleInState(repo, pull);

  await giveCommand(pull, "/agent Say more");
  const turn = await issue.turn();
  expect(await turn.sh("git rev-parse HEAD; cat between.txt")).toBe(`${between}\nmine`);
  const during = await pull.push({ "during.txt": "mine too\n" });
  await turn.does("echo there >> greeting.txt");
  expect(await pull.reply()).toContain(`Run 2 pushed ${await pull.head()}`);
  expect(await fetchShas(pull)).toEqual(expect.arrayContaining([between, during]));
  expect(await pull.files()).toEqual(["between.txt", "during.txt", "greeting.txt"]);
  expect(await pull.file("greeting.txt")).toBe("hello\nthere\n");
  expect((await pull.check()).conclusion).toBe("success");
});

test("when a person's push conflicts with the run, theirs is kept and the agent does its part again", async ({
  repo,
}) => {
  const { issue, pull } = await repo.openAgentPull();
  await giveCommand(pull, "/agent Add a name");
  const turn = await issue.turn();
  const theirs = await pull.push({ "greeting.txt": "good morning\n" });
  await turn.does("echo hello, world > greeting.txt");

  const again = await issue.turn();
  expect(again.prompt).toContain("Both changed: greeting.txt");
  expect(await pull.head()).toBe(theirs);
  expect(await again.sh("cat greeting.txt")).toBe("good morning");
  const [, left] = /as you left them are in commit (\w+)/.exec(again.prompt);
  expect(await again.sh(`git show ${left}:greeting.txt`)).toBe("hello, world");
  await again.does("echo good morning, world > greeting.txt");
  expect(await pull.reply()).toContain("Run 3 pushed");
  expect(await fetchShas(pull)).toContain(theirs);
  expect(await pull.file("greeting.txt")).toBe("good morning, world\n");
});

test("what a person takes out with a forced push during a run does not come back", async ({ repo }) => {
  const { issue, pull } = await repo.openAgentPull(
    "Add a greeting",
    "echo hello > greeting.txt; touch dump.sql",
  );
  const dropped = await pull.head();
  await giveCommand(pull, "/agent Add a farewell");
  const turn = await issue.turn();

  const branch = `refs/heads/${await pull.branch()}`;
  await repo.git("fetch", "origin", branch);
  await repo.git("checkout", "--detach", "FETCH_HEAD");
  await repo.git("rm", "dump.sql");
  await repo.git("commit", "--amend", "--message", "Add a greeting, without the dump");
  await repo.git("push", "--force", "origin", `HEAD:${branch}`);
  const theirs = await pull.head();
  await turn.does("echo bye > farewell.txt");

  const again = await issue.turn();
  expect(await again.sh("git rev-parse HEAD; ls")).toBe(`${theirs}\nREADME.md\ngreeting.txt`);
  await again.does("echo bye > farewell.txt");
  expect(await pull.reply()).toContain("Run 3 pushed");
  expect(await pull.files()).toEqual(["farewell.txt", "greeting.txt"]);
  expect(await fetchShas(pull)).toContain(theirs);
  expect(await fetchShas(pull)).not.toContain(dropped);
});
