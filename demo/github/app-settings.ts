import type { Permissions, Site } from "./model.ts";

interface Terms {
  /** All that the App asks for. */
  permissions?: Permissions;
  events?: string[];
  /** All that its installations have agreed to. Without this, they agree to what it asks for. */
  accepted?: Permissions;
}

/** What people can do on the pages of the App's settings. */
export function createAppSettings(site: Site) {
  const { app } = site;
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
  };
}
