import { expect } from "vitest";
import { giveCommand, expectIdleInState, expectRefusal, fetchShas } from "../support/reviewer.js";
import { test } from "../support/fixtures.js";
import { openBatchPull, openOutsiderPull, waitForCheck } from "./batches.js";

const PASSES = "Tests pass when merged";
const files = { colour: "grey\n" };

async function fetchParents(repo, commit) {
  await repo.git("fetch", "origin", commit);
  return (await repo.git("rev-parse", `${commit}^@`)).split("\n");
}

/** Waits for the PR's head to move on from `before`, and returns the new one. */
async function waitForNewHead(pull, before) {
  await pull.until("a new head", async () => (await pull.head()) !== before);
  return pull.head();
}

test("a conflict with the base becomes the agent's merge commit, and markers are never pushed", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { together: {} }, files });
  const { issue, pull } = await repo.openAgentPull("Be red", "echo red > colour");
  const head = await pull.head();
  const base = await repo.push({ colour: "blue\n", other: "news\n" });

  const careless = await issue.turn();
  expect(careless.prompt).toContain("These conflict: colour.");
  expect(await careless.sh("cat colour other")).toMatch(/^<{7} .*\nred\n[^]*={7}\nblue\n>{7} .*\nnews$/);
  await careless.does("git commit -qam 'All done' --allow-empty");
  expect(await pull.reply()).toContain("Conflict markers are left in colour");
  expect(await pull.head()).toBe(head);

  await giveCommand(pull, "/sync Mix the colours");
  const careful = await issue.turn();
  expect(careful.prompt).toContain("Mix the colours");
  await careful.does("grep -q blue colour && echo purple > colour", "Mixed them.");
  const merge = await waitForNewHead(pull, head);
  expect(await pull.reply()).toContain("Mixed them.");
  expect(await fetchParents(repo, merge)).toEqual([head, base]);
  expect(await fetchShas(pull)).toEqual([head, merge]);
  expect(await pull.files()).toEqual(["colour"]);
  expect(await pull.file("colour")).toBe("purple\n");
});

test("of two PRs that conflict, the newer is stacked on the older, within the cap on fixes", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { together: {}, autofix: { rounds: 1 } }, files });
  const older = await openBatchPull(repo, "blue", { colour: "blue\n", reason: "like the sky\n" });
  const theirs = await older.head();
  const { issue, pull } = await repo.openAgentPull("Be red", "echo red > colour");
  const head = await pull.head();

  const turn = await issue.turn();
  expect((await waitForCheck(pull, "Conflicts")).output.summary).toContain(
    "It conflicts with #1 in `colour`.",
  );
  await older.shows(PASSES);
  expect(turn.prompt).toMatch(/Pull request #1 has been merged into your files[^]*\+like the sky/);
  await turn.does("echo purple > colour");

  await waitForCheck(pull, PASSES);
  expect(await pull.status()).toContain("| Stacked on | #1 |");
  expect((await pull.get()).base.ref).toBe("blue");
  expect(await fetchParents(repo, await pull.head())).toEqual([head, theirs]);
  expect(await pull.files()).toEqual(["colour"]);
  expect(await older.head()).toBe(theirs);

  const stacked = await pull.head();
  await older.push({ colour: "navy\n" });
  expect(await pull.reply()).toContain("conflicts with #1. Coppice has already tried 1 automatic fix");
  await expectIdleInState(repo, pull, "needs-you");
  expect(await pull.head()).toBe(stacked);
  expect(repo.turns()).toHaveLength(2);
});

