import { Hono, type Context } from "hono";
import {
  covers,
  getGivenRole,
  hasRole,
  requireSignedIn,
  getAdmin,
  suspendedError,
} from "../../rules/access.ts";
import type { Installation, Repo, GitHubState } from "../../state/state.ts";
import type { User } from "../../state/accounts.ts";
import { orThrow } from "../../api-error.ts";
import { paginate, requireById, type Api } from "../request.ts";
import { installationView } from "../../views/accounts.ts";
import { repoView } from "../../views/repos.ts";

/** That anyone may read a public repository does not count: the person must have been given a role. */
const sharedWith = (github: GitHubState, user: User, installation: Installation) =>
  github.repos.filter((repo) => covers({ installation }, repo) && getGivenRole(repo, user));

function listUserInstallations({ env: { github, caller } }: Context<Api>) {
  const { user, viaApp } = requireSignedIn(caller);
  const { app } = orThrow(viaApp, "This route needs a token that a person gave to a GitHub App.", 403);
  const installations = github.installations.filter(
    (each) =>
      each.app === app && (getAdmin(each.account) === user || sharedWith(github, user, each).length > 0),
  );
  return { github, user, installations };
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
  const { github, installations } = listUserInstallations(c);
  const shown = paginate(c, installations).map((each) => installationView(github, each));
  return c.json({ total_count: installations.length, installations: shown });
});

userInstallations.get("/user/installations/:id/repositories", (c) => {
  const { github, user, installations } = listUserInstallations(c);
  const installation = requireById(c, installations);
  if (installation.suspended) throw suspendedError();
  const repos = sharedWith(github, user, installation);
  const repositories = paginate(c, repos).map((repo) => ({
    ...repoView(repo),
    permissions: permissionsView(repo, user),
  }));
  return c.json({ total_count: repos.length, repository_selection: "selected", repositories });
});
