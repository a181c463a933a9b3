import type { Team } from "../state/accounts.ts";
import type { GitHubState, Pull, Repo } from "../state/state.ts";
import { nodeId, userOrNull } from "./accounts.ts";

export function teamView(github: GitHubState, { id, name, slug, organization }: Team) {
  const url = `${github.url}/organizations/${organization.id}/team/${id}`;
  return {
    id,
    node_id: nodeId("T", id),
    name,
    slug,
    type: "organization",
    description: null,
    privacy: "closed",
    permission: "pull",
    parent: null,
    url,
    html_url: `${github.url}/orgs/${organization.login}/teams/${slug}`,
    members_url: `${url}/members{/member}`,
    repositories_url: `${url}/repos`,
  };
}

export const reviewRequestsView = (repo: Repo, pull: Pull) => ({
  requested_reviewers: pull.requestedReviewers?.map((user) => userOrNull(repo.github, user)) ?? [],
  requested_teams: pull.requestedTeams?.map((team) => teamView(repo.github, team)) ?? [],
});
