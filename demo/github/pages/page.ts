import type { Context } from "hono";
import { getCookie } from "hono/cookie";
import { html } from "hono/html";
import { HTTPException } from "hono/http-exception";
import type { GitHubState } from "../state/state.ts";

export interface Pages {
  /** `fields` are those of a posted form, or of posted JSON. */
  Bindings: { github: GitHubState; fields: Record<string, string> };
}

export type PageContext = Context<Pages>;

export const SESSION = "user_session";

export function renderPage(c: PageContext, title: string, content: unknown, status: 200 | 404 | 422 = 200) {
  const page = html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <link rel="icon" href="data:," />
        <title>${title} · Local GitHub</title>
      </head>
      <body>
        <main>
          <h1>${title}</h1>
          ${content}
        </main>
      </body>
    </html>`;
  return c.html(page, status);
}

export const notFound = (c: PageContext, why = "The local GitHub has no such page.") =>
  renderPage(c, "Page not found", html`<p>${why}</p>`, 404);

/** The signed-in user. Anyone else is redirected to sign in, and then back. */
export function requireUser(c: PageContext) {
  const user = c.env.github.flows.sessions.read(getCookie(c, SESSION));
  if (user && !user.deleted) return user;
  const { pathname, search } = new URL(c.req.url);
  const res = c.redirect(`/login?return_to=${encodeURIComponent(pathname + search)}`);
  throw new HTTPException(302, { res });
}

export function redirectTo(c: PageContext, address: string, query: Record<string, string | undefined>) {
  const url = new URL(address);
  for (const [name, value] of Object.entries(query))
    if (value !== undefined) url.searchParams.set(name, value);
  return c.redirect(url.href);
}
