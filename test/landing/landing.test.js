import { expect } from "vitest";
import { test, standaloneTest } from "../support/fixtures.js";
import { interceptMerge, isMerged, land, listMergeRequests, passCi, protect } from "../together/landings.js";
import { addLabel } from "../together/batches.js";
import { doubtsMerge } from "./merge-lag.js";
import { openPull } from "../together/pulls.js";

const approve = (pull) => pull.review({ event: "APPROVE", as: "triager" });

async function joinBatch(repo, ...pulls) {
  for (const pull of pulls) await addLabel(repo, pull);
}

test("/land merges a PR with what it is stacked on, and a merge that is answered with 502 counts once", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { land: { method: "rebase" } } });
  const parent = await openPull(repo, "parent");
  const child = await openPull(repo, "child", { base: "parent" });
  const grandchild = await openPull(repo, "grandchild", { base: "child" });
  interceptMerge(repo, parent, async (next) => {
    await next();
    return new Response("Bad Gateway", { status: 502 });
  });

  expect(await child.ask("/land")).toContain("Landing #1 and #2 on `main`");
  expect(await child.reply()).toMatch(`Landed #1 and #2. \`main\` is at ${await repo.tip()}`);
  expect(listMergeRequests(repo)).toEqual(["1 rebase 502", "2 rebase 202"]);
  expect([await repo.file("parent"), await repo.file("child")]).toEqual(["parent\n", "child\n"]);
  expect(await grandchild.get()).toMatchObject({ state: "open", merged: false });
});

