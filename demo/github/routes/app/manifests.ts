import { Hono } from "hono";
import { orThrow } from "../../api-error.ts";
import type { Api } from "../request.ts";
import { appView } from "../../views/accounts.ts";

const toSlug = (name: string) =>
  name
    .toLowerCase()
    .match(/[a-z\d]+/g)
    ?.join("-") ?? "";

// The local GitHub has only one registered App. A later registration replaces it, with the same id and keys.
export const manifests = new Hono<Api>().post("/app-manifests/:code/conversions", (c) => {
  const { github } = c.env;
  const { app } = github;
  const { manifest, name, owner } = orThrow(github.flows.registrations.redeem(c.req.param("code")));
  const { hook_attributes: hook, setup_url: setupUrl } = manifest;
  github.registered = true;
  github.installations = github.installations.filter((installation) => installation.app !== app);
  for (const [token, { user }] of github.tokens) if (user === app.bot) github.tokens.delete(token);
  github.installsWithFirstRepo.clear();
  github.announcesNewRepos = true;
  github.webhooks.setWebhookUrl(hook?.active ? hook.url : undefined);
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
    webhook_secret: hook ? github.webhooks.secret : null,
    pem: github.privateKey,
  };
  return c.json({ ...appView(github, app), ...secrets }, 201);
});
