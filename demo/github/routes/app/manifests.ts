import { Hono } from "hono";
import { orThrow } from "../../api-error.ts";
import type { Api } from "../request.ts";
import { appView } from "../../views/accounts.ts";

const toSlug = (name: string) =>
  name
    .toLowerCase()
    .match(/[a-z\d]+/g)
    ?.join("-") ?? "";

// The local GitHub has room for one such App. A later registration takes its place, with the same id and keys.
export const manifests = new Hono<Api>().post("/app-manifests/:code/conversions", (c) => {
  const { site } = c.env;
  const { app } = site;
  const { manifest, name, owner } = orThrow(site.flows.registrations.redeem(c.req.param("code")));
  const { hook_attributes: hook, setup_url: setupUrl } = manifest;
  site.registered = true;
  site.installations = site.installations.filter((installation) => installation.app !== app);
  for (const [token, { user }] of site.tokens) if (user === app.bot) site.tokens.delete(token);
  site.installsWithFirstRepo.clear();
  site.announcesNewRepos = true;
  site.hook.url = hook?.active ? hook.url : undefined;
  app.name = name;
  app.slug = toSlug(name);
  app.bot.login = `${app.slug}[bot]`;
  app.owner = owner;
  app.description = manifest.description;
  app.homepage = manifest.url;
  app.permissions = manifest.default_permissions;
  app.events = manifest.default_events;
  app.callbackUrls = manifest.callback_urls;
  app.setup = setupUrl ? { url: setupUrl, onUpdate: manifest.setup_on_update } : undefined;
  const secrets = {
    client_secret: app.clientSecret,
    webhook_secret: hook ? site.hook.secret : null,
    pem: site.privateKey,
  };
  return c.json({ ...appView(site, app), ...secrets }, 201);
});
