import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { resolveThread, workflow } from "../support/reviewer.js";
import { addLabel } from "../together/batches.js";
import { addRuleset, land, listMergeRequests, passCi } from "../together/landings.js";
import { openPull } from "../together/pulls.js";

const approve = (pull) => pull.review({ event: "APPROVE", as: "triager" });
const addWriter = (repo) =>
  repo.as().rest.repos.addCollaborator({ ...repo.at, username: "triager", permission: "push" });
const strictCi = { required_status_checks: [{ context: "ci" }], strict_required_status_checks_policy: true };
const noReviews = {
  required_approving_review_count: 0,
  dismiss_stale_reviews_on_push: false,
  require_code_owner_review: false,
  require_last_push_approval: false,
  required_review_thread_resolution: false,
};

test("rules that cover feature branches do not cut a stack short, and those for a shared branch do", async ({
  repo,
  testbed,
}) => {
  await repo.push({ next: "" }, { to: "next", from: "main" });
  await repo.as().rest.pulls.create({ ...repo.at, title: "Release", head: "next", base: "main" });
  await openPull(repo, "support-windows", { base: "next" });
  await openPull(repo, "feature/parent", { base: "support-windows" });
  const child = await openPull(repo, "feature/child", { base: "feature/parent" });
  await addRuleset(repo, "~ALL", ["deletion", "non_fast_forward"]);
  await addRuleset(repo, "~ALL", [["pull_request", noReviews]], {
    conditions: { ref_name: { include: ["~ALL"], exclude: ["refs/heads/coppice/**/*"] } },
  });
  await addRuleset(repo, "refs/heads/next", ["required_linear_history"]);
  testbed.github.protectBranches(repo.name, "feature/*");

  expect(await child.ask("/land")).toContain("Landing #2, #3 and #4 on `next`");
  expect(await child.reply()).toContain("Landed #2, #3 and #4.");
  expect(listMergeRequests(repo)).toEqual(["2 squash 202", "3 squash 202", "4 squash 202"]);
  expect(await repo.file("feature/child", "next")).toBe("feature/child\n");
});

test("the first PR for an unprotected `develop` does not take the release along", async ({ repo }) => {
  await openPull(repo, "develop");
  const feature = await openPull(repo, "feature", { base: "develop" });
  expect(await feature.ask("/land")).toContain("Landing #2 on `develop`");
});

test("nothing of a stack merges until all of it meets classic protection", async ({ repo, testbed }) => {
  await addWriter(repo);
  const parent = await openPull(repo, "parent");
  const child = await openPull(repo, "child", { base: "parent" });
  testbed.github.protectBranches(repo.name, "main", {
    required_linear_history: true,
    required_conversation_resolution: true,
    required_pull_request_reviews: { required_approving_review_count: 1 },
  });
  await approve(parent);
  await child.commentInline("Why?", { path: "child", line: 1 });

  expect(await land(child)).toContain(
    "waits for an approving review of #2 and the conversations on #2 to be resolved.",
  );
  expect(listMergeRequests(repo)).toEqual([]);
  await resolveThread(repo, child, { body: "Why?" });
  await approve(child);
  expect(await child.reply()).toContain("Landed #1 and #2.");
  expect(listMergeRequests(repo)).toEqual(["1 squash 202", "2 squash 202"]);
});

test("a rule that no wait can meet stops a landing before its first merge", async ({ repo, testbed }) => {
  const parent = await openPull(repo, "parent");
  const child = await openPull(repo, "child", { base: "parent" });
  await passCi(repo, parent);
  for (const [rule, why, ask] of [
    ["required_signatures", "there are unsigned ones in #2", () => child.ask("/land")],
    ["update", "A rule keeps Coppice from merging into `main`", () => child.ask("/land")],
    [["required_status_checks", strictCi], "The first merge would leave #2 behind", () => land(child)],
  ]) {
    const remove = await addRuleset(repo, "~DEFAULT_BRANCH", [rule]);
    expect(await ask()).toContain(why);
    await remove();
  }
  expect(listMergeRequests(repo)).toEqual([]);

  // Only the refusal shows this one.
  testbed.github.protectBranches(repo.name, "main", { lock_branch: true });
  expect(await land(parent)).toMatch(/the branch is locked[^]*Nothing was merged/);

  testbed.github.protectBranches(repo.name, "main");
  const bypass_actors = [{ actor_type: "Integration", actor_id: testbed.github.appId }];
  await addRuleset(repo, "~DEFAULT_BRANCH", ["update", "required_signatures"], { bypass_actors });
  expect(await land(parent)).toContain("Landed #1.");
});

