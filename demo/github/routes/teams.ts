import { Hono, type Context } from "hono";
import { z } from "zod";
import { ApiError, orThrow, validationError } from "../api-error.ts";
import { maySeeTeams, notForAppsError, requireSignedIn } from "../rules/access.ts";
import type { Team } from "../state/accounts.ts";
import { findRepo, findUser, sameName, timestamp } from "../state/state.ts";
import { organizationView } from "../views/accounts.ts";
import { teamView } from "../views/review-requests.ts";
import { nonBlankText, parseBody, parseGivenRole, type Api } from "./request.ts";

/** Only its owner changes an organisation's teams. */
function requireOrganization(c: Context<Api>) {
  const caller = requireSignedIn(c.env.caller);
  const organization = orThrow(findUser(c.env.github, c.req.param("org") ?? ""));
  const admin = orThrow(organization.admin);
  const level = c.req.method === "GET" ? "read" : "write";
  if (level === "read" ? maySeeTeams(organization, caller) : caller.user === admin && !caller.viaApp)
    return organization;
  if (caller.grant ?? caller.viaApp) throw notForAppsError("members", level);
  throw new ApiError(404, "Not Found");
}

const requireTeam = (c: Context<Api>) =>
  orThrow(requireOrganization(c).teams?.find(({ slug }) => sameName(slug, c.req.param("slug") ?? "")));

function fullTeamView({ env: { github } }: Context<Api>, team: Team) {
  const times = { created_at: timestamp(0), updated_at: timestamp(0) };
  const counts = { public_repos: 0, public_gists: 0, followers: 0, following: 0 };
  return {
    ...teamView(github, team),
    ...times,
    members_count: team.members.size,
    repos_count: github.repos.filter((repo) => repo.teams.has(team)).length,
    organization: {
      ...organizationView(github, team.organization),
      ...times,
      ...counts,
      type: "Organization",
      html_url: `${github.url}/${team.organization.login}`,
      archived_at: null,
      has_organization_projects: false,
      has_repository_projects: false,
    },
  };
}

export const teams = new Hono<Api>();

teams.post("/", (c) => {
  const organization = requireOrganization(c);
  const { name } = parseBody(c, z.object({ name: nonBlankText(255) }));
  const slug = name.toLowerCase().replaceAll(/\W+/g, "-");
  if (organization.teams?.some((team) => team.slug === slug))
    throw validationError("Team", { message: "Name must be unique for this org" });
  const team: Team = { id: c.env.github.nextId(), name, slug, organization, members: new Set() };
  (organization.teams ??= []).push(team);
  return c.json(fullTeamView(c, team), 201);
});

teams.get("/:slug", (c) => c.json(fullTeamView(c, requireTeam(c))));

// It applies at once. There is no invitation to accept.
teams.put("/:slug/memberships/:login", (c) => {
  const team = requireTeam(c);
  const user = orThrow(findUser(c.env.github, c.req.param("login")));
  if (user.type !== "User") throw new ApiError(422, "Only a person can be a member of a team.");
  team.members.add(user);
  return c.json({ url: c.req.url, role: "member", state: "active" });
});

teams.put("/:slug/repos/:owner/:name", (c) => {
  const team = requireTeam(c);
  const repo = orThrow(findRepo(c.env.github, `${c.req.param("owner")}/${c.req.param("name")}`));
  if (repo.owner !== team.organization)
    throw validationError("TeamMember", { field: "repository", code: "not_owned" });
  repo.teams.set(team, parseGivenRole(c, "pull"));
  return c.body(null, 204);
});