test("/land verifies exactly its set, and /land all leaves out what fails or overlaps", async ({
  newRepo,
}) => {
  const verify =
    "if test -e broken || { test -e b && ! test -e a; }; then echo something is amiss; exit 1; fi";
  const list = (first, last) => ({ list: `${first}\n2\n3\n4\n5\n${last}\n` });
  const repo = await newRepo({ config: { verify, together: {} }, files: list(1, 6) });
  const a = await openPull(repo, "a", { files: { a: "", ...list("one", 6) } });
  const b = await openPull(repo, "b", { files: { b: "", ...list(1, "six") } });
  const broken = await openPull(repo, "broken");
  expect(await a.ask("/land all")).toContain("No PR for `main` has passed together with the others.");
  await joinBatch(repo, a, b, broken);
  await b.shows("Tests pass when merged");

  expect(await land(b)).toMatch(/#2 fails the checks on `main`:[^]*something is amiss[^]*Nothing was merged/);
  const c = await openPull(repo, "c", { files: { list: list(1, 6).list.replace("3", "three") } });
  await joinBatch(repo, c);
  await c.shows("Tests pass when merged");
  expect(await a.ask("/land all")).toMatch(
    /^Landing #1 on[^]*#2 and #4 change the same files as others\. If that is meant, type `\/land all --overlap`\.\s+- `list`: #1, #2 and #4\s+Left out, because they.*#3/,
  );
  expect(await a.reply()).toContain("Landed #1.");

  expect(await land(b, "/land all --overlap")).toMatch(/Landed #2 and #4\. .* passes its checks\./);
  expect(listMergeRequests(repo)).toEqual(["1 merge 202", "2 merge 202", "4 merge 202"]);
  expect(await repo.file("list")).toBe(list("one", "six").list.replace("3", "three"));
  expect(await broken.get()).toMatchObject({ state: "open", merged: false });
});

test("/land all as one squashed integration PR settles the thread and closes its issue", async ({
  newRepo,
}) => {
  const config = { together: {}, land: { as: "integration" } };
  const repo = await newRepo({ config, allow_merge_commit: false });
  await protect(repo, { checks: ["coppice / together"] });
  const before = await repo.tip();
  const { issue, pull } = await repo.openAgentPull("Add one", "touch one");
  const persons = await openPull(repo, "two", { base: await pull.branch() });
  await joinBatch(repo, persons);

  expect(await persons.ask("/land all")).toContain("Landing #2 and #3 on `main`, as one integration PR");
  expect(await persons.reply()).toContain("Landed #2 and #3.");
  await pull.shows("Its pull request was merged as part of #4.");
  expect(await pull.comments()).toEqual([]);
  expect(JSON.stringify(await persons.comments())).toContain("This was landed as part of #4.");
  expect(listMergeRequests(repo)).toEqual(["4 squash 202"]);
  const { data: commit } = await repo.as().rest.repos.getCommit({ ...repo.at, ref: "main" });
  expect(commit.parents.map(({ sha }) => sha)).toEqual([before]);
  expect(commit.files.map(({ filename }) => filename)).toEqual(["one", "two"]);

  await issue.reaches("settled");
  await expect
    .poll(async () => Object.keys(await repo.branches()), { interval: 250 })
    .toEqual(["main", "two"]);
  const { data: open } = await repo.as().rest.issues.listForRepo({ ...repo.at, state: "open" });
  expect(open).toEqual([]);
});

test("a PR that waits lets others pass and outlasts a push to the base, but not /land stop or a change to itself", async ({
  repo,
}) => {
  await protect(repo);
  const [pull, other] = [await openPull(repo, "one"), await openPull(repo, "two")];
  const waits = async () => expect(await land(pull)).toContain("waits for the required check `ci` on #1");

  await waits();
  await repo.push({ hotfix: "" });
  await passCi(repo, other);
  expect(await other.ask("/land")).toContain("This is number 2 in the queue, after #1.");
  expect(await other.reply()).toContain("Landed #2.");
  await other.comment("/land stop");
  expect(await pull.reply()).toMatch(/has stopped\. maintainer stopped it\.\s+Nothing was merged/);
  expect(await other.ask("/land stop")).toBe("Nothing is in the landing queue of `main`.");

  await waits();
  await pull.push({ unseen: "" });
  expect(await pull.reply()).toMatch(/has stopped\. #1 was pushed to[^]*Nothing was merged/);

  await repo.push({ release: "" }, { to: "release", from: "main" });
  await waits();
  await repo.as().rest.pulls.update({ ...repo.at, pull_number: pull.number, base: "release" });
  await passCi(repo, pull);
  expect(await pull.reply()).toMatch(/has stopped\. #1 was .*pointed at another branch/);
  expect(await pull.get()).toMatchObject({ merged: false, base: { ref: "release" } });
  expect(listMergeRequests(repo)).toEqual(["2 merge 202"]);
});

standaloneTest(
  "a landing names the missing check and review, and outlasts a restart",
  async ({ newTestbed }) => {
    const testbed = await newTestbed();
    const coppice = await testbed.start();
    const repo = await testbed.repository({ config: { together: {} } });
    await protect(repo, { checks: ["ci", "coppice / together"], reviews: 1 });
    const pull = await openPull(repo, "one");
    expect(await land(pull)).toContain(
      "waits for the required check `ci` on #1 and an approving review of #1.",
    );

    await coppice.stop();
    await passCi(repo, pull);
    await testbed.github.idle();
    await testbed.start();
    expect(await isMerged(pull)).toBe(false);
    await approve(pull);
    expect(await pull.reply()).toContain("Landed #1.");
    expect((await pull.check("together")).conclusion).toBe("success");
    expect(listMergeRequests(repo)).toEqual(["1 merge 202"]);
  },
);

test("where branches must be up to date, a thread's is updated, and a person is asked to", async ({
  repo,
}) => {
  await protect(repo, { strict: true });
  const { pull } = await repo.openAgentPull();
  const persons = await openPull(repo, "persons");
  await repo.push({ news: "" });
  await passCi(repo, pull);

  expect(await land(pull)).toContain("waits for the required check `ci` on #2");
  expect(await pull.file("news")).toBe("");
  await passCi(repo, pull);
  expect(await pull.reply()).toContain("Landed #2.");

  const head = await persons.head();
  await passCi(repo, persons);
  expect(await land(persons)).toContain("waits for #3 to be brought up to date");
  expect(await persons.get()).toMatchObject({ merged: false, head: { sha: head } });
  expect(await persons.ask("/land stop")).toContain("Nothing was merged");
});

test("a push that slips in before a merge has the rest verified again, and the base too", async ({
  repo,
}) => {
  const verify = "if test -e surprise -a -e child; then echo they do not mix; exit 1; fi";
  await repo.push({ ".github/coppice.yml": `verify: ${verify}\ntogether: { enabled: false }\n` });
  const parent = await openPull(repo, "parent");
  const child = await openPull(repo, "child", { base: "parent" });
  interceptMerge(repo, parent, async (next) => {
    await repo.push({ surprise: "" });
    return next();
  });

  const said = await land(child);
  expect(said).toContain(`Landed #1. \`main\` is at ${await repo.tip()}, and passes its checks.`);
  expect(said).toMatch(/Not merged: #2\. #2 fails the checks on `main`:[^]*they do not mix/);
  expect([await isMerged(parent), await isMerged(child)]).toEqual([true, false]);
});

test("a merge queue is handed a stack from the bottom up, and a PR that it drops stops the landing", async ({
  repo,
  testbed,
}) => {
  const parent = await openPull(repo, "parent");
  const child = await openPull(repo, "child", { base: "parent" });
  const dropped = await openPull(repo, "dropped");
  await repo.as().rest.repos.createRepoRuleset({
    ...repo.at,
    name: "Queue",
    enforcement: "active",
    conditions: { ref_name: { include: ["~DEFAULT_BRANCH"], exclude: [] } },
    rules: [{ type: "merge_queue" }],
  });

  expect(await land(child)).toContain("waits for the merge queue, which now has #1.");
  expect(await isMerged(parent)).toBe(false);
  // It leaves the queue by its merge, and still reads as open.
  const endLag = testbed.github.prolongMergeLag(repo.name);
  testbed.github.advanceMergeQueue(repo.name);
  await doubtsMerge(repo);
  endLag();
  expect(await child.reply()).toContain("waits for the merge queue, which now has #2.");
  testbed.github.advanceMergeQueue(repo.name);
  expect(await child.reply()).toMatch(/Landed #1 and #2\. .* passes its checks\./);
  expect(await repo.file("child")).toBe("child\n");

  expect(await land(dropped)).toContain("which now has #3.");
  const dequeue = "mutation ($id: ID!) { dequeuePullRequest(input: { id: $id }) { mergeQueueEntry { id } } }";
  await repo.as().graphql(dequeue, { id: (await dropped.get()).node_id });
  const said = await dropped.reply();
  expect(said).toContain("#3 left the merge queue unmerged.");
  expect(said).not.toContain("may still be in");
  expect(listMergeRequests(repo)).toEqual([]);
});

test("/land refuses a draft, extra words, and what cannot be verified", async ({ repo }) => {
  const draft = await openPull(repo, "draft", { draft: true });
  const onDraft = await openPull(repo, "above", { base: "draft" });
  const ready = await openPull(repo, "ready");

  expect(await onDraft.ask("/land")).toContain(`#${draft.number} is a draft.`);
  expect(await ready.ask("/land after the release")).toContain("Type `/land`, `/land all` or `/land stop`");
  expect(await ready.ask("/land all")).toContain("Testing PRs together is turned off here.");
  expect(await ready.ask("/land", { as: "triager" })).toContain("write access");
  await repo.push({ ".github/coppice.yml": "verify: none\n" });
  expect(await ready.ask("/land")).toMatch(/lands only what it has verified[^]*`verify: none`/);
  expect(listMergeRequests(repo)).toEqual([]);
});
