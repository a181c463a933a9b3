import { Hono } from "hono";
import { z } from "zod";
import { ApiError } from "../api-error.ts";
import { findMember, listTeams, maySeeTeams } from "../rules/access.ts";
import { COPILOT_LOGIN } from "../state/accounts.ts";
import { findUser, fullName, sameName, timestamp } from "../state/state.ts";
import { nodeId } from "../views/accounts.ts";
import { listedPullView } from "../views/pulls.ts";
import { type Api, authorizeWrite, parseBody, requirePull } from "./request.ts";

const names = z.array(z.string()).default([]);
const request = z.object({ reviewers: names, team_reviewers: names });

export const reviewers = new Hono<Api>();

// A login that nobody has is ignored. One person or team without access fails the whole request.
reviewers.post("/pulls/:number/requested_reviewers", (c) => {
  const pull = requirePull(c);
  const { repo, caller } = authorizeWrite(c, "pull_requests", "triage");
  const { reviewers: logins, team_reviewers: slugs } = parseBody(c, request);
  const users = logins.flatMap((login) => findUser(repo.github, login) ?? []);
  const teams = slugs.flatMap(
    (slug) => listTeams(repo).find(([team]) => sameName(team.slug, slug))?.[0] ?? [],
  );
  if (
    teams.length < slugs.length ||
    users.some(({ login }) => login !== COPILOT_LOGIN && !findMember(repo, login))
  ) {
    throw new ApiError(
      422,
      `Reviews may only be requested from collaborators. One or more of the users or teams you specified is not a collaborator of the ${fullName(repo)} repository.`,
    );
  }
  if (users.includes(pull.user))
    throw new ApiError(422, "Review cannot be requested from pull request author.");
  if (teams[0] && !maySeeTeams(repo.owner, caller)) {
    const message = `Could not resolve to a node with the global id of '${nodeId("T", teams[0].id)}'.`;
    return new ApiError(422, "Validation Failed", [{ message }]).reply({ plain: true });
  }
  pull.requestedReviewers = [...new Set([...(pull.requestedReviewers ?? []), ...users])];
  pull.requestedTeams = [...new Set([...(pull.requestedTeams ?? []), ...teams])];
  if (users.length + teams.length > 0) pull.updatedAt = timestamp();
  return c.json(listedPullView(repo, pull), 201);
});
