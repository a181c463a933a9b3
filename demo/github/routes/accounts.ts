import { Hono, type Context } from "hono";
import { z } from "zod";
import { notForAppsError, requireSignedIn } from "../rules/access.ts";
import { createRepo } from "../changes/repos.ts";
import { findUser, type Caller } from "../state/state.ts";
import type { User } from "../state/accounts.ts";
import { orThrow, ApiError } from "../api-error.ts";
import { parseBody, nonBlankText, type Api } from "./request.ts";
import { profileView } from "../views/accounts.ts";
import { repoView } from "../views/repos.ts";
import { allowedAfter, mergeMethods } from "./merge-methods.ts";
import { teams } from "./teams.ts";

function requirePerson(anyone: Caller | undefined) {
  const { user, grant } = requireSignedIn(anyone);
  if (grant) throw notForAppsError();
  return user;
}

const newRepo = z.object({
  name: nonBlankText(100),
  private: z.boolean().default(false),
  delete_branch_on_merge: z.boolean().default(false),
});

export const accounts = new Hono<Api>().route("/orgs/:org/teams", teams);

accounts.get("/user", (c) => c.json(profileView(c.env.github, requirePerson(c.env.caller))));

accounts.get("/users/:login", (c) =>
  c.json(profileView(c.env.github, orThrow(findUser(c.env.github, c.req.param("login"))))),
);

function createRepoFor(c: Context<Api>, owner: User) {
  const { github, caller } = c.env;
  if (caller?.viaApp) throw notForAppsError();
  const request = parseBody(c, newRepo);
  const allows = allowedAfter(parseBody(c, mergeMethods));
  const repo = createRepo(github, owner, request);
  repo.allows = allows;
  repo.deleteBranchOnMerge = request.delete_branch_on_merge;
  const triager = findUser(github, "triager");
  if (triager && triager !== owner) repo.collaborators.set(triager, "triage");
  return c.json(repoView(repo), 201);
}

accounts.post("/user/repos", (c) => createRepoFor(c, requirePerson(c.env.caller)));

accounts.post("/orgs/:org/repos", (c) => {
  const user = requirePerson(c.env.caller);
  const organization = orThrow(findUser(c.env.github, c.req.param("org")));
  if (orThrow(organization.admin) !== user)
    throw new ApiError(403, "You need admin access to the organization.");
  return createRepoFor(c, organization);
});
