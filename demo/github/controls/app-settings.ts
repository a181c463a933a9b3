import { installationFor, installationOf, stewardOf } from "../rules/access.ts";
import { announceSelection, install, suspend, uninstall, unsuspend } from "../changes/installations.ts";
import type { Permissions, Site } from "../state/state.ts";
import { found } from "../api-error.ts";
import { userView } from "../views/accounts.ts";
import { repoNamed, userNamed } from "./website.ts";

interface Terms {
  /** All that the App asks for. */
  permissions?: Permissions;
  events?: string[];
  /** All that its installations have agreed to. Without this, they agree to what it asks for. */
  accepted?: Permissions;
}

/** What people can do on the pages of the App's settings, and of its installations'. */
export function createAppSettings(site: Site) {
  const { app } = site;
  const installedOn = (login: string) =>
    found(installationOf(site, userNamed(site, login)), `The App is not installed on ${login}.`);
  const asOwner = (act: typeof suspend) => (login: string) => {
    const installation = installedOn(login);
    act(site, installation, stewardOf(installation.account));
  };

  return {
    /** Gives the function that restores them. */
    setAppPermissions(this: void, { permissions = app.permissions, events = app.events, accepted }: Terms) {
      const installations = site.installations.filter((installation) => installation.app === app);
      const before = { permissions: app.permissions, events: app.events };
      const agreed = new Map(installations.map((installation) => [installation, installation.accepted]));
      Object.assign(app, { permissions, events });
      for (const installation of installations) installation.accepted = accepted;
      return () => {
        Object.assign(app, before);
        for (const installation of installations) installation.accepted = agreed.get(installation);
      };
    },

    setCallbackUrl(this: void, url: string) {
      app.callbackUrls = [url];
    },

    /** Ends every token that the App holds for the person. */
    revokeAuthorization(this: void, login: string) {
      const user = userNamed(site, login);
      for (const [token, held] of site.tokens)
        if (held.through && held.user === user) site.tokens.delete(token);
      site.flows.refreshTokens.revoke((holder) => holder === user);
      site.flows.authorizations.revoke((granted) => granted.user === user);
      site.hook.send("github_app_authorization", { action: "revoked", sender: userView(site, user) });
    },

    /** Gives the installation's id, which is a new one unless the App is installed there already. */
    install(this: void, login: string) {
      if (!site.registered)
        throw new Error("There is no App to install. Register one from a manifest first.");
      const account = userNamed(site, login);
      return (installationOf(site, account) ?? install(site, account)).id;
    },
    uninstall: asOwner(uninstall),
    suspendInstallation: asOwner(suspend),
    unsuspendInstallation: asOwner(unsuspend),

    /** Tells the App that it has gained `owner/name`, which it covers already. */
    announceInstallation(this: void, name: string) {
      const repo = repoNamed(site, name);
      found(installationFor(repo), `The App is not installed on ${name}.`);
      announceSelection(repo, "added");
    },
    addToInstallation(this: void, name: string) {
      const repo = repoNamed(site, name);
      if (installedOn(repo.owner.login).without?.delete(repo)) announceSelection(repo, "added");
    },
    removeFromInstallation(this: void, name: string) {
      const repo = repoNamed(site, name);
      const installation = installedOn(repo.owner.login);
      announceSelection(repo, "removed");
      (installation.without ??= new Set()).add(repo);
    },
  };
}
