import { Hono } from "hono";
import { z } from "zod";
import type { GitHubState } from "../state/state.ts";
import { authorization } from "./authorization.ts";
import { installing } from "./installing.ts";
import { login } from "./login.ts";
import { notFound, type Pages } from "./page.ts";
import { registration } from "./registration.ts";

const pagePath =
  /^\/(?:login(?:\/|$)|settings\/|organizations\/[^/]+\/settings\/|apps\/[^/]+\/|favicon\.ico$)/;

/** The API shares the origin, so whatever a browser navigates to counts as a page too. */
export const isPage = (request: Request, path: string) =>
  pagePath.test(path) || request.headers.get("Sec-Fetch-Dest") === "document";

const pages = new Hono<Pages>();
for (const routes of [login, registration, installing, authorization]) pages.route("/", routes);
pages.notFound((c) => notFound(c));

/** `body` is parsed already if it is JSON. */
export function servePage(github: GitHubState, request: Request, body: unknown) {
  const fields =
    typeof body === "string"
      ? Object.fromEntries(new URLSearchParams(body))
      : z.record(z.string(), z.coerce.string()).catch({}).parse(body);
  return pages.fetch(request, { github, fields });
}
