import { expect } from "vitest";
import { api } from "../../demo/github/server/api.ts";
import { findApiMismatches } from "../support/openapi.js";
import { register, signIn } from "./browser.js";
import { attemptIds, test } from "./fixtures.js";

const formatRoute = ({ method, path }) => `${method} ${path}`;
const isEndpoint = ({ method, path }) => method !== "ALL" && !path.startsWith("/repositories/");

function findRoute({ method, path }) {
  const [matches] = api.router.match(method, path);
  return matches.map(([[, route]]) => route).find(isEndpoint);
}

// A new route fails this test until it is called here, and so held to GitHub's description.
test("every route answers as GitHub's description says", async ({ github, as, shop }) => {
  const { head } = await shop.propose("eggs", { "eggs.txt": "6\n" });
  const { sha } = head;
  const body = "Text";
  const inline = { path: "eggs.txt", line: 1, body };
  await as.maintainer("POST issues", { title: "One", labels: ["bug"] });
  const part = await as.maintainer("POST issues", { title: "Part" });
  const comment = await as.coppice("POST issues/2/comments", { body });
  const review = await as.maintainer("POST pulls/1/reviews", { event: "APPROVE", comments: [inline] });
  const remark = await as.maintainer("POST pulls/1/comments", { ...inline, commit_id: sha });
  const run = await as.coppice("POST check-runs", { name: "ci", head_sha: sha });
  const job = await as.actions("POST check-runs", { name: "build", head_sha: sha });
  github.setJobLog(job.id, "Built");
  const unprotected = { enforce_admins: null, required_pull_request_reviews: null, restrictions: null };

  const writes = {
    PATCH: { delete_branch_on_merge: false },
    "PUT collaborators/stranger": { permission: "push" },
    "PUT contents/a.txt": { message: "Add", content: "YQ==" },
    "PUT branches/trunk/protection": {
      ...unprotected,
      required_status_checks: { strict: false, contexts: [] },
    },
    "POST rulesets": {
      name: "Queue",
      enforcement: "active",
      conditions: { ref_name: { include: ["refs/heads/release"] } },
      rules: [{ type: "merge_queue" }],
    },
    "POST git/refs": { ref: "refs/heads/spare", sha },
    "POST branches/spare/rename": { new_name: "extra" },
    "POST labels": { name: "agent" },
    "POST issues/2/labels": { labels: ["agent"] },
    "PUT issues/2/labels": { labels: ["agent", "bug"] },
    "POST issues/2/sub_issues": { sub_issue_id: part.id },
    "POST issues/2/dependencies/blocked_by": { issue_id: part.id },
    "POST issues/2/assignees": { assignees: ["maintainer"] },
    "POST pulls/1/requested_reviewers": { reviewers: ["stranger"] },
    "PATCH issues/2": { title: "Two" },
    "PATCH pulls/1": { title: "Eggs" },
    [`PATCH issues/comments/${comment.id}`]: { body: "Other" },
    [`POST issues/comments/${comment.id}/reactions`]: { content: "eyes" },
    [`POST pulls/1/comments/${remark.id}/replies`]: { body },
    [`POST statuses/${sha}`]: { state: "success" },
    "POST /markdown": { text: `![](${github.apiUrl}/a.png)` },
    "POST /graphql": { query: `{ repository(owner: "maintainer", name: "shop") { __typename } }` },
  };
  for (const [route, request] of Object.entries(writes)) await as.maintainer(route, request);
  await as.coppice(`PATCH check-runs/${run.id}`, { conclusion: "success" });
  await as.stranger("POST forks");
  await as.stranger("GET /user");
  await as.app("GET /app");
  await as.app("GET installation");
  await as.app("GET /app/hook/config");
  await github.idle();
  const [attempt] = await attemptIds(github, as.app);
  await as.app(`GET /app/hook/deliveries/${attempt}`);
  await as.app(`POST /app/hook/deliveries/${attempt}/attempts`);

  const reads = `/repos/maintainer/shop /installation/repositories /users/stranger collaborators/stranger/permission
    contents contents/a.txt branches branches/trunk rules/branches/trunk git/ref/heads/eggs git/matching-refs/heads
    commits commits/${sha} commits/${sha}/status commits/${sha}/check-runs check-runs/${run.id} check-runs/${run.id}/annotations
    compare/trunk...eggs
    labels labels/bug issues issues/2 issues/2/labels issues/2/comments issues/comments/${comment.id}
    issues/2/sub_issues issues/2/dependencies/blocked_by issues/events issues/2/events issues/comments pulls/comments
    issues/comments/${comment.id}/reactions pulls pulls/1 pulls/1/files pulls/1/commits pulls/1/comments
    pulls/1/reviews pulls/1/reviews/${review.id} pulls/1/reviews/${review.id}/comments actions/jobs/${job.id}/logs
    commits/${sha}/check-suites activity actions/runs?head_sha=${sha}`;
  for (const path of reads.split(/\s+/)) await as.coppice(`GET ${path}`);
  for (const path of ["git/refs/heads/extra", "issues/2/labels/bug", `issues/comments/${comment.id}`]) {
    await as.coppice(`DELETE ${path}`);
  }
  await as.coppice(`DELETE issues/2/dependencies/blocked_by/${part.id}`);
  await as.maintainer(`PUT issues/${part.number}/lock`);
  await as.maintainer(`PUT pulls/1/reviews/${review.id}/dismissals`, { message: "Too soon" });
  await as.maintainer(`DELETE pulls/comments/${remark.id}`);
  const startReview = async () => (await as.coppice("POST pulls/1/reviews", { body })).id;
  await as.coppice(`DELETE pulls/1/reviews/${await startReview()}`);
  await as.coppice(`POST pulls/1/reviews/${await startReview()}/events`, { event: "COMMENT" });
  await as.coppice("PUT pulls/1/merge");
  const { id: ruleset } = await as.maintainer("POST rulesets", { ...writes["POST rulesets"], name: "Spare" });
  await as.coppice(`GET rulesets/${ruleset}`);
  await as.maintainer(`DELETE rulesets/${ruleset}`);

  const layers = [];
  for (const [index, name] of ["a", "b", "c"].entries())
    layers.push((await shop.propose(name, { [name]: "" }, { base: ["trunk", "a", "b"][index] })).number);
  const stack = await as.maintainer("POST stacks", { pull_requests: layers.slice(0, 2) });
  await as.maintainer(`POST stacks/${stack.number}/add`, { pull_requests: layers.slice(2) });
  await as.coppice("GET stacks");
  await as.coppice(`GET stacks/${stack.number}`);
  await as.maintainer(`POST stacks/${stack.number}/unstack`);
  const { details } = await as.coppice(`PUT pulls/${layers[0]}/merge-async`, {});
  await as.coppice(`GET pulls/${layers[0]}/merge-async/${details.uuid}`);

  const { id } = await as.app("GET installation");
  const person = await signIn(github, "maintainer");
  await person("GET /user/installations");
  await person(`GET /user/installations/${id}/repositories`);
  await as.maintainer("DELETE collaborators/stranger");
  await as.maintainer("POST /orgs/acme/repos", { name: "tools" });
  await as.maintainer("POST /orgs/acme/teams", { name: "core" });
  await as.maintainer("GET /orgs/acme/teams/core");
  await as.maintainer("PUT /orgs/acme/teams/core/memberships/stranger", {});
  await as.maintainer("PUT /orgs/acme/teams/core/repos/acme/tools", {});
  await as.maintainer("POST transfer", { new_owner: "acme" });
  await as.maintainer("DELETE /repos/acme/shop");
  await as.app(`GET /app/installations/${id}`);
  await as.app(`PUT /app/installations/${id}/suspended`);
  await as.app(`DELETE /app/installations/${id}/suspended`);
  await as.app(`DELETE /app/installations/${id}`);
  await register(github);

  const called = new Set(github.exchanges.map(findRoute).map(formatRoute));
  expect(called).toEqual(new Set(api.routes.filter(isEndpoint).map(formatRoute)));
  expect(findApiMismatches(github)).toEqual([]);
});
