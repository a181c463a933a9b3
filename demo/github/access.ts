import {
  roles,
  sameName,
  type Caller,
  type Grant,
  type Level,
  type Repo,
  type Role,
  type User,
} from "./model.ts";
import { found, Refusal } from "./refusal.ts";

export type Scope =
  | "actions"
  | "administration"
  | "checks"
  | "contents"
  | "issues"
  | "metadata"
  | "pull_requests"
  | "statuses";

export function roleOf(repo: Repo, user: User): Role {
  if (user === repo.owner) return "admin";
  return repo.collaborators.get(user) ?? (repo.private ? "none" : "read");
}

export const hasRole = (repo: Repo, user: User, least: Role) =>
  roles.indexOf(roleOf(repo, user)) >= roles.indexOf(least);

export const memberNamed = (repo: Repo, login: string) =>
  [repo.owner, ...repo.collaborators.keys()].find((user) => sameName(user.login, login));

export function covers(grant: Pick<Grant, "installation" | "repositoryIds">, repo: Repo) {
  const installed = !repo.parent && grant.installation.account === repo.owner;
  return installed && (grant.repositoryIds?.includes(repo.id) ?? true);
}

export function canSee(repo: Repo, caller: Caller | undefined) {
  if (!repo.private) return true;
  if (caller?.grant) return covers(caller.grant, repo);
  return caller !== undefined && hasRole(repo, caller.user, "read");
}

export const includes = (held: Level | undefined, wanted: Level) => held === "write" || held === wanted;

/** An App is judged by its token's permissions, a person by their role. */
export function canWrite(repo: Repo, { user, grant }: Caller, scope: Scope, role: Role) {
  return grant ? covers(grant, repo) && grant.permissions[scope] === "write" : hasRole(repo, user, role);
}

export function signedIn(caller: Caller | undefined) {
  if (!caller || caller.app) throw new Refusal(401, caller ? "Bad credentials" : "Requires authentication");
  return caller;
}

export const asApp = (caller: Caller | undefined) =>
  found(caller?.app, "A JSON web token could not be decoded", 401);

export const notForApps = () => new Refusal(403, "Resource not accessible by integration");

export function requireRead(repo: Repo, caller: Caller | undefined, scope: Scope) {
  if (repo.private && caller?.grant && !includes(caller.grant.permissions[scope], "read")) throw notForApps();
}

export function requireWrite(repo: Repo, anyone: Caller | undefined, scope: Scope, role: Role) {
  const caller = signedIn(anyone);
  if (canWrite(repo, caller, scope, role)) return caller;
  if (caller.grant) throw notForApps();
  // GitHub hides most writes from a person who may not make them.
  if (scope !== "issues" && scope !== "pull_requests") throw new Refusal(404, "Not Found");
  throw new Refusal(403, "Must have admin rights to Repository.");
}
