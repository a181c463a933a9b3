import { getPermissions, timestamp, type Installation, type GitHubState } from "../state/state.ts";
import type { App, User } from "../state/accounts.ts";
import { mayReceive } from "../webhooks/subscriptions.ts";

const longAgo = timestamp(Date.UTC(2020, 0));
const ghost: User = { id: 10137, login: "ghost", type: "User" };

export const nodeId = (kind: string, id: number | string) =>
  `${kind}_${Buffer.from(String(id)).toString("base64url")}`;

/** Turns `"keys pulls"` into `{ keys_url: "BASE/keys", pulls_url: "BASE/pulls" }`. */
export function linksUnder(base: string, names: string) {
  return Object.fromEntries(names.split(/\s+/).map((name) => [`${name}_url`, `${base}/${name}`]));
}

/** For fields that are never null. A deleted user shows as `ghost`. */
export function userView(github: GitHubState, user: User) {
  const { id, type, ...names } = user.deleted ? ghost : user;
  const login = names.shownAs ?? names.login;
  const url = `${github.url}/users/${encodeURIComponent(login)}`;
  return {
    login,
    id,
    node_id: nodeId({ Bot: "BOT", User: "U", Organization: "O" }[type], id),
    type,
    site_admin: false,
    gravatar_id: "",
    url,
    html_url: `${github.url}/${encodeURIComponent(login)}`,
    ...linksUnder(
      url,
      "avatar events followers following gists organizations received_events repos starred subscriptions",
    ),
  };
}

export const userOrNull = (github: GitHubState, user: User | undefined) =>
  !user || user.deleted ? null : userView(github, user);

/** In the REST API's reviews, and not in their webhooks, a bot has its real login. */
export const reviewAuthorView = (github: GitHubState, user: User) =>
  userOrNull(github, { ...user, shownAs: undefined });

export function organizationView(github: GitHubState, organization: User) {
  const { login, id, node_id } = userView(github, organization);
  const url = `${github.url}/orgs/${login}`;
  const links = linksUnder(url, "avatar events hooks issues members public_members repos");
  return { login, id, node_id, url, description: null, ...links };
}

export function profileView(github: GitHubState, user: User) {
  return {
    ...userView(github, user),
    name: null,
    email: null,
    bio: null,
    blog: "",
    company: null,
    location: null,
    hireable: null,
    followers: 0,
    following: 0,
    public_gists: 0,
    public_repos: github.repos.filter((repo) => repo.owner === user && !repo.private).length,
    created_at: longAgo,
    updated_at: longAgo,
  };
}

export function appView(github: GitHubState, app: App) {
  const page = `${github.url}/apps/${app.slug}`;
  return {
    id: app.id,
    node_id: nodeId("A", app.id),
    slug: app.slug,
    client_id: app.clientId,
    name: app.name,
    description: app.description ?? null,
    owner: userView(github, app.owner),
    external_url: app.homepage ?? page,
    html_url: page,
    permissions: app.permissions,
    events: app.events,
    created_at: longAgo,
    updated_at: longAgo,
  };
}

export function installationView(github: GitHubState, installation: Installation) {
  const { id, app, account, suspended } = installation;
  const permissions = getPermissions(installation);
  return {
    id,
    app_id: app.id,
    app_slug: app.slug,
    account: userView(github, account),
    target_id: account.id,
    target_type: account.type,
    repository_selection: "selected",
    permissions,
    events: app.events.filter((event) => mayReceive(permissions, event)),
    single_file_name: null,
    suspended_at: suspended?.at ?? null,
    suspended_by: userOrNull(github, suspended?.by),
    access_tokens_url: `${github.url}/app/installations/${id}/access_tokens`,
    repositories_url: `${github.url}/installation/repositories`,
    html_url: `${github.url}${account.admin ? `/organizations/${account.login}` : ""}/settings/installations/${id}`,
    created_at: longAgo,
    updated_at: longAgo,
  };
}
