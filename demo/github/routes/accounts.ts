import { Hono, type Context } from "hono";
import { z } from "zod";
import { notForApps, signedIn } from "../rules/access.ts";
import { createRepo } from "../changes/repos.ts";
import { findUser, type Caller, type User } from "../state/state.ts";
import { found, Refusal } from "../api-error.ts";
import { bodyOf, filled, type Api } from "./request.ts";
import { profileView } from "../views/accounts.ts";
import { repoView } from "../views/repos.ts";
import { allowedAfter, mergeMethods } from "./merge-methods.ts";

function asPerson(anyone: Caller | undefined) {
  const { user, grant } = signedIn(anyone);
  if (grant) throw notForApps();
  return user;
}

const newRepo = z.object({
  name: filled(100),
  private: z.boolean().default(false),
  delete_branch_on_merge: z.boolean().default(false),
});

export const accounts = new Hono<Api>();

accounts.get("/user", (c) => c.json(profileView(c.env.site, asPerson(c.env.caller))));

accounts.get("/users/:login", (c) =>
  c.json(profileView(c.env.site, found(findUser(c.env.site, c.req.param("login"))))),
);

function createFor(c: Context<Api>, owner: User) {
  const { site, caller } = c.env;
  if (caller?.through) throw notForApps();
  const request = bodyOf(c, newRepo);
  const allows = allowedAfter(bodyOf(c, mergeMethods));
  const repo = createRepo(site, owner, request);
  repo.allows = allows;
  repo.deleteBranchOnMerge = request.delete_branch_on_merge;
  const triager = findUser(site, "triager");
  if (triager && triager !== owner) repo.collaborators.set(triager, "triage");
  return c.json(repoView(repo), 201);
}

accounts.post("/user/repos", (c) => createFor(c, asPerson(c.env.caller)));

accounts.post("/orgs/:org/repos", (c) => {
  const user = asPerson(c.env.caller);
  const organization = found(findUser(c.env.site, c.req.param("org")));
  if (found(organization.admin) !== user)
    throw new Refusal(403, "You need admin access to the organization.");
  return createFor(c, organization);
});
