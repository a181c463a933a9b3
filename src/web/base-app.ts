import { createHash, timingSafeEqual } from "node:crypto";
import { type Context, type Env, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { setCookie } from "hono/cookie";
import { PatternRouter } from "hono/router/pattern-router";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { ASSETS } from "./assets.ts";

/** A form holds at most one message, which may be as long as a comment and is percent-encoded. */
const MAX_FORM_BYTES = 2 ** 20;
const POLICY =
  "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'";

const sha256 = (text: string) => createHash("sha256").update(text).digest();

/** The request cannot be served. The message says why and what to do, and is shown as it is. */
export class HttpError extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    readonly title: string,
    message: string,
  ) {
    super(message);
  }
}

export const matchesSecret = (given: unknown, secret: string | undefined) =>
  typeof given === "string" && secret !== undefined && timingSafeEqual(sha256(given), sha256(secret));

/** Browsers say where a request came from. Other clients do not, but no other site can make those send a request. */
export const isSameOrigin = (c: Context) =>
  (c.req.header("sec-fetch-site") ?? "same-origin") === "same-origin";

/** Refuses a form that comes from another site, or that lacks the token of this site's pages. */
export async function readOwnForm(c: Context, token: string): Promise<Record<string, unknown>> {
  const form = await c.req.parseBody().catch(() => ({ token: undefined }));
  if (isSameOrigin(c) && matchesSecret(form.token, token)) return form;
  throw new HttpError(
    403,
    "Nothing was done",
    "This form came from another site, or from an earlier sign-in. Open the page again, and repeat it there.",
  );
}

/** The origin that the browser uses, as far as a reverse proxy tells. */
export function getOrigin(c: Context): string {
  const { host } = new URL(c.req.url);
  return `${c.req.header("x-forwarded-proto") === "https" ? "https" : "http"}://${host}`;
}

/** `Lax`, since people come back from GitHub by a link. */
export function setPrivateCookie(
  c: Context,
  name: string,
  value: string,
  milliseconds: number,
  publicUrl?: string,
) {
  const secure = getOrigin(c).startsWith("https:") || publicUrl === `https://${new URL(c.req.url).host}`;
  const maxAge = Math.floor(milliseconds / 1000);
  setCookie(c, name, value, { httpOnly: true, sameSite: "Lax", path: "/", maxAge, secure });
}

/** What the dashboard and the setup share: assets, a size limit, and a policy that forbids loading from other sites. */
export function createBaseApp<AppEnv extends Env>({ allowExternalForms = false } = {}): Hono<AppEnv> {
  const app = new Hono<AppEnv>({ router: new PatternRouter() });
  app.use(async (c, next) => {
    c.header("content-security-policy", allowExternalForms ? POLICY : `${POLICY}; form-action 'self'`);
    c.header("x-content-type-options", "nosniff");
    c.header("referrer-policy", "same-origin");
    c.header("cache-control", "no-store");
    await next();
  });
  for (const { path, text, headers } of ASSETS) app.get(path, (c) => c.body(text, 200, headers));
  const onError = () => {
    throw new HttpError(413, "That is too long", "A form holds at most 1 MB. Go back, and shorten the text.");
  };
  app.post("*", bodyLimit({ maxSize: MAX_FORM_BYTES, onError }));
  return app;
}
