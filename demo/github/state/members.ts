import type { Role, Team, User } from "./accounts.ts";

export interface RepoMembers {
  collaborators: Map<User, Role>;
  teams: Map<Team, Role>;
}

export const newRepoMembers = (): RepoMembers => ({ collaborators: new Map(), teams: new Map() });

export interface ReviewRequests {
  requestedReviewers?: User[];
  requestedTeams?: Team[];
}