test("an approved PR and a person's are left alone and offered /stack, which fixes them", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { together: {} }, files: { ...files, shape: "dot\n" } });
  const oldest = await openBatchPull(repo, "first", { notes: "" });
  const { issue, pull: approved } = await repo.openAgentPull("Be red", "echo red > colour");
  await approved.review({ event: "APPROVE" });
  const persons = await openBatchPull(repo, "square", { shape: "square\n" });
  const heads = () => Promise.all([approved.head(), persons.head()]);
  const before = await heads();
  const top = await oldest.push({ colour: "blue\n", shape: "circle\n" });

  expect(await approved.reply()).toContain("Coppice leaves it as it is. `/stack #1` fixes it.");
  await persons.shows("It conflicts with #1 in `shape`. `/stack #1`");
  await expectIdleInState(repo, approved);
  expect(await heads()).toEqual(before);
  expect(repo.turns()).toHaveLength(1);

  await giveCommand(approved, "/stack #1");
  await (await issue.turn()).does("echo purple > colour", "Mixed them.");
  expect(await approved.reply()).toContain("Mixed them.");
  expect(await fetchParents(repo, await approved.head())).toEqual([before[0], top]);
  expect((await approved.get()).base.ref).toBe("first");

  await expectRefusal(persons, "/resolve ours", "never pushes to a person's branch", "`/sync`");
  expect(await persons.ask("/stack #1")).toContain("on top of #1, in a PR of its own");
  await (
    await repo.turn(persons.number)
  ).does("grep -q circle shape && echo squircle > shape", "Rounded it.");
  expect(await persons.reply()).toContain("Rounded it.");
  const copy = await repo.issue(persons.number).pull();
  expect((await copy.get()).base.ref).toBe("first");
  expect(await fetchParents(repo, await copy.head())).toEqual([before[1], top]);
  expect(await copy.file("shape")).toBe("squircle\n");
  expect(await persons.head()).toBe(before[1]);
  await waitForCheck(copy, PASSES);
  await persons.shows("#5 contains its commits, and is tested instead");
});

test("/sync and /resolve merge with no agent, and say why when they cannot", async ({ newRepo }) => {
  const all = (text) => ({ one: text, two: text, three: text });
  const repo = await newRepo({
    config: { together: {}, autofix: { together: false } },
    files: all("old\n"),
  });
  const issue = await repo.labelIssue("Rewrite it all");
  const turn = await issue.turn();
  await expectRefusal(issue, "/sync", "has no open PR yet");
  await turn.does("echo mine | tee one two three");
  const pull = await issue.pull();
  await pull.reaches("in-review");
  const first = await pull.head();

  await expectRefusal(pull, "/resolve mine", "Say which side stays");
  await expectRefusal(pull, "/stack", "as in `/stack #12`");
  expect(await pull.ask("/stack #1")).toContain("#1 is not an open pull request.");
  expect(await pull.ask("/stack #2")).toContain("#2 is stacked on this PR, or is this PR.");
  const outsider = await openOutsiderPull(repo, "gift");
  expect(await pull.ask(`/stack #${outsider.number}`)).toContain("comes from another repository");
  expect(await pull.ask("/sync")).toContain("contains all of `main` already");

  const clean = await repo.push({ other: "" });
  expect(await pull.ask("/sync")).toContain("Merged `main` into this branch, with no agent.");
  const synced = await waitForNewHead(pull, first);
  expect(await fetchParents(repo, synced)).toEqual([first, clean]);

  const base = await repo.push(all("yours\n"));
  const hunk = /`two`:\s+`+\n<{7}.*\nmine\n[^`]*={7}\nyours\n>{7}/;
  const { conclusion, output } = await waitForCheck(pull, "Conflicts");
  expect(conclusion).toBe("failure");
  expect(output.text).toMatch(hunk);
  expect(await pull.shows("It conflicts with `main` in `one`, `three` and `two`.")).toMatch(hunk);

  expect(await pull.ask("/resolve ours one")).toContain("because `three` and `two` still conflict.");
  expect(await pull.ask("/resolve theirs `two`")).toContain("because `three` still conflicts.");
  expect(await pull.ask("/resolve ours thre")).toContain("because `three` still conflicts.");
  expect(await pull.head()).toBe(synced);
  expect(await pull.ask("/resolve both")).toContain("with no agent");
  expect(await fetchParents(repo, await waitForNewHead(pull, synced))).toEqual([synced, base]);
  expect(await Promise.all(["one", "two", "three"].map(pull.file))).toEqual([
    "mine\n",
    "yours\n",
    "mine\nyours\n",
  ]);
  await waitForCheck(pull, PASSES);
  expect(repo.turns()).toHaveLength(1);
});
