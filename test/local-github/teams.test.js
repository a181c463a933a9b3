import { expect } from "vitest";
import { test } from "./fixtures.js";

const VAULT = "/repos/acme/vault";

test("a team gives its members a role, and an App needs `members` to see it or ask it for a review", async ({
  as,
  shop,
}) => {
  const vault = await as.maintainer("POST /orgs/acme/repos", { name: "vault", private: true });
  for (const name of ["Back End", "Sales"]) await as.maintainer("POST /orgs/acme/teams", { name });
  await as.maintainer("PUT /orgs/acme/teams/back-end/memberships/stranger");
  expect(await as.stranger.status(`GET ${VAULT}`)).toBe(404);
  await as.maintainer(`PUT /orgs/acme/teams/back-end${VAULT}`, { permission: "push" });
  await shop.commit({ "new.txt": "" });
  await shop.git("push", shop.remote(as.stranger, vault.clone_url), "HEAD~:refs/heads/trunk", "HEAD:topic");

  const { id } = await as.app(`GET ${VAULT}/installation`);
  const mint = async (body) =>
    as.token((await as.app(`POST /app/installations/${id}/access_tokens`, body)).token);
  const [full, narrow] = [await mint(), await mint({ permissions: { pull_requests: "write" } })];
  expect((await full(`GET ${VAULT}/collaborators/stranger/permission`)).permission).toBe("write");
  await full(`POST ${VAULT}/pulls`, { title: "Topic", head: "topic", base: "trunk" });
  const ask = (client, body) => client(`POST ${VAULT}/pulls/1/requested_reviewers`, body);

  await expect(ask(narrow, { team_reviewers: ["back-end"] })).rejects.toThrow(
    /422 .*Could not resolve to a node/,
  );
  const refused = await narrow.call("GET /orgs/acme/teams/back-end");
  expect([refused.status, refused.headers.get("X-Accepted-GitHub-Permissions")]).toEqual([
    403,
    "members=read",
  ]);
  const both = { reviewers: ["triager"], team_reviewers: ["sales"] };
  await expect(ask(full, both)).rejects.toThrow(/422 .*only be requested from collaborators/);
  expect(await ask(full, { reviewers: ["stranger", "nobody"], team_reviewers: ["back-end"] })).toMatchObject({
    requested_reviewers: [{ login: "stranger" }],
    requested_teams: [{ slug: "back-end" }],
  });
  expect((await full("GET /orgs/acme/teams/back-end")).members_count).toBe(1);
});

test("a person's account has no `members`, a refusal names the permission, and no App can be assigned", async ({
  as,
}) => {
  expect((await as.app("GET /app")).permissions.members).toBe("read");
  expect((await as.app("GET installation")).permissions).not.toHaveProperty("members");
  const reader = await as.mint({ permissions: { issues: "read" } });
  const { status, headers } = await reader.call("POST issues", { title: "No" });
  expect([status, headers.get("X-Accepted-GitHub-Permissions")]).toEqual([403, "issues=write"]);

  await as.maintainer("POST issues", { title: "One" });
  const { assignees } = await as.maintainer("POST issues/1/assignees", {
    assignees: ["coppice[bot]", "triager"],
  });
  expect(assignees).toMatchObject([{ login: "triager" }]);
});

test("Copilot has one login in the list of reviews, and another everywhere else", async ({
  github,
  as,
  shop,
}) => {
  const copilot = as.token(github.enableCopilot("maintainer"));
  await shop.propose("more", { "new.txt": "one\n" });
  const comments = [{ path: "new.txt", line: 1, body: "Why?" }];
  await copilot("POST pulls/1/reviews", { event: "COMMENT", comments });
  const { sender, review } = github.deliveries.find(({ event }) => event === "pull_request_review").payload;
  const [[listed], [comment]] = [
    await as.coppice("GET pulls/1/reviews"),
    await as.coppice("GET pulls/1/comments"),
  ];
  expect([sender, review.user, comment.user, listed.user]).toMatchObject(
    ["Copilot", "Copilot", "Copilot", "copilot-pull-request-reviewer[bot]"].map((login) => ({
      login,
      type: "Bot",
      id: sender.id,
    })),
  );
});