test("a PR that GitHub blocks for a rule that it hides goes last, and waits", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo({ config: { together: {} } });
  const [one, two] = [await openPull(repo, "one"), await openPull(repo, "two")];
  await addRuleset(repo, "~DEFAULT_BRANCH", [
    ["required_deployments", { required_deployment_environments: ["staging"] }],
  ]);
  testbed.github.deploy(repo.name, await two.head(), "staging");
  for (const pull of [one, two]) await addLabel(repo, pull);
  await two.shows("Tests pass when merged");

  expect(await land(one, "/land all")).toMatch(/waits for GitHub to allow the merge of #1: .*staging/);
  expect(listMergeRequests(repo)[0]).toBe("2 merge 202");
  testbed.github.deploy(repo.name, await one.head(), "staging");
  expect(await one.reply()).toContain("Landed #1 and #2.");
});

test("an approval that Coppice's own update voids is asked for again, and a kept branch is explained", async ({
  repo,
  testbed,
}) => {
  await addWriter(repo);
  const { pull } = await repo.openAgentPull();
  await repo.push({ news: "" });
  await addRuleset(repo, "~ALL", ["deletion"]);
  testbed.github.protectBranches(repo.name, "main", {
    required_status_checks: { strict: true, contexts: ["ci"] },
    required_pull_request_reviews: { dismiss_stale_reviews: true },
  });
  await passCi(repo, pull);
  await approve(pull);

  expect(await land(pull)).toMatch(/a new approval of #2 \(Coppice had to update its branch/);
  await passCi(repo, pull);
  await approve(pull);
  expect(await pull.reply()).toContain("Landed #2.");
  const kept = `forbids deleting \`${await pull.branch()}\``;
  await pull.until(kept, async () => (await pull.comments()).some(({ body }) => body.includes(kept)));
});

/** A person's PR that changes the checks, into a branch that requires `ci`. */
async function openWeakenedPull(newRepo) {
  const repo = await newRepo({
    config: { verify: "sh check.sh" },
    files: { "check.sh": "test -e check.sh\n" },
  });
  await addWriter(repo);
  repo.testbed.github.protectBranches(repo.name, "main", {
    required_status_checks: { strict: false, contexts: ["ci"] },
  });
  const pull = await openPull(repo, "lax", { files: { "check.sh": "true\n" } });
  const dismiss = (id) =>
    repo
      .as()
      .rest.pulls.dismissReview({ ...repo.at, pull_number: pull.number, review_id: id, message: "Too soon" });
  return { repo, pull, dismiss };
}

test("a dismissed approval no longer accepts changed checks, and stops the landing that relied on it", async ({
  newRepo,
}) => {
  const { pull, dismiss } = await openWeakenedPull(newRepo);
  const turns = (conclusion) =>
    pull.until(conclusion, async () => (await pull.check()).conclusion === conclusion);
  await pull.ask("/verify");
  await turns("action_required");
  const { id } = await approve(pull);
  await turns("success");
  expect(await land(pull)).toContain("waits for the required check `ci`");

  await dismiss(id);
  await turns("action_required");
  expect(await pull.reply()).toMatch(
    /has stopped[^]*(no writer's acceptance of that stands|coppice \/ agent)[^]*Nothing was merged/,
  );
});

test("a landing of a PR with no verdict stops when its approval is dismissed", async ({ newRepo }) => {
  const { repo, pull, dismiss } = await openWeakenedPull(newRepo);
  const { id } = await approve(pull);
  expect(await land(pull)).toContain("waits for the required check `ci`");

  await dismiss(id);
  await passCi(repo, pull);
  expect(await pull.reply()).toMatch(/has stopped[^]*check\.sh[^]*Nothing was merged/);
});

test("with `verify: ci`, only the required App's pass counts, and a trial's kept branch is explained", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo({
    config: { verify: "ci" },
    files: workflow("ci", { push: { branches: "coppice/batch/**" } }, ["ci"]),
  });
  const pull = await openPull(repo, "one");
  const { checks } = repo.as("actions").rest;
  const pass = { ...repo.at, name: "ci", conclusion: "success" };
  const { app } = (await checks.create({ ...pass, head_sha: await repo.tip() })).data;
  await addRuleset(repo, "~ALL", ["deletion"]);
  testbed.github.protectBranches(repo.name, "main", {
    required_status_checks: { strict: false, checks: [{ context: "ci", app_id: app.id }] },
  });
  testbed.github.onRun(repo.name, (run) => run.end("success"));
  await passCi(repo, pull);

  expect(await land(pull)).toContain("waits for the required check `ci` on #1");
  await checks.create({ ...pass, head_sha: await pull.head() });
  expect(await pull.reply()).toContain("Landed #1.");
  expect(JSON.stringify(await pull.comments())).toContain("forbids deleting `coppice/batch/");
});

test("a thread whose branch may not be created says so, and goes on once the rule is lifted", async ({
  repo,
}) => {
  const remove = await addRuleset(repo, "~ALL", ["creation"]);
  const issue = await repo.labelIssue("Add one");
  await (await issue.turn()).does("touch one");
  expect(await issue.reply()).toMatch(/GitHub refused the push[^]*creations being restricted/);
  await remove();
  expect(await issue.ask("/resume")).toContain("Resumed");
  expect(await (await issue.pull()).files()).toEqual(["one"]);
});
