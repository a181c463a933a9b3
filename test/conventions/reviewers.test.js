import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { useReleasedApp } from "../support/released-app.js";
import { expectIdleInState } from "../support/reviewer.js";
import { land } from "../together/landings.js";

/** A repository of an organisation, and a team of a new name that may write to it. */
async function newTeamRepo({ testbed, newRepo }, team, reviewers) {
  const repo = await newRepo({ org: "acme", private: true, config: { "pull-requests": { reviewers } } });
  const { teams } = testbed.as().rest;
  await teams.create({ org: "acme", name: team });
  const at = { ...repo.at, org: "acme", team_slug: team };
  await teams.addOrUpdateRepoPermissionsInOrg({ ...at, permission: "push" });
  await teams.addOrUpdateMembershipForUserInOrg({ org: "acme", team_slug: team, username: "stranger" });
  return repo;
}

test("each bad reviewer is explained, once, and costs the others nothing", async ({ testbed, newRepo }) => {
  await testbed.as().rest.teams.create({ org: "acme", name: "sales" });
  const reviewers = ["acme/sales", "@Acme/Backend", "acme/typo", "other/backend", "triager", "nobody"];
  const repo = await newTeamRepo({ testbed, newRepo }, "backend", reviewers);
  const asked = { requested_reviewers: [{ login: "triager" }], requested_teams: [{ slug: "backend" }] };

  const { pull } = await repo.openAgentPull();
  expect((await pull.reply()).split("\n").filter((line) => line.startsWith("- "))).toEqual([
    expect.stringContaining("`nobody`: GitHub has no such account"),
    expect.stringContaining("`acme/sales`: It has no access to this repository"),
    expect.stringContaining("`acme/typo`: There is no such team"),
    expect.stringContaining("`other/backend`: Only teams of the organisation that owns"),
  ]);
  expect(await pull.get()).toMatchObject(asked);

  const next = await repo.openAgentPull("Add a farewell", "echo bye > farewell.txt");
  await expectIdleInState(repo, next.pull);
  expect(await next.pull.get()).toMatchObject(asked);
});

test("an App with the permissions of the first release goes from a team member's label to a landing", async ({
  testbed,
  newRepo,
}) => {
  useReleasedApp(testbed.github);
  const repo = await newTeamRepo({ testbed, newRepo }, "frontend", ["acme/frontend", "triager"]);
  const issue = await repo.openIssue("Add a greeting");
  await issue.label("agent", { as: "stranger" });
  await (await issue.turn()).does("echo hello > greeting.txt");
  const pull = await issue.pull();
  expect(await pull.reply()).toMatch(/`acme\/frontend`: The App may not see teams.*`Members: read`/);
  expect(await pull.get()).toMatchObject({
    requested_reviewers: [{ login: "triager" }],
    requested_teams: [],
  });

  await pull.reaches("in-review");
  expect(await land(pull)).toContain("Landed #2.");
  await issue.reaches("settled");
  expect(await repo.file("greeting.txt")).toBe("hello\n");
});
