// What the tests of landing share: branch rules, CI, and what Coppice asked GitHub to merge.
import { expect, onTestFinished } from "vitest";

export const isMerged = async (pull) => (await pull.get()).merged;

export async function protect(repo, { checks = ["ci"], strict = false, reviews, branch = "main" } = {}) {
  if (reviews)
    await repo.as().rest.repos.addCollaborator({ ...repo.at, username: "triager", permission: "push" });
  await repo.as().rest.repos.updateBranchProtection({
    ...repo.at,
    branch,
    required_status_checks: { strict, contexts: checks },
    required_pull_request_reviews: reviews ? { required_approving_review_count: reviews } : null,
    enforce_admins: false,
    restrictions: null,
  });
}

export async function passCi(repo, pull) {
  const check = { name: "ci", head_sha: await pull.head(), conclusion: "success" };
  await repo.as("bot").rest.checks.create({ ...repo.at, ...check });
}

/** Asks for a landing that starts, and returns the next thing that Coppice says of it. */
export async function land(pull, command = "/land") {
  expect(await pull.ask(command)).toMatch(/^Landing #/);
  return pull.reply();
}

/** Coppice's requests to merge, as `number method status`. GitHub answers 202 where it merges in the background. */
export const listMergeRequests = (repo) =>
  repo.testbed.github.exchanges
    .filter(({ path, actor }) => path.startsWith(`/repos/${repo.name}/`) && actor === "coppice[bot]")
    .filter(({ path, method }) => method === "PUT" && /\/merge(-async)?$/.test(path))
    .map(
      ({ path, requestBody, status }) => `${path.split("/").at(-2)} ${requestBody.merge_method} ${status}`,
    );

export function interceptMerge(repo, pull, answer) {
  const merge = `/repos/${repo.name}/pulls/${pull.number}/merge-async`;
  onTestFinished(repo.testbed.github.intercept(({ path }, next) => (path === merge ? answer(next) : next())));
}

export const readQueue = (repo) =>
  repo.testbed.withRedis(async (redis) => {
    const { queues = [] } = JSON.parse(await redis.hget(`coppice:repository:${repo.id}/0`, "json")) ?? {};
    return queues[0];
  });

/** A rule is its type, or its type and parameters. Returns the function that deletes the ruleset. */
export async function addRuleset(repo, include, rules, more = {}) {
  const { repos } = repo.as().rest;
  const { data } = await repos.createRepoRuleset({
    ...repo.at,
    name: "Rules",
    enforcement: "active",
    conditions: { ref_name: { include: [include], exclude: [] } },
    rules: rules.map((rule) =>
      typeof rule === "string" ? { type: rule } : { type: rule[0], parameters: rule[1] },
    ),
    ...more,
  });
  return () => repos.deleteRepoRuleset({ ...repo.at, ruleset_id: data.id });
}
