import { Hono, type Context } from "hono";
import { z } from "zod";
import { asApp, covers, includes, installationFor, notForApps, signedIn, suspension } from "../access.ts";
import { suspend, uninstall, unsuspend } from "../acts/installations.ts";
import { createRepo } from "../acts/repos.ts";
import { issueInstallationToken } from "../credentials.ts";
import { findRepo, findUser, permissionsOf, sameName, timestamp, type Caller, type User } from "../model.ts";
import { found, Refusal } from "../refusal.ts";
import { bodyOf, filled, page, withId, type Api } from "../request.ts";
import { appView, installationView, profileView } from "../views/accounts.ts";
import { repoView } from "../views/repos.ts";
import { allowedAfter, mergeMethods } from "./merge-methods.ts";

function asPerson(anyone: Caller | undefined) {
  const { user, grant } = signedIn(anyone);
  if (grant) throw notForApps();
  return user;
}

function installationsOf({ site, caller }: Api["Bindings"]) {
  const app = asApp(caller);
  return site.installations.filter((installation) => installation.app === app);
}

const tokenRequest = z.object({
  repositories: z.array(z.string()).default([]),
  repository_ids: z.array(z.int()).default([]),
  permissions: z.record(z.string(), z.enum(["read", "write"])).default({}),
});

const newRepo = z.object({
  name: filled(100),
  private: z.boolean().default(false),
  delete_branch_on_merge: z.boolean().default(false),
});

export const accounts = new Hono<Api>();

accounts.get("/app", (c) => c.json(appView(c.env.site, asApp(c.env.caller))));

accounts.get("/app/installations", (c) =>
  c.json(page(c, installationsOf(c.env)).map((each) => installationView(c.env.site, each))),
);

accounts.get("/app/installations/:id", (c) =>
  c.json(installationView(c.env.site, withId(c, installationsOf(c.env)))),
);

accounts.delete("/app/installations/:id", (c) => {
  const installation = withId(c, installationsOf(c.env));
  uninstall(c.env.site, installation, installation.app.bot);
  return c.body(null, 204);
});

accounts.on(["PUT", "DELETE"], "/app/installations/:id/suspended", (c) => {
  const installation = withId(c, installationsOf(c.env));
  const { bot } = installation.app;
  if (c.req.method === "PUT") suspend(c.env.site, installation, bot);
  else if ((installation.suspended?.by ?? bot) === bot) unsuspend(c.env.site, installation, bot);
  else throw new Refusal(403, "Only the account that suspended this installation can lift that.");
  return c.body(null, 204);
});

accounts.get("/repos/:owner/:name/installation", (c) => {
  const { site, caller } = c.env;
  asApp(caller);
  const repo = found(findRepo(site, `${c.req.param("owner")}/${c.req.param("name")}`));
  return c.json(installationView(site, found(installationFor(repo))));
});

accounts.post("/app/installations/:id/access_tokens", (c) => {
  const { site } = c.env;
  const installation = withId(c, installationsOf(c.env));
  if (installation.suspended) throw suspension();
  const request = bodyOf(c, tokenRequest);
  const held = permissionsOf(installation);
  const wanted = Object.entries(request.permissions);
  if (wanted.some(([scope, level]) => !includes(held[scope], level))) {
    throw new Refusal(422, "The permissions requested are not granted to this installation.");
  }
  const reachable = site.repos.filter((repo) => covers({ installation }, repo));
  const repos = [
    ...request.repository_ids.map((id) => reachable.find((repo) => repo.id === id)),
    ...request.repositories.map((name) => reachable.find((repo) => sameName(repo.name, name))),
  ].map((repo) => found(repo, "A repository does not exist or is not accessible to the installation.", 422));
  const narrowed = repos.length > 0;
  const { token, grant } = issueInstallationToken(site, {
    installation,
    permissions: wanted.length > 0 ? { ...request.permissions, metadata: "read" } : held,
    repositoryIds: narrowed ? repos.map(({ id }) => id) : undefined,
  });
  const terms = { expires_at: timestamp(grant.expiresAt), permissions: grant.permissions };
  const repositories = narrowed ? repos.map(repoView) : undefined;
  return c.json({ token, ...terms, repository_selection: "selected", repositories }, 201);
});

accounts.get("/installation/repositories", (c) => {
  const grant = found(signedIn(c.env.caller).grant, "This route needs an installation access token.", 403);
  const repos = c.env.site.repos.filter((repo) => covers(grant, repo));
  const repositories = page(c, repos).map(repoView);
  return c.json({ total_count: repos.length, repository_selection: "selected", repositories });
});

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
