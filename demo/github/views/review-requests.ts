import type { Pull, Repo } from "../state/state.ts";
import { userOrNull } from "./accounts.ts";

export const reviewRequestsView = (repo: Repo, pull: Pull) => ({
  requested_reviewers: pull.requestedReviewers?.map((user) => userOrNull(repo.github, user)) ?? [],
  requested_teams: [],
});
