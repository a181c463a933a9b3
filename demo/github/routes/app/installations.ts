import { Hono } from "hono";
import { z } from "zod";
import {
  requireApp,
  covers,
  hasLevel,
  findRepoInstallation,
  requireSignedIn,
  suspendedError,
} from "../../rules/access.ts";
import { suspend, uninstall, unsuspend } from "../../changes/installations.ts";
import { issueInstallationToken } from "../../rules/credentials.ts";
import { findRepo, getPermissions, sameName, timestamp } from "../../state/state.ts";
import { orThrow, ApiError } from "../../api-error.ts";
import { parseBody, paginate, requireById, type Api } from "../request.ts";
import { appView, installationView } from "../../views/accounts.ts";
import { repoView } from "../../views/repos.ts";

function listAppInstallations({ github, caller }: Api["Bindings"]) {
  const app = requireApp(caller);
  return github.installations.filter((installation) => installation.app === app);
}

const tokenRequest = z.object({
  repositories: z.array(z.string()).default([]),
  repository_ids: z.array(z.int()).default([]),
  permissions: z.record(z.string(), z.enum(["read", "write"])).default({}),
});

export const installations = new Hono<Api>();

installations.get("/app", (c) => c.json(appView(c.env.github, requireApp(c.env.caller))));

installations.get("/app/installations", (c) =>
  c.json(paginate(c, listAppInstallations(c.env)).map((each) => installationView(c.env.github, each))),
);

installations.get("/app/installations/:id", (c) =>
  c.json(installationView(c.env.github, requireById(c, listAppInstallations(c.env)))),
);

installations.delete("/app/installations/:id", (c) => {
  const installation = requireById(c, listAppInstallations(c.env));
  uninstall(c.env.github, installation, installation.app.bot);
  return c.body(null, 204);
});

installations.on(["PUT", "DELETE"], "/app/installations/:id/suspended", (c) => {
  const installation = requireById(c, listAppInstallations(c.env));
  const { bot } = installation.app;
  if (c.req.method === "PUT") suspend(c.env.github, installation, bot);
  else if ((installation.suspended?.by ?? bot) === bot) unsuspend(c.env.github, installation, bot);
  else throw new ApiError(403, "Only the account that suspended this installation can lift that.");
  return c.body(null, 204);
});

installations.get("/repos/:owner/:name/installation", (c) => {
  const { github, caller } = c.env;
  requireApp(caller);
  const repo = orThrow(findRepo(github, `${c.req.param("owner")}/${c.req.param("name")}`));
  return c.json(installationView(github, orThrow(findRepoInstallation(repo))));
});

installations.post("/app/installations/:id/access_tokens", (c) => {
  const { github } = c.env;
  const installation = requireById(c, listAppInstallations(c.env));
  if (installation.suspended) throw suspendedError();
  const request = parseBody(c, tokenRequest);
  const held = getPermissions(installation);
  const wanted = Object.entries(request.permissions);
  if (wanted.some(([scope, level]) => !hasLevel(held[scope], level))) {
    throw new ApiError(422, "The permissions requested are not granted to this installation.");
  }
  const reachable = github.repos.filter((repo) => covers({ installation }, repo));
  const repos = [
    ...request.repository_ids.map((id) => reachable.find((repo) => repo.id === id)),
    ...request.repositories.map((name) => reachable.find((repo) => sameName(repo.name, name))),
  ].map((repo) =>
    orThrow(repo, "A repository does not exist or is not accessible to the installation.", 422),
  );
  const narrowed = repos.length > 0;
  const { token, grant } = issueInstallationToken(github, {
    installation,
    permissions: wanted.length > 0 ? { ...request.permissions, metadata: "read" } : held,
    repositoryIds: narrowed ? repos.map(({ id }) => id) : undefined,
  });
  const details = { expires_at: timestamp(grant.expiresAt), permissions: grant.permissions };
  const repositories = narrowed ? repos.map(repoView) : undefined;
  return c.json({ token, ...details, repository_selection: "selected", repositories }, 201);
});

installations.get("/installation/repositories", (c) => {
  const grant = orThrow(
    requireSignedIn(c.env.caller).grant,
    "This route needs an installation access token.",
    403,
  );
  const repos = c.env.github.repos.filter((repo) => covers(grant, repo));
  const repositories = paginate(c, repos).map(repoView);
  return c.json({ total_count: repos.length, repository_selection: "selected", repositories });
});
