import type { Role, User } from "./accounts.ts";

export interface RepoMembers {
  collaborators: Map<User, Role>;
}

export const newRepoMembers = (): RepoMembers => ({ collaborators: new Map() });

export interface ReviewRequests {
  requestedReviewers?: User[];
}
