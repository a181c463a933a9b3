import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { useReleasedApp } from "../support/released-app.js";
import { openPull, stackOn } from "./pulls.js";

const fetchBase = async (pull) => (await pull.get()).base.ref;
const fetchState = async (item) => (await item.get()).state;
const gone = (repo, branch) => expect.poll(() => repo.tip(branch), { interval: 250 }).toBeUndefined();

/** What GitHub announced about a child and its parent's branch since `from`, in order. */
function history(repo, from, child, branch) {
  return repo.testbed.github.deliveries.slice(from).flatMap(({ payload }) => {
    if (payload.repository?.id !== repo.id) return [];
    if (payload.deleted && payload.ref === `refs/heads/${branch}`) return "parent deleted";
    if (payload.pull_request?.number !== child.number) return [];
    if (payload.changes?.base) return "retargeted";
    return { synchronize: "restacked", closed: "closed" }[payload.action] ?? [];
  });
}

/** Merges the parent, and returns what happened to the child. Once it is retargeted, the rest may come in any order. */
async function mergeUnder(repo, child, parent, method) {
  await repo.testbed.idle();
  const [from, branch] = [repo.testbed.github.deliveries.length, await parent.branch()];
  await parent.merge(method);
  await gone(repo, branch);
  await expect.poll(() => history(repo, from, child, branch)).toContain("restacked");
  await repo.testbed.idle();
  const [first, ...rest] = history(repo, from, child, branch);
  return [first, ...rest.toSorted()];
}

test("a three-deep stack survives squash merges, with a child that deletes its parent's file", async ({
  repo,
}) => {
  const bottom = await repo.openAgentPull("Lay the ground", "echo ground > ground; echo poles > scaffold");
  const middle = await stackOn(repo, bottom.pull, "Build the walls", "echo walls > walls; rm scaffold");
  const top = await stackOn(repo, middle.pull, "Add the roof", "echo roof > roof; echo painted > walls");
  expect(await fetchBase(middle.pull)).toBe(await bottom.pull.branch());
  const persons = await openPull(repo, "notes", { base: await bottom.pull.branch() });
  const [before, theirs] = [await middle.pull.head(), await persons.head()];

  const inOrder = ["retargeted", "parent deleted", "restacked"];
  expect(await mergeUnder(repo, middle.pull, bottom.pull, "squash")).toEqual(inOrder);
  expect(await middle.pull.get()).toMatchObject({ state: "open", base: { ref: "main" } });
  expect(await middle.pull.files()).toEqual(["scaffold", "walls"]);
  expect(await middle.pull.file("scaffold")).toBeUndefined();
  expect((await middle.pull.commits()).map(({ sha }) => sha)).toContain(before);
  // A person's child is only retargeted.
  expect(await persons.get()).toMatchObject({
    state: "open",
    base: { ref: "main" },
    head: { sha: theirs },
  });

  const followed = async () => (await top.pull.commits()).at(-1).parents.map(({ sha }) => sha);
  await expect.poll(followed, { interval: 250 }).toContain(await middle.pull.head());
  expect(await fetchBase(top.pull)).toBe(await middle.pull.branch());
  expect(await mergeUnder(repo, top.pull, middle.pull, "squash")).toEqual(inOrder);
  expect(await top.pull.get()).toMatchObject({ state: "open", base: { ref: "main" } });
  expect(await top.pull.files()).toEqual(["roof", "walls"]);
  expect((await top.pull.check()).conclusion).toBe("success");

  await top.pull.merge("squash");
  await gone(repo, await top.pull.branch());
  const files = await Promise.all(["ground", "scaffold", "walls", "roof"].map((path) => repo.file(path)));
  expect(files).toEqual(["ground\n", undefined, "painted\n", "roof\n"]);
  for (const { issue } of [bottom, middle, top]) expect(await fetchState(issue)).toBe("closed");
});

test("a child follows a new commit, a rebase and a merge commit, and its merge into a parent closes no issue", async ({
  newRepo,
}) => {
  const repo = await newRepo({ delete_branch_on_merge: true });
  const first = await openPull(repo, "first");
  const second = await openPull(repo, "second", { base: "first" });
  const third = await openPull(repo, "third", { base: "second" });
  const { issue, pull } = await stackOn(repo, third, "Reword the third", "echo reworded > third");
  async function standsOn(base, file) {
    await expect.poll(() => pull.file(file), { interval: 250 }).toBe("");
    await expect.poll(pull.get, { interval: 250 }).toMatchObject({ state: "open", base: { ref: base } });
    expect(await pull.files()).toEqual(["third"]);
    expect(await pull.file("third")).toBe("reworded\n");
    await repo.testbed.idle();
  }

  await third.push({ "on-third": "" });
  await standsOn("third", "on-third");

  // GitHub deletes this parent's branch at once, before Coppice can restack.
  await repo.push({ "on-second": "" }, { to: "second" });
  await third.merge("rebase");
  await standsOn("second", "on-second");

  await repo.as().rest.repos.update({ ...repo.at, delete_branch_on_merge: false });
  await repo.push({ "on-first": "" }, { to: "first" });
  await second.merge("merge");
  await standsOn("first", "on-first");

  await pull.merge();
  expect(await issue.reply()).toContain(`#${pull.number} was merged into #${first.number}`);
  await gone(repo, await pull.branch());
  expect(await fetchState(issue)).toBe("open");
  expect(Object.keys(await repo.branches())).toEqual(["first", "main", "second"]);
});

test("a child gets the CI of its new base, even with nothing to merge, from an App without `workflows`", async ({
  newRepo,
}) => {
  const ci = (name) => ({
    ".github/workflows/ci.yml": `name: ${name}\non: { pull_request: { branches: [main] } }\njobs: { test: {} }\n`,
  });
  const repo = await newRepo({ files: ci("Old") });
  const { github } = repo.testbed;
  useReleasedApp(github);
  const listRuns = async (pull) => github.listRuns(repo.name, await pull.head()).map(({ event }) => event);
  const [first, second] = [await openPull(repo, "first"), await openPull(repo, "second")];
  const [one, other] = await Promise.all([
    stackOn(repo, first, "Build on the first", "touch one"),
    stackOn(repo, second, "Build on the second", "touch other"),
  ]);
  expect([await listRuns(one.pull), await listRuns(other.pull)]).toEqual([[], []]);

  // The parent is merged by a fast-forward, so the child has all of the base already.
  await repo.git("push", "origin", `${await first.head()}:refs/heads/main`);
  await expect.poll(() => listRuns(one.pull), { interval: 250 }).toEqual(["pull_request"]);
  expect((await one.pull.commits()).at(-1).commit.message).toContain("Run CI against main");

  await repo.push(ci("New"));
  await second.merge("squash");
  await expect.poll(() => listRuns(other.pull), { interval: 250 }).toEqual(["pull_request"]);
  expect(await other.pull.files()).toEqual(["other"]);
});
