import { Hono } from "hono";
import { z } from "zod";
import { ApiError } from "../api-error.ts";
import { findMember } from "../rules/access.ts";
import { timestamp } from "../state/state.ts";
import { listedPullView } from "../views/pulls.ts";
import { type Api, authorizeWrite, parseBody, requirePull } from "./request.ts";

export const reviewers = new Hono<Api>();

// One name that is no collaborator's fails the whole request. A person's account has no teams.
reviewers.post("/pulls/:number/requested_reviewers", (c) => {
  const pull = requirePull(c);
  const { repo } = authorizeWrite(c, "pull_requests", "triage");
  const names = z.array(z.string()).default([]);
  const { reviewers: logins, team_reviewers: teams } = parseBody(
    c,
    z.object({ reviewers: names, team_reviewers: names }),
  );
  const users = logins.flatMap((login) => findMember(repo, login) ?? []);
  if (users.length < logins.length || teams.length > 0)
    throw new ApiError(422, "Reviews may only be requested from collaborators.");
  if (users.includes(pull.user))
    throw new ApiError(422, "Review cannot be requested from pull request author.");
  pull.requestedReviewers = [...new Set([...(pull.requestedReviewers ?? []), ...users])];
  if (users.length > 0) pull.updatedAt = timestamp();
  return c.json(listedPullView(repo, pull), 201);
});
