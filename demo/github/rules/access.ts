import {
  permissionsOf,
  roles,
  sameName,
  type Caller,
  type Grant,
  type Level,
  type Repo,
  type Role,
  type Site,
  type User,
} from "../state/state.ts";
import { found, Refusal } from "../api-error.ts";

export type Scope =
  | "actions"
  | "administration"
  | "checks"
  | "contents"
  | "issues"
  | "metadata"
  | "pull_requests"
  | "statuses";

/** The person who runs an account: its own, or an organisation's. */
export const stewardOf = (account: User) => account.admin ?? account;

export function roleOf(repo: Repo, user: User): Role {
  if (user === stewardOf(repo.owner)) return "admin";
  return repo.collaborators.get(user) ?? (repo.private ? "none" : "read");
}

export const hasRole = (repo: Repo, user: User, least: Role) =>
  roles.indexOf(roleOf(repo, user)) >= roles.indexOf(least);

export const memberNamed = (repo: Repo, login: string) =>
  [stewardOf(repo.owner), ...repo.collaborators.keys()].find((user) => sameName(user.login, login));

export function covers(grant: Pick<Grant, "installation" | "repositoryIds">, repo: Repo) {
  const { account, without } = grant.installation;
  const installed = !repo.parent && account === repo.owner && !without?.has(repo);
  return installed && (grant.repositoryIds?.includes(repo.id) ?? true);
}

export const installationOf = (site: Site, account: User) =>
  site.installations.find((each) => each.app === site.app && each.account === account);

/** The App's installation that covers the repository, suspended or not. */
export function installationFor(repo: Repo) {
  const installation = installationOf(repo.site, repo.owner);
  return installation && covers({ installation }, repo) ? installation : undefined;
}

export const suspension = () => new Refusal(403, "This installation has been suspended");

/** Whether the App that a person signed in to, if any, leaves them this much. */
function appAllows(repo: Repo, caller: Caller | undefined, scope: Scope, level: Level) {
  if (!caller?.through) return true;
  const installation = installationFor(repo);
  return !!installation && !installation.suspended && includes(permissionsOf(installation)[scope], level);
}

export function canSee(repo: Repo, caller: Caller | undefined) {
  if (!repo.private) return true;
  if (caller?.grant) return covers(caller.grant, repo);
  return (
    caller !== undefined && hasRole(repo, caller.user, "read") && appAllows(repo, caller, "metadata", "read")
  );
}

export const includes = (held: Level | undefined, wanted: Level) => held === "write" || held === wanted;

/** An App is judged by its token's permissions, a person by their role. */
export function canWrite(repo: Repo, caller: Caller, scope: Scope, role: Role) {
  const { user, grant } = caller;
  if (!appAllows(repo, caller, scope, "write")) return false;
  return grant ? covers(grant, repo) && grant.permissions[scope] === "write" : hasRole(repo, user, role);
}

export function signedIn(caller: Caller | undefined) {
  if (!caller || caller.app) throw new Refusal(401, caller ? "Bad credentials" : "Requires authentication");
  return caller;
}

export const asApp = (caller: Caller | undefined) =>
  found(caller?.app, "A JSON web token could not be decoded", 401);

export const notForApps = () => new Refusal(403, "Resource not accessible by integration");

export const readOnly = () => new Refusal(403, "Repository was archived so is read-only.");

export function requireRead(repo: Repo, caller: Caller | undefined, scope: Scope) {
  if (repo.private && !appAllows(repo, caller, scope, "read")) throw notForApps();
  if (repo.private && caller?.grant && !includes(caller.grant.permissions[scope], "read")) throw notForApps();
}

export function requireWrite(repo: Repo, anyone: Caller | undefined, scope: Scope, role: Role) {
  const caller = signedIn(anyone);
  if (repo.archived && scope !== "administration") throw readOnly();
  if (canWrite(repo, caller, scope, role)) return caller;
  if (caller.grant || !appAllows(repo, caller, scope, "write")) throw notForApps();
  // GitHub hides most writes from a person who may not make them.
  if (scope !== "issues" && scope !== "pull_requests") throw new Refusal(404, "Not Found");
  throw new Refusal(403, "Must have admin rights to Repository.");
}

/** Whether one who can see the repository may fetch from it, or push to it. */
export function mayTransfer(repo: Repo, caller: Caller, pushes: boolean) {
  if (pushes) return canWrite(repo, caller, "contents", "write");
  return !repo.private || !caller.grant || includes(caller.grant.permissions.contents, "read");
}
