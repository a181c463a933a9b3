import {
  findUser,
  getPermissions,
  type Caller,
  type Grant,
  type Repo,
  type GitHubState,
} from "../state/state.ts";
import { roles, type Level, type Role, type User } from "../state/accounts.ts";
import { orThrow, ApiError } from "../api-error.ts";

export type Scope =
  | "actions"
  | "administration"
  | "checks"
  | "contents"
  | "issues"
  | "metadata"
  | "pull_requests"
  | "statuses";

/** The user itself, or the owner of an organisation. */
export const getAdmin = (account: User) => account.admin ?? account;

/** A repository that was transferred has lost the teams of its former organisation. */
export const listTeams = (repo: Repo) => [...repo.teams].filter(([team]) => team.organization === repo.owner);

/** The highest role that a person was given, directly or through a team. Nobody can give a role to an App. */
export function getGivenRole(repo: Repo, user: User): Role | undefined {
  if (user.type !== "User") return undefined;
  if (user === getAdmin(repo.owner)) return "admin";
  const ofTeams = listTeams(repo).flatMap(([team, role]) => (team.members.has(user) ? role : []));
  return roles.findLast((role) => role === repo.collaborators.get(user) || ofTeams.includes(role));
}

export const getRole = (repo: Repo, user: User): Role =>
  getGivenRole(repo, user) ?? (repo.private ? "none" : "read");

export const hasRole = (repo: Repo, user: User, least: Role) =>
  roles.indexOf(getRole(repo, user)) >= roles.indexOf(least);

/** One who can be assigned, or asked for a review. */
export function findMember(repo: Repo, login: string) {
  const user = findUser(repo.github, login);
  return user && getGivenRole(repo, user) ? user : undefined;
}

export function covers(grant: Pick<Grant, "installation" | "repositoryIds">, repo: Repo) {
  const { account, without } = grant.installation;
  const installed = !repo.parent && account === repo.owner && !without?.has(repo);
  return installed && (grant.repositoryIds?.includes(repo.id) ?? true);
}

export const findAccountInstallation = (github: GitHubState, account: User) =>
  github.installations.find((each) => each.app === github.app && each.account === account);

/** The App's installation that covers the repository, suspended or not. */
export function findRepoInstallation(repo: Repo) {
  const installation = findAccountInstallation(repo.github, repo.owner);
  return installation && covers({ installation }, repo) ? installation : undefined;
}

export const suspendedError = () => new ApiError(403, "This installation has been suspended");

/** For a token from signing in to an App: whether the App has this permission. True for all other tokens. */
function appAllows(repo: Repo, caller: Caller | undefined, scope: Scope, level: Level) {
  if (!caller?.viaApp) return true;
  const installation = findRepoInstallation(repo);
  return !!installation && !installation.suspended && hasLevel(getPermissions(installation)[scope], level);
}

export function canSee(repo: Repo, caller: Caller | undefined) {
  if (!repo.private) return true;
  if (caller?.grant) return covers(caller.grant, repo);
  return (
    caller !== undefined && hasRole(repo, caller.user, "read") && appAllows(repo, caller, "metadata", "read")
  );
}

/** An App needs `members` on that organisation, and a person must be in it. */
export function maySeeTeams(organization: User, { user, grant }: Caller) {
  if (grant)
    return grant.installation.account === organization && hasLevel(grant.permissions.members, "read");
  return user === organization.admin || !!organization.teams?.some(({ members }) => members.has(user));
}

export const hasLevel = (held: Level | undefined, wanted: Level) => held === "write" || held === wanted;

/** An App is judged by its token's permissions, a person by their role. */
export function canWrite(repo: Repo, caller: Caller, scope: Scope, role: Role) {
  const { user, grant } = caller;
  if (!appAllows(repo, caller, scope, "write")) return false;
  return grant ? covers(grant, repo) && grant.permissions[scope] === "write" : hasRole(repo, user, role);
}

export function requireSignedIn(caller: Caller | undefined) {
  if (!caller || caller.app) throw new ApiError(401, caller ? "Bad credentials" : "Requires authentication");
  return caller;
}

export const requireApp = (caller: Caller | undefined) =>
  orThrow(caller?.app, "A JSON web token could not be decoded", 401);

/** With a permission, the reply names it. Without one, no permission would let an App do this. */
export function notForAppsError(permission?: string, level: Level = "read") {
  const error = new ApiError(403, "Resource not accessible by integration");
  if (permission) error.headers["X-Accepted-GitHub-Permissions"] = `${permission}=${level}`;
  return error;
}

export const archivedError = () => new ApiError(403, "Repository was archived so is read-only.");

export function requireRead(repo: Repo, caller: Caller | undefined, scope: Scope) {
  if (repo.private && !appAllows(repo, caller, scope, "read")) throw notForAppsError(scope);
  if (repo.private && caller?.grant && !hasLevel(caller.grant.permissions[scope], "read"))
    throw notForAppsError(scope);
}

export function requireWrite(repo: Repo, anyone: Caller | undefined, scope: Scope, role: Role) {
  const caller = requireSignedIn(anyone);
  if (repo.archived && scope !== "administration") throw archivedError();
  if (canWrite(repo, caller, scope, role)) return caller;
  if (caller.grant || !appAllows(repo, caller, scope, "write")) throw notForAppsError(scope, "write");
  // GitHub hides most writes from a person who may not make them.
  if (scope !== "issues" && scope !== "pull_requests") throw new ApiError(404, "Not Found");
  throw new ApiError(403, "Must have admin rights to Repository.");
}

/** Whether one who can see the repository may fetch from it, or push to it. */
export function mayTransfer(repo: Repo, caller: Caller, pushes: boolean) {
  if (pushes) return canWrite(repo, caller, "contents", "write");
  return !repo.private || !caller.grant || hasLevel(caller.grant.permissions.contents, "read");
}
