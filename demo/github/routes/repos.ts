import { Hono } from "hono";
import { z } from "zod";
import {
  hasRole,
  notForAppsError,
  archivedError,
  getRole,
  requireSignedIn,
  getAdmin,
} from "../rules/access.ts";
import { createRepo, deleteRepo, renameRepo, setArchived, transferRepo } from "../changes/repos.ts";
import { getTip, setDefaultBranch } from "../git/refs.ts";
import { findUser } from "../state/state.ts";
import type { Role } from "../state/accounts.ts";
import { orThrow, validationError, ApiError } from "../api-error.ts";
import { parseBody, parseGivenRole, nonBlankText, authorizeWrite, type Api } from "./request.ts";
import { userView } from "../views/accounts.ts";
import { repoView } from "../views/repos.ts";
import { allowedAfter, mergeMethods } from "./merge-methods.ts";

const settings = z
  .object({
    name: nonBlankText(100),
    default_branch: z.string(),
    delete_branch_on_merge: z.boolean(),
    private: z.boolean(),
    archived: z.boolean(),
    has_issues: z.boolean(),
  })
  .partial();

/** `permission` knows only the four oldest roles. */
const legacyRole: Partial<Record<Role, Role>> = { triage: "read", maintain: "write" };

export const repos = new Hono<Api>();

repos.get("/", (c) => c.json(repoView(c.var.repo)));

repos.patch("/", (c) => {
  const { repo, user } = authorizeWrite(c, "administration", "admin");
  const request = parseBody(c, settings);
  if (repo.archived && request.archived !== false) throw archivedError();
  const allows = allowedAfter(parseBody(c, mergeMethods), repo.allows);
  const branch = request.default_branch;
  if (branch !== undefined && !getTip(repo, branch)) {
    throw validationError("Repository", {
      field: "default_branch",
      message: `The branch ${branch} was not found.`,
    });
  }
  if (request.name !== undefined && request.name !== repo.name) renameRepo(repo, user, request.name);
  if (branch !== undefined) setDefaultBranch(repo, branch);
  repo.deleteBranchOnMerge = request.delete_branch_on_merge ?? repo.deleteBranchOnMerge;
  repo.allows = allows;
  repo.private = request.private ?? repo.private;
  if (request.has_issues !== undefined) repo.issuesDisabled = !request.has_issues;
  setArchived(repo, user, request.archived ?? false);
  return c.json(repoView(repo));
});

repos.delete("/", (c) => {
  const { repo, user } = authorizeWrite(c, "administration", "admin");
  deleteRepo(repo, user);
  return c.body(null, 204);
});

// It takes effect at once: no person has to accept it. As on GitHub, the reply still shows the old owner.
repos.post("/transfer", (c) => {
  const { repo, user } = authorizeWrite(c, "administration", "admin");
  const request = parseBody(
    c,
    z.object({ new_owner: z.string(), new_name: nonBlankText(100).default(repo.name) }),
  );
  const owner = findUser(repo.github, request.new_owner);
  if (!owner || owner.type === "Bot" || owner === repo.owner) throw new ApiError(422, "Invalid new_owner");
  if (owner.admin && getAdmin(owner) !== user) {
    throw new ApiError(422, `You don't have the permission to create repositories on ${owner.login}`);
  }
  const before = repoView(repo);
  transferRepo(repo, user, owner, request.new_name);
  return c.json(before, 202);
});

repos.post("/forks", (c) => {
  const parent = c.var.repo;
  const { user, grant, viaApp } = requireSignedIn(c.env.caller);
  if (grant ?? viaApp) throw notForAppsError();
  const { name = parent.name } = parseBody(c, settings.pick({ name: true }));
  const fork =
    parent.github.repos.find((repo) => repo.parent === parent && repo.owner === user) ??
    createRepo(parent.github, user, { name, private: parent.private, parent });
  return c.json({ ...repoView(fork), parent: repoView(parent) }, 202);
});

repos.get("/collaborators/:login/permission", (c) => {
  const { repo } = c.var;
  const caller = requireSignedIn(c.env.caller);
  if (!caller.grant && !hasRole(repo, caller.user, "write")) {
    throw new ApiError(403, "Must have push access to view collaborator permission.");
  }
  const login = c.req.param("login");
  const user = orThrow(findUser(repo.github, login), `${login} is not a user`);
  const role = user.type === "Bot" ? "none" : getRole(repo, user);
  const role_name = role === "none" ? "" : role;
  return c.json({
    permission: legacyRole[role] ?? role,
    role_name,
    user: { ...userView(repo.github, user), role_name },
  });
});

// The role applies at once, as it does for a member of an organisation. There is no invitation to accept.
repos.put("/collaborators/:login", (c) => {
  const { repo } = authorizeWrite(c, "administration", "admin");
  const user = orThrow(findUser(repo.github, c.req.param("login")));
  repo.collaborators.set(user, parseGivenRole(c, "push"));
  return c.body(null, 204);
});

repos.delete("/collaborators/:login", (c) => {
  const { repo } = authorizeWrite(c, "administration", "admin");
  repo.collaborators.delete(orThrow(findUser(repo.github, c.req.param("login"))));
  return c.body(null, 204);
});
