import { Hono, type Context } from "hono";
import { covers, hasRole, signedIn, stewardOf, suspension } from "../../rules/access.ts";
import type { Installation, Repo, Site, User } from "../../state/state.ts";
import { found } from "../../api-error.ts";
import { page, withId, type Api } from "../request.ts";
import { installationView } from "../../views/accounts.ts";
import { repoView } from "../../views/repos.ts";

/** That anyone may read a public repository does not count: the person must have been given a role. */
const sharedWith = (site: Site, user: User, installation: Installation) =>
  site.repos.filter(
    (repo) =>
      covers({ installation }, repo) && (stewardOf(repo.owner) === user || repo.collaborators.has(user)),
  );

function reachOf({ env: { site, caller } }: Context<Api>) {
  const { user, through } = signedIn(caller);
  const { app } = found(through, "This route needs a token that a person gave to a GitHub App.", 403);
  const installations = site.installations.filter(
    (each) =>
      each.app === app && (stewardOf(each.account) === user || sharedWith(site, user, each).length > 0),
  );
  return { site, user, installations };
}

const permissionsView = (repo: Repo, user: User) => ({
  admin: hasRole(repo, user, "admin"),
  maintain: hasRole(repo, user, "maintain"),
  push: hasRole(repo, user, "write"),
  triage: hasRole(repo, user, "triage"),
  pull: hasRole(repo, user, "read"),
});

export const userInstallations = new Hono<Api>();

userInstallations.get("/user/installations", (c) => {
  const { site, installations } = reachOf(c);
  const shown = page(c, installations).map((each) => installationView(site, each));
  return c.json({ total_count: installations.length, installations: shown });
});

userInstallations.get("/user/installations/:id/repositories", (c) => {
  const { site, user, installations } = reachOf(c);
  const installation = withId(c, installations);
  if (installation.suspended) throw suspension();
  const repos = sharedWith(site, user, installation);
  const repositories = page(c, repos).map((repo) => ({
    ...repoView(repo),
    permissions: permissionsView(repo, user),
  }));
  return c.json({ total_count: repos.length, repository_selection: "selected", repositories });
});
