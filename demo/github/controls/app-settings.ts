import { findRepoInstallation, findAccountInstallation, getAdmin } from "../rules/access.ts";
import {
  emitSelectionEvent,
  ensureInstallation,
  install,
  suspend,
  uninstall,
  unsuspend,
} from "../changes/installations.ts";
import { issueInstallationToken } from "../rules/credentials.ts";
import { findUser, type GitHubState } from "../state/state.ts";
import { COPILOT_LOGIN, type Permissions } from "../state/accounts.ts";
import { orThrow } from "../api-error.ts";
import { userView } from "../views/accounts.ts";
import { requireRepo, requireUser } from "./website.ts";

interface AppPermissions {
  /** All that the App asks for. */
  permissions?: Permissions;
  events?: string[];
  /** All that its installations have agreed to. Without this, they agree to what it asks for. */
  accepted?: Permissions;
}

/** What people can do on the pages of the App's settings, and of its installations'. */
export function createAppSettings(github: GitHubState) {
  const { app } = github;
  const installedOn = (login: string) =>
    orThrow(
      findAccountInstallation(github, requireUser(github, login)),
      `The App is not installed on ${login}.`,
    );
  const asOwner = (act: typeof suspend) => (login: string) => {
    const installation = installedOn(login);
    act(github, installation, getAdmin(installation.account));
  };

  return {
    /** Returns the function that restores them. */
    setAppPermissions(
      this: void,
      { permissions = app.permissions, events = app.events, accepted }: AppPermissions,
    ) {
      const installations = github.installations.filter((installation) => installation.app === app);
      const before = { permissions: app.permissions, events: app.events };
      const agreed = new Map(installations.map((installation) => [installation, installation.accepted]));
      Object.assign(app, { permissions, events });
      for (const installation of installations) installation.accepted = accepted;
      return () => {
        Object.assign(app, before);
        for (const installation of installations) installation.accepted = agreed.get(installation);
      };
    },

    /** Turns on Copilot's reviews for an account. Returns a token with which to review as Copilot. */
    enableCopilot(this: void, login: string) {
      let bot = findUser(github, COPILOT_LOGIN);
      if (!bot)
        github.users.push(
          (bot = { id: github.nextId(), login: COPILOT_LOGIN, shownAs: "Copilot", type: "Bot" }),
        );
      const permissions: Permissions = { metadata: "read", contents: "read", pull_requests: "write" };
      const slug = "copilot-pull-request-reviewer";
      const copilot = { ...app, id: github.nextId(), slug, name: "Copilot", bot, permissions, events: [] };
      const installation = ensureInstallation(github, copilot, requireUser(github, login));
      return issueInstallationToken(github, { installation, permissions }).token;
    },

    setCallbackUrl(this: void, url: string) {
      app.callbackUrls = [url];
    },

    /** Revokes every token that the App holds for the person. */
    revokeAuthorization(this: void, login: string) {
      const user = requireUser(github, login);
      for (const [token, held] of github.tokens)
        if (held.viaApp && held.user === user) github.tokens.delete(token);
      github.flows.refreshTokens.revoke((holder) => holder === user);
      github.flows.authorizations.revoke((granted) => granted.user === user);
      github.webhooks.send("github_app_authorization", { action: "revoked", sender: userView(github, user) });
    },

    /** Returns the installation's id, which is a new one unless the App is installed there already. */
    install(this: void, login: string) {
      if (!github.registered)
        throw new Error("There is no App to install. Register one from a manifest first.");
      const account = requireUser(github, login);
      return (findAccountInstallation(github, account) ?? install(github, account)).id;
    },
    uninstall: asOwner(uninstall),
    suspendInstallation: asOwner(suspend),
    unsuspendInstallation: asOwner(unsuspend),

    /** Sends `installation_repositories.added` for `owner/name`, which the installation already covers. */
    announceInstallation(this: void, name: string) {
      const repo = requireRepo(github, name);
      orThrow(findRepoInstallation(repo), `The App is not installed on ${name}.`);
      emitSelectionEvent(repo, "added");
    },
    addToInstallation(this: void, name: string) {
      const repo = requireRepo(github, name);
      if (installedOn(repo.owner.login).without?.delete(repo)) emitSelectionEvent(repo, "added");
    },
    removeFromInstallation(this: void, name: string) {
      const repo = requireRepo(github, name);
      const installation = installedOn(repo.owner.login);
      emitSelectionEvent(repo, "removed");
      (installation.without ??= new Set()).add(repo);
    },
  };
}
