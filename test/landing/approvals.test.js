// Approvals of stacked PRs, from end to end.
import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { isMerged, readQueue } from "../together/landings.js";
import { openPull, stackOn } from "../together/pulls.js";

const approve = (pull, as) => pull.review({ event: "APPROVE", as });

test("a stack on one changelog lands, if its top is approved just as its bottom merges", async ({
  newRepo,
}) => {
  const config = { land: { auto: "approved", method: "squash" } };
  const repo = await newRepo({ files: { "CHANGELOG.md": "- first\n" }, config });
  const bottom = await repo.openAgentPull("Add a", "touch a; echo '- a' >> CHANGELOG.md");
  const middle = await stackOn(repo, bottom.pull, "Add b", "touch b; echo '- b' >> CHANGELOG.md");
  const top = await stackOn(repo, middle.pull, "Add c", "touch c; echo '- c' >> CHANGELOG.md");
  await repo.push({ "CHANGELOG.md": "- first\n- news\n" });

  await approve(middle.pull);
  await approve(bottom.pull);
  await expect.poll(() => isMerged(middle.pull), { interval: 20 }).toBe(true);
  await approve(top.pull);
  await top.issue.reaches("settled");
  expect(await repo.file("CHANGELOG.md")).toBe("- first\n- news\n- a\n- b\n- c\n");
  expect(repo.turns()).toHaveLength(3);
});

test("an approved PR does not take along what was merged into the branch below it", async ({ newRepo }) => {
  const repo = await newRepo({ config: { land: { auto: "approved" } } });
  await repo.as().rest.repos.addCollaborator({ ...repo.at, username: "triager", permission: "push" });
  await openPull(repo, "a");
  const b = await openPull(repo, "b", { base: "a" });
  const c = await openPull(repo, "c", { base: "b" });
  const tip = await repo.tip();
  const readEntry = async () => (await readQueue(repo))?.entries[0];
  await approve(c, "triager");
  await expect.poll(readEntry).toMatchObject({ state: { is: "waiting" } });

  await repo.as().rest.pulls.merge({ ...repo.at, pull_number: b.number });
  const mergedAt = Date.now();
  await approve(c, "triager");
  expect(await c.reply()).toContain("#3 is based on `b`, whose PR #2 is no longer open");
  await expect.poll(async () => (await readEntry())?.lookedAt ?? Infinity).toBeGreaterThan(mergedAt);
  expect(await readEntry()).toMatchObject({ state: { is: "waiting" }, needs: [2] });
  expect(await repo.tip()).toBe(tip);
  expect(await c.ask("/land stop")).toContain("Took the approved #3 out");
});
