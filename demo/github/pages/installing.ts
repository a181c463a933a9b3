import { Hono } from "hono";
import { html } from "hono/html";
import { findAccountInstallation, getAdmin } from "../rules/access.ts";
import { install } from "../changes/installations.ts";
import { redirectTo, notFound, renderPage, requireUser, type Pages } from "./page.ts";

export const installing = new Hono<Pages>();

installing.on(["GET", "POST"], "/apps/:slug/installations/new", (c) => {
  const { github } = c.env;
  const { app } = github;
  const user = requireUser(c);
  // A private App shows only to its owner.
  if (!github.registered || c.req.param("slug") !== app.slug || getAdmin(app.owner) !== user)
    return notFound(c);
  if (c.req.method === "GET") {
    const form = html`<form method="post"><button>Install</button></form>`;
    return renderPage(c, `Add ${app.name} to the repositories of ${app.owner.login}`, form);
  }
  const existing = findAccountInstallation(github, app.owner);
  const { id } = existing ?? install(github, app.owner);
  if (!app.setup || (existing && !app.setup.onUpdate)) return renderPage(c, `${app.name} is installed`, "");
  return redirectTo(c, app.setup.url, {
    installation_id: String(id),
    setup_action: existing ? "update" : "install",
    state: c.req.query("state"),
  });
});
