import { Hono, type Context, type Next } from "hono";
import { PatternRouter } from "hono/router/pattern-router";
import { canSee, requireSignedIn } from "../rules/access.ts";
import { findRepo, fullName, sameName, type Repo } from "../state/state.ts";
import { ApiError } from "../api-error.ts";
import type { Api } from "../routes/request.ts";
import { accounts } from "../routes/accounts.ts";
import { actions } from "../routes/actions.ts";
import { activity } from "../routes/activity.ts";
import { branches } from "../routes/branches.ts";
import { checks } from "../routes/checks.ts";
import { comments } from "../routes/comments.ts";
import { commits } from "../routes/commits.ts";
import { contents } from "../routes/contents.ts";
import { graphql } from "../routes/graphql/resolvers.ts";
import { deliveries } from "../routes/app/deliveries.ts";
import { installations } from "../routes/app/installations.ts";
import { issues } from "../routes/issues.ts";
import { manifests } from "../routes/app/manifests.ts";
import { markdown } from "../routes/markdown.ts";
import { runMergeQueues } from "../routes/merging/merges.ts";
import { pulls } from "../routes/pulls.ts";
import { relations } from "../routes/relations.ts";
import { repos } from "../routes/repos.ts";
import { reviewers } from "../routes/reviewers.ts";
import { reviews } from "../routes/reviews.ts";
import { rulesets } from "../routes/rulesets.ts";
import { statuses } from "../routes/statuses.ts";
import { userInstallations } from "../routes/app/user-installations.ts";

/** Distinguishes a route that the local GitHub lacks from an ordinary 404. */
export const NOT_SERVED = "Not Found: the local GitHub does not serve this route";

function setRepo(c: Context<Api>, repo: Repo | undefined) {
  const { caller } = c.env;
  if (caller) requireSignedIn(caller);
  if (!repo || !canSee(repo, caller)) throw new ApiError(404, "Not Found");
  c.set("repo", repo);
  return repo;
}

const redirect = (c: Context<Api>, url: string) =>
  c.json({ message: "Moved Permanently", url }, c.req.method === "GET" ? 301 : 307, { Location: url });

async function byName(c: Context<Api>, next: Next) {
  const name = `${c.req.param("owner")}/${c.req.param("repo")}`;
  const repo = setRepo(c, findRepo(c.env.github, name));
  if (sameName(fullName(repo), name)) return next();
  return redirect(c, c.req.url.replace(/\/repos\/[^/]+\/[^/?]+/, `/repositories/${repo.id}`));
}

async function byId(c: Context<Api>, next: Next) {
  setRepo(
    c,
    c.env.github.repos.find(({ id }) => String(id) === c.req.param("repoId")),
  );
  return next();
}

/** A transferred issue is found only by those who can see where it is now. */
const transferred = new Hono<Api>().use("/issues/:number/*", async (c, next) => {
  const { movedTo } = c.var.repo.issues.find(({ number }) => String(number) === c.req.param("number")) ?? {};
  if (!movedTo) return next();
  if (!canSee(movedTo.repo, c.env.caller)) throw new ApiError(404, "Not Found");
  const path = `/repositories/${movedTo.repo.id}/issues/${movedTo.number}`;
  return redirect(c, c.req.url.replace(/\/(repos\/[^/]+\/[^/]+|repositories\/\d+)\/issues\/\d+/, path));
});

// Branch names hold slashes, so the first route that matches wins: `/commits/:ref` comes after its sub-routes.
const inRepo = [
  transferred,
  repos,
  actions,
  contents,
  rulesets,
  branches,
  checks,
  statuses,
  commits,
  activity,
  comments,
  issues,
  relations,
  pulls,
  reviewers,
  reviews,
];

export const api = new Hono<Api>({ router: new PatternRouter(), strict: false });
api.use(runMergeQueues);
for (const routes of [accounts, installations, deliveries, manifests, userInstallations, graphql, markdown])
  api.route("/", routes);
api.use("/repos/:owner/:repo/*", byName).use("/repositories/:repoId/*", byId);
for (const routes of inRepo) api.route("/repos/:owner/:repo", routes).route("/repositories/:repoId", routes);

api.notFound(() => new ApiError(404, NOT_SERVED).reply());
api.onError((error, c) => {
  const apiError = error instanceof ApiError ? error : new ApiError(500, error.message);
  return apiError.reply({ plain: /\/(reviews(\/\d+(\/events)?)?|protection)$/.test(c.req.path) });
});
