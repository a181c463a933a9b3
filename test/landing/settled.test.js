// Conflicts that need no agent, and approvals, from end to end.
import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { addLabel } from "../together/batches.js";
import { addRuleset, isMerged, land, listMergeRequests, passCi, protect } from "../together/landings.js";
import { openPull } from "../together/pulls.js";

const files = { "CHANGELOG.md": "# Changes\n\n- first\n" };
const log = (...lines) => `${files["CHANGELOG.md"]}${lines.map((line) => `- ${line}\n`).join("")}`;
const addLine = (repo, name) =>
  repo.openAgentPull(`Add ${name}`, `touch ${name}; echo '- ${name}' >> CHANGELOG.md`);
const approve = (pull) => pull.review({ event: "APPROVE" });
const countRuns = (repo) => repo.turns().length;

test("approved PRs that share a changelog land by themselves, with no agent and no comment", async ({
  newRepo,
}) => {
  const repo = await newRepo({ files, config: { land: { auto: "approved", method: "squash" } } });
  const all = [await addLine(repo, "a"), await addLine(repo, "b"), await addLine(repo, "c")];
  const [a, b, c] = all.map(({ pull }) => pull);
  const stale = await c.head();
  await c.push({ more: "" });
  await c.review({ event: "APPROVE", commit_id: stale });
  await c.review({ event: "APPROVE", as: "stranger" });

  await approve(a);
  await all[0].issue.reaches("settled");
  await approve(b);
  expect(await all[1].issue.reaches("settled")).toContain("`CHANGELOG.md` (both additions kept)");
  expect(await isMerged(c)).toBe(false);
  await approve(c);
  await all[2].issue.reaches("settled");

  expect(await repo.file("CHANGELOG.md")).toBe(log("a", "b", "c"));
  expect(countRuns(repo)).toBe(3);
  await expect.poll(async () => Object.keys(await repo.branches())).toEqual(["main"]);
});

test("a settled head gets the checks that the base requires, and its own verdict if it stays", async ({
  newRepo,
}) => {
  const repo = await newRepo({ files });
  await protect(repo, { checks: ["ci", "coppice / agent"] });
  const { pull } = await addLine(repo, "a");
  await passCi(repo, pull);
  await repo.push({ "CHANGELOG.md": log("news") });

  expect(await land(pull)).toContain("waits for the required check `ci` on #2");
  expect(await pull.file("CHANGELOG.md")).toBe(log("news", "a"));
  expect((await pull.check()).conclusion).toBe("success");
  await passCi(repo, pull);
  expect(await pull.reply()).toMatch(/Landed #2\.[^]*settled with no agent: `CHANGELOG.md`/);
  expect(countRuns(repo)).toBe(1);
});

test("where a push would void an approval or touch a person's branch, one integration PR lands them", async ({
  newRepo,
}) => {
  const repo = await newRepo({ files, config: { together: {} } });
  await repo.as().rest.repos.addCollaborator({ ...repo.at, username: "triager", permission: "push" });
  const persons = await openPull(repo, "p", { files: { "CHANGELOG.md": log("p") } });
  const { issue, pull } = await addLine(repo, "a");
  await addLabel(repo, persons);
  const reviews = {
    required_approving_review_count: 1,
    dismiss_stale_reviews_on_push: true,
    require_code_owner_review: false,
    require_last_push_approval: false,
    required_review_thread_resolution: false,
  };
  const bypass_actors = [{ actor_type: "RepositoryRole", actor_id: 5 }];
  await addRuleset(repo, "~DEFAULT_BRANCH", [["pull_request", reviews]], { bypass_actors });
  for (const one of [persons, pull]) await one.review({ event: "APPROVE", as: "triager" });
  const heads = [await persons.head(), await pull.head()];

  expect(await land(pull, "/land all")).toContain("waits for an approving review of #4");
  const integration = repo.pull(4);
  expect((await integration.get()).body).toContain("settled with no agent: `CHANGELOG.md`");
  // A push that does not touch it costs the integration PR nothing.
  await repo.push({ news: "" });
  await approve(integration);
  expect(await pull.reply()).toMatch(/Landed #1 and #3\.[^]*settled with no agent: `CHANGELOG.md`/);
  expect(await repo.file("CHANGELOG.md")).toBe(log("p", "a"));
  expect([await persons.head(), await pull.head()]).toEqual(heads);
  expect(listMergeRequests(repo)).toEqual(["4 merge 202"]);
  await issue.reaches("settled");
});

test("a settled tree that fails the checks does not land, and goes to the agent", async ({ newRepo }) => {
  const verify = 'test "$(grep -c ^- CHANGELOG.md)" -lt 3 || { echo too long; exit 1; }';
  const config = { verify, together: {}, land: { auto: "approved" } };
  // Repairs are off at first, so that the queue meets the failure before the batch repairs it.
  const repo = await newRepo({ files, config: { ...config, autofix: { together: false } } });
  const { issue, pull } = await addLine(repo, "a");
  await repo.push({ "CHANGELOG.md": log("news") });

  await approve(pull);
  expect(await pull.reply()).toMatch(/left the landing queue[^]*too long/);
  await repo.push({ ".github/coppice.yml": JSON.stringify(config) });
  const fix = await issue.turn();
  expect(fix.prompt).toMatch(/`CHANGELOG.md` \(both additions kept\)[^]*too long/);
  expect(await fix.sh("cat CHANGELOG.md")).toBe(log("news", "a").trimEnd());
  expect(await repo.file("CHANGELOG.md")).toBe(log("news"));
  await fix.does("sed -i /first/d CHANGELOG.md");
  await expect.poll(() => pull.file("CHANGELOG.md")).toBe("# Changes\n\n- news\n- a\n");
});
